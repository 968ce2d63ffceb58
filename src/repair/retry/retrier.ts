import { isSpanContextValid, type SpanContext, trace } from "@opentelemetry/api";
import type { Kind } from "../../detect/kinds.js";
import { toLabel } from "../../detect/limits.js";
import type { Report } from "../../detect/report.js";
import type { Source } from "../../watch/source.js";
import type { Framing } from "../../wire/sniff.js";
import type { Job, Mending } from "../mending.js";
import { RETRIED_BY_DEFAULT, type RetryOptions } from "../options.js";
import type { Planner } from "../stream/planner.js";
import type { TryEnding } from "../stream/states.js";
import type { Account } from "./governor.js";
import { faultsOf, RANK, rankOf } from "./ranking.js";

type TryLabels = Pick<Report, "model" | "upstream">;

/** Decides, for one request, whether to ask again, and counts how that turns out. */
export class Retrier {
  retries = 0;
  private readonly account: Account;
  /** The retry that is under way: the fault that called for it, and where that was. */
  private pending: { kind: Kind; labels: TryLabels } | undefined;

  /** `failsOver`: retries go to another upstream. */
  constructor(
    readonly mending: Mending,
    readonly options: RetryOptions,
    private readonly job: Job,
    private readonly first: Source,
    private readonly failsOver: boolean,
  ) {
    const upstream = mending.setup.upstreamOf(first.route, first.defaultUpstream);
    this.account = mending.governor.accountOf(upstream, toLabel(job.request.model));
    this.account.requested();
  }

  labelsOf({ route, defaultUpstream }: Source, replyModel = ""): TryLabels {
    const { setup } = this.mending;
    const model = setup.modelOf(this.job.request.model, replyModel);
    return { model, upstream: setup.upstreamOf(route, defaultUpstream) };
  }

  /** With no span around the call, only the first try's own can hold the tries in one trace. */
  shareTrace(span: SpanContext): void {
    const { first } = this;
    const parent = trace.getSpanContext(first.context);
    if (!parent || !isSpanContextValid(parent)) first.context = trace.setSpanContext(first.context, span);
  }

  /** Says how a try turned out. Undefined: the client left, which tells nothing about the engine. */
  settle(isGood: boolean | undefined): void {
    const { pending } = this;
    if (isGood && this.retries === 0) this.account.wasHealthy();
    if (pending === undefined) return;
    this.pending = undefined;
    if (isGood !== undefined) this.account.retried(isGood);
    this.mending.setup.recorder.retry(pending.labels, pending.kind, isGood ? "recovered" : "failed");
  }

  /** Whether the request may be sent again for this fault. If so, the retry counts as under way. */
  grant(kind: Kind, labels: TryLabels): boolean {
    if (this.retries >= this.options.times || this.mending.isShuttingDown) return false;
    // A fallback's first try adds no load to the engine that failed.
    if (!(this.failsOver && this.retries === 0) && !this.account.spend()) {
      this.mending.setup.recorder.retry(labels, kind, "skipped");
      return false;
    }
    this.retries++;
    this.pending = { kind, labels };
    return true;
  }
}

/** One try of a request that may be retried, and the verdict on it. */
export class RetriedTry {
  /** From 1. */
  readonly number: number;
  readonly options: RetryOptions;
  /** These three are set by `judge`. */
  asksAgain = false;
  labels: TryLabels | undefined;
  private rank = RANK.unusable;
  private readonly rankToBeat: number;
  private deliver: (() => void) | undefined;

  /** `framing` is that of the tries before it, and `best` the one of them that is kept. */
  constructor(
    private readonly retrier: Retrier,
    private readonly source: Source,
    readonly framing: Framing | undefined,
    best: RetriedTry | undefined,
  ) {
    this.number = retrier.retries + 1;
    this.options = retrier.options;
    this.rankToBeat = best?.rank ?? RANK.unusable;
    const delivered = new Promise<void>((resolve) => {
      this.deliver = resolve;
    });
    source.retry = { try: this.number, onSpan: (span) => retrier.shareTrace(span), delivered };
  }

  get isOutranked(): boolean {
    return this.rank < this.rankToBeat;
  }

  /** Whether it has a fault that is asked again for. */
  isFaulty(planner: Planner, ending: TryEnding): boolean {
    return this.retriedKinds(planner, ending).length > 0;
  }

  /** Call it once. True if the try is to be set aside, for a retry or for an earlier try. */
  judge(planner: Planner, ending: TryEnding, isReplaceable: boolean): boolean {
    const { retrier } = this;
    const kinds = this.retriedKinds(planner, ending);
    // Whatever else is wrong with half a reply, the cut is what is asked again for.
    const kind = kinds.includes("stream_cut") ? "stream_cut" : kinds[0];
    const isCompleted = planner.conclusions.get(0)?.evidence.outcome === "completed";
    this.rank = rankOf(planner, ending, kinds);
    const isUseful = this.number === 1 || this.rank >= RANK.answered || isCompleted;
    retrier.settle(kind === undefined && ending === "finished" && isUseful);
    if (kind === undefined || !isReplaceable) return isReplaceable && this.isOutranked;
    this.labels = retrier.labelsOf(this.source, planner.names[1]);
    this.asksAgain = !planner.ranServerTool && retrier.grant(kind, this.labels);
    return this.asksAgain || this.isOutranked;
  }

  /** Makes it the try by which the request is counted. */
  markDelivered(): void {
    this.deliver?.();
    this.deliver = undefined;
  }

  private retriedKinds(planner: Planner, ending: TryEnding): Kind[] {
    const { kinds = RETRIED_BY_DEFAULT } = this.options;
    const faults = faultsOf(planner, ending).filter((kind) => kinds.includes(kind));
    return this.retrier.mending.among(faults, planner.names);
  }
}
