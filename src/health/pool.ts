// One model's upstreams, each tested against the others. docs/health.md gives the error rates.
import { FailedPrompts } from "./repeats.js";

/** The CUSUM score at which an upstream goes out. One that is like its peers reaches it less than once in e^15 replies. */
const OUT_SCORE = 15;
/** The score that clean trials must work off. It takes about 30 in a row. */
const RETURN_SCORE = 7;
/** The log-likelihood ratio that the comparison over the same stretch of time must reach: about one chance in 20,000. */
const CONCURRENT_EVIDENCE = 7.5;
/** Above this share of harm among the peers, no upstream can be much worse than they are. */
const MAX_PEER_RATE = 0.75;
/** About how many of an upstream's replies its usual rate rests on. */
const WINDOW = 200;
/** An upstream that is out gets one in so many of the requests that would be its share. */
const TRIAL_SPACING = { failing: 16, recovering: 2 };
/** An upstream that is neither asked about nor heard from is forgotten after this many replies for each member. */
const ABSENCE = 50;
const MAX_MEMBERS = 256;

interface Sample {
  replies: number;
  harmed: number;
}

/** The labels of an upstream that is out. */
export interface Ejection {
  model: string;
  upstream: string;
}

interface Member {
  /** Its recent replies, in which older ones weigh less. */
  usual: Sample;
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
  private readonly members = new Map<string, Member>();
  /** Every reply of a member that was in. */
  private readonly total = emptySample();
  private readonly failedPrompts = new FailedPrompts();
  private replies = 0;

  /** The pool keeps its members that are out in `ejections`, which all pools share. */
  constructor(private readonly ejections: Set<Ejection>) {}

  /** The places in `upstreams` that this request should avoid. */
  avoided(upstreams: readonly string[]): (index: number) => boolean {
    const out: number[] = [];
    let trial: { index: number; member: Member } | undefined;
    for (const [index, upstream] of upstreams.entries()) {
      const member = this.members.get(upstream);
      if (member) member.lastSeen = this.replies;
      if (!member?.ejection || (out.length + 1) * 2 > upstreams.length) continue;
      out.push(index);
      const spacing = member.score > RETURN_SCORE - 0.5 ? TRIAL_SPACING.failing : TRIAL_SPACING.recovering;
      if (++member.requestsSinceTrial >= spacing * upstreams.length) trial ??= { index, member };
    }
    if (!trial) return (index) => out.includes(index);
    trial.member.requestsSinceTrial = 0;
    return (index) => index !== trial.index;
  }

  observe(labels: Ejection, isHarmed: boolean, promptKey: number | undefined): void {
    if (++this.replies % ABSENCE === 0) this.forgetAbsent();
    const member = this.memberOf(labels.upstream);
    if (!member) return;
    member.lastSeen = this.replies;
    if (promptKey !== undefined && this.failedPrompts.isRepeat(promptKey, labels.upstream, isHarmed)) return;
    if (member.ejection) this.judgeTrial(member, isHarmed);
    else {
      if (isHarmed || member.suspicion) this.judge(member, labels, isHarmed);
      add(member.usual, isHarmed, 1 - 1 / WINDOW);
      add(this.total, isHarmed);
    }
  }

  /** For a pool that is being dropped. */
  readmitAll(): void {
    for (const member of this.members.values()) this.readmit(member);
  }

  private memberOf(upstream: string): Member | undefined {
    if (!this.members.has(upstream) && this.members.size < MAX_MEMBERS) {
      this.members.set(upstream, {
        usual: emptySample(),
        score: 0,
        suspicion: undefined,
        ejection: undefined,
        requestsSinceTrial: 0,
        lastSeen: 0,
      });
    }
    return this.members.get(upstream);
  }

  private peerRateOf(member: Member): number {
    let peers = emptySample();
    for (const peer of this.members.values()) if (peer !== member && !peer.ejection) peers = plus(peers, peer.usual);
    return cautiousRate(peers);
  }

  private judge(member: Member, { model, upstream }: Ejection, isHarmed: boolean): void {
    // Capped, so that an upstream which cannot go out yet does not build up a score that outlasts its fault.
    member.score = Math.min(OUT_SCORE, Math.max(0, member.score + evidenceOf(isHarmed, this.peerRateOf(member))));
    if (member.score === 0) {
      member.suspicion = undefined;
      return;
    }
    member.suspicion ??= { own: emptySample(), totalBefore: { ...this.total } };
    const { own, totalBefore } = member.suspicion;
    const peers = minus(minus(this.total, totalBefore), own);
    add(own, isHarmed);
    if (member.score < OUT_SCORE || !isWorse(own, peers) || (this.out().length + 1) * 2 > this.members.size) return;
    member.ejection = { model, upstream };
    member.score = RETURN_SCORE;
    member.requestsSinceTrial = 0;
    this.ejections.add(member.ejection);
  }

  private judgeTrial(member: Member, isHarmed: boolean): void {
    member.score = Math.min(RETURN_SCORE, member.score + evidenceOf(isHarmed, this.peerRateOf(member)));
    if (member.score <= 0) this.readmit(member);
  }

  private readmit(member: Member): void {
    if (member.ejection) this.ejections.delete(member.ejection);
    Object.assign(member, { usual: emptySample(), score: 0, suspicion: undefined, ejection: undefined });
  }

  private out(): Member[] {
    return [...this.members.values()].filter(({ ejection }) => ejection);
  }

  /** The usual cure for a bad replica is to replace it, and its alert must then end. */
  private forgetAbsent(): void {
    const since = this.replies - ABSENCE * this.members.size;
    for (const [upstream, member] of this.members) {
      if (member.lastSeen >= since) continue;
      this.readmit(member);
      this.members.delete(upstream);
    }
    for (const member of this.out().slice(Math.floor(this.members.size / 2))) this.readmit(member);
  }
}
