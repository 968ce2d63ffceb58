// One model's upstreams, each tested against the others. docs/health.md gives the error rates.
import { FailedPrompts } from "./repeats.js";

/** The CUSUM score at which an upstream goes out. One that is like its peers reaches it less than once in e^15 replies. */
const OUT_SCORE = 15;
/** The score that clean trials must work off. It takes about 30 in a row. */
const RETURN_SCORE = 7;
/** Two or three clean trials in a row bring the score down to this, and the trials then come more often. */
const RECOVERING_SCORE = 6.5;
/** The log-likelihood ratio that the comparison over the same stretch of time must reach: about one chance in 20,000. */
const CONCURRENT_EVIDENCE = 7.5;
/** Above this share of harm among the peers, no upstream can be much worse than they are. */
const MAX_PEER_RATE = 0.75;
/** About how many of an upstream's replies its usual rate rests on. */
const WINDOW = 200;
/** An upstream that is out gets one in so many of the requests that would be its share. */
const TRIAL_SPACING = { failing: 16, recovering: 2 };
/** An upstream that is neither asked about nor heard from is forgotten after this many replies for each replica. */
const ABSENCE = 50;
const MAX_REPLICAS = 256;

interface Sample {
  replies: number;
  harmed: number;
}

/** The labels of an upstream that is out. */
export interface Ejection {
  model: string;
  upstream: string;
}

interface ReplicaState {
  /** Its recent replies, in which older ones weigh less. */
  usual: Sample;
  /** The CUSUM statistic. While it is out, the score that its trials have yet to work off. */
  score: number;
  /** Its replies since the score left zero, and the pool's totals at that time. */
  suspicion: { own: Sample; totalBefore: Sample } | undefined;
  ejection: Ejection | undefined;
  requestsSinceTrial: number;
  lastSeen: number;
}

const emptySample = (): Sample => ({ replies: 0, harmed: 0 });

function add(sample: Sample, isHarmed: boolean, decay = 1): void {
  sample.replies = sample.replies * decay + 1;
  sample.harmed = sample.harmed * decay + Number(isHarmed);
}

const plus = (a: Sample, b: Sample): Sample => ({ replies: a.replies + b.replies, harmed: a.harmed + b.harmed });
const minus = (a: Sample, b: Sample): Sample => ({ replies: a.replies - b.replies, harmed: a.harmed - b.harmed });

/** The share of harm, taken a standard error high, so that a few lucky replies of the peers accuse nobody. */
function cautiousRate({ replies, harmed }: Sample): number {
  const rate = (harmed + 1) / (replies + 2);
  return Math.max(0.01, rate + Math.sqrt((rate * (1 - rate)) / (replies + 2)));
}

/** One reply's log-likelihood ratio: "much worse than the peers" against "like the peers". */
function evidenceOf(isHarmed: boolean, peerRate: number): number {
  if (peerRate > MAX_PEER_RATE) return -1;
  // "Much worse" is 20 points above one and a half times the peers' rate.
  const badRate = Math.min(0.95, 0.2 + 1.5 * peerRate);
  return Math.log(isHarmed ? badRate / peerRate : (1 - badRate) / (1 - peerRate));
}

function logLikelihood({ replies, harmed }: Sample): number {
  const term = (count: number) => (count > 0 ? count * Math.log(count / replies) : 0);
  return term(harmed) + term(replies - harmed);
}

/** A one-sided G-test. The peers' usual rate lags, so without this a fault that hits all at once would eject some. */
function isWorse(own: Sample, peers: Sample): boolean {
  const evidence = logLikelihood(own) + logLikelihood(peers) - logLikelihood(plus(own, peers));
  return evidence >= CONCURRENT_EVIDENCE && own.harmed / own.replies >= (2 * peers.harmed) / peers.replies;
}

export class Pool {
  /** How many replies all pools had seen at this one's last. */
  lastUsed = 0;
  private readonly replicas = new Map<string, ReplicaState>();
  /** Every reply of a replica that was in. */
  private readonly total = emptySample();
  private readonly failedPrompts = new FailedPrompts();
  private replies = 0;

  /** The pool keeps its replicas that are out in `ejections`, which all pools share. */
  constructor(private readonly ejections: Map<Ejection, Pool>) {}

