import type { Kind } from "../../detect/kinds.js";
import { toLabel } from "../../detect/limits.js";
import type { Report } from "../../detect/report.js";
import type { RetryResult } from "../../telemetry/metrics.js";
import type { Source } from "../../watch/source.js";
import type { Job, Mending } from "../mending.js";
import { RETRIED_BY_DEFAULT, type RetryOptions } from "../options.js";
import type { Planner } from "../stream/planner.js";
import type { TryEnding } from "../stream/states.js";
import type { Account } from "./governor.js";
import { faultsOf, RANK, rankOf } from "./ranking.js";

export interface Judgement {
  rank: number;
  /** The request is to be sent again. */
  retries: boolean;
  labels: Pick<Report, "model" | "upstream">;
}

/** Decides, for one request, whether to ask again, and counts how that turns out. */
export class Retrier {
  private retries = 0;
  private readonly account: Account;
  /** The retry that is under way, and the try that called for it. */
  private pending: { kind: Kind; labels: Judgement["labels"] } | undefined;

  /** `failsOver`: retries go to another upstream. */
  constructor(
    private readonly mending: Mending,
    readonly options: RetryOptions,
    private readonly job: Job,
    first: Source,
    private readonly failsOver: boolean,
  ) {
    this.account = mending.governor.accountOf(this.upstreamOf(first), toLabel(job.request.model));
    this.account.requested();
  }

  /** The try's faults that are asked again for. */
  retriedKinds(planner: Planner, ending: TryEnding): Kind[] {
    const { kinds = RETRIED_BY_DEFAULT } = this.options;
    const faults = faultsOf(planner, ending).filter((kind) => kinds.includes(kind));
    return this.mending.among(faults, planner.names);
  }

  /** Call it once for a try. */
  judge(planner: Planner, ending: TryEnding, source: Source, isReplaceable: boolean): Judgement {
    const kinds = this.retriedKinds(planner, ending);
    // Whatever else is wrong with half a reply, the cut is what is asked again for.
    const kind = kinds.includes("stream_cut") ? "stream_cut" : kinds[0];
    const rank = rankOf(planner, ending, kinds);
    const model = this.mending.setup.modelOf(this.job.request.model, planner.names[1] ?? "");
    const labels = { model, upstream: this.upstreamOf(source) };
    const isCompleted = planner.conclusions.get(0)?.evidence.outcome === "completed";
    this.settle(kind === undefined && ending === "finished" && (rank >= RANK.answered || isCompleted));
    if (kind === undefined && ending === "finished" && this.retries === 0) this.account.wasHealthy();
    const mayRetry = isReplaceable && !planner.ranServerTool && !this.mending.isShuttingDown;
    return { rank, labels, retries: kind !== undefined && mayRetry && this.grant(kind, labels) };
  }

  /** Says how the retry that is under way, if any, turned out. Undefined: the client left, which tells nothing. */
  settle(recovered: boolean | undefined): void {
    const { pending } = this;
    if (pending === undefined) return;
    this.pending = undefined;
    if (recovered !== undefined) this.account.retried(recovered);
    this.count(pending.kind, pending.labels, recovered ? "recovered" : "failed");
  }

  private upstreamOf({ route, defaultUpstream }: Source): string {
    return this.mending.setup.upstreamOf(route, defaultUpstream);
  }

  private grant(kind: Kind, labels: Judgement["labels"]): boolean {
    if (this.retries >= this.options.times) return false;
    // A fallback's first try adds no load to the engine that failed.
    if (!(this.failsOver && this.retries === 0) && !this.account.spend()) {
      this.count(kind, labels, "skipped");
      return false;
    }
    this.retries++;
    this.pending = { kind, labels };
    return true;
  }

  private count(kind: Kind, labels: Judgement["labels"], result: RetryResult): void {
    this.mending.setup.recorder.retry(labels, kind, result);
  }
}