  /** Those of `upstreams` that this request should avoid: the ones that are out, or all but the one on trial. */
  avoided(upstreams: ReadonlySet<string>): string[] {
    const out: string[] = [];
    let trial: ReplicaState | undefined;
    for (const upstream of upstreams) {
      const replica = this.replicas.get(upstream);
      if (replica) replica.lastSeen = this.replies;
      if (!replica?.ejection || (out.length + 1) * 2 > upstreams.size) continue;
      out.push(upstream);
      const spacing = replica.score > RECOVERING_SCORE ? TRIAL_SPACING.failing : TRIAL_SPACING.recovering;
      if (++replica.requestsSinceTrial >= spacing * upstreams.size) trial ??= replica;
    }
    if (!trial) return out;
    trial.requestsSinceTrial = 0;
    return [...upstreams].filter((upstream) => this.replicas.get(upstream) !== trial);
  }

  observe(labels: Ejection, isHarmed: boolean, promptKey: number | undefined): void {
    if (++this.replies % ABSENCE === 0) this.forgetAbsent();
    const replica = this.replicaOf(labels.upstream);
    if (!replica) return;
    replica.lastSeen = this.replies;
    if (promptKey !== undefined && this.failedPrompts.isRepeat(promptKey, labels.upstream, isHarmed)) return;
    if (replica.ejection) this.judgeTrial(replica, isHarmed);
    else {
      if (isHarmed || replica.suspicion) this.judge(replica, labels, isHarmed);
      add(replica.usual, isHarmed, 1 - 1 / WINDOW);
      add(this.total, isHarmed);
    }
  }

  /** For a pool that is being dropped. */
  readmitAll(): void {
    for (const replica of this.replicas.values()) this.readmit(replica);
  }

  private replicaOf(upstream: string): ReplicaState | undefined {
    if (!this.replicas.has(upstream) && this.replicas.size < MAX_REPLICAS) {
      this.replicas.set(upstream, {
        usual: emptySample(),
        score: 0,
        suspicion: undefined,
        ejection: undefined,
        requestsSinceTrial: 0,
        lastSeen: 0,
      });
    }
    return this.replicas.get(upstream);
  }

  private peerRateOf(replica: ReplicaState): number {
    let peers = emptySample();
    for (const peer of this.replicas.values()) if (peer !== replica && !peer.ejection) peers = plus(peers, peer.usual);
    return cautiousRate(peers);
  }

  private judge(replica: ReplicaState, { model, upstream }: Ejection, isHarmed: boolean): void {
    // Capped, so that an upstream which cannot go out yet does not build up a score that outlasts its fault.
    replica.score = Math.min(OUT_SCORE, Math.max(0, replica.score + evidenceOf(isHarmed, this.peerRateOf(replica))));
    if (replica.score === 0) {
      replica.suspicion = undefined;
      return;
    }
    replica.suspicion ??= { own: emptySample(), totalBefore: { ...this.total } };
    const { own, totalBefore } = replica.suspicion;
    const peers = minus(minus(this.total, totalBefore), own);
    add(own, isHarmed);
    if (replica.score < OUT_SCORE || !isWorse(own, peers) || (this.out().length + 1) * 2 > this.replicas.size) return;
    replica.ejection = { model, upstream };
    replica.score = RETURN_SCORE;
    replica.requestsSinceTrial = 0;
    this.ejections.set(replica.ejection, this);
  }

  private judgeTrial(replica: ReplicaState, isHarmed: boolean): void {
    replica.score = Math.min(RETURN_SCORE, replica.score + evidenceOf(isHarmed, this.peerRateOf(replica)));
    if (replica.score <= 0) this.readmit(replica);
  }

  private readmit(replica: ReplicaState): void {
    if (replica.ejection) this.ejections.delete(replica.ejection);
    Object.assign(replica, { usual: emptySample(), score: 0, suspicion: undefined, ejection: undefined });
  }

  private out(): ReplicaState[] {
    return [...this.replicas.values()].filter(({ ejection }) => ejection);
  }

  /** The usual cure for a bad replica is to replace it, and its alert must then end. */
  private forgetAbsent(): void {
    const since = this.replies - ABSENCE * this.replicas.size;
    for (const [upstream, replica] of this.replicas) {
      if (replica.lastSeen >= since) continue;
      this.readmit(replica);
      this.replicas.delete(upstream);
    }
    // The pool may have shrunk, and more than half must not be out.
    for (const replica of this.out().slice(Math.floor(this.replicas.size / 2))) this.readmit(replica);
  }
}
