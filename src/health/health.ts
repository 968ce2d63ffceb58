import { SPECS } from "../detect/kinds.js";
import { toLabel } from "../detect/limits.js";
import type { Verdict } from "../detect/report.js";
import { type Ejection, Pool } from "./pool.js";
import { promptKeyOf } from "./repeats.js";

/** Clients choose the models' names, so the one that was used least recently is dropped past this many. */
const MAX_MODELS = 1000;
/** A model that is no longer served gets no trials, so its alert ends after this many replies of other models. */
const MAX_IDLE_REPLIES = 100_000;

export interface Health {
  /**
   * Those of the `upstream` labels that should get this request, in their order. Call it once for each request.
   * `model` is the one that the watched request names: the new name, if the gateway rewrites `req.body.model`.
   */
  filter<Label extends string>(upstreams: readonly Label[], model: string | undefined): Label[];
}

/** The side of `Health` that the watcher feeds. */
export class HealthTracker implements Health {
  private readonly ejections = new Map<Ejection, Pool>();
  /** By model, the least recently used first. */
  private readonly pools = new Map<string, Pool>();
  private replies = 0;

  /** The upstreams that the gauge shows as out. */
  get out(): Ejection[] {
    const current = [...this.ejections].filter(([, pool]) => this.replies - pool.lastUsed <= MAX_IDLE_REPLIES);
    return current.map(([ejection]) => ejection);
  }

  readonly filter: Health["filter"] = (upstreams, model) => {
    if (!Array.isArray(upstreams) || upstreams.some((upstream) => typeof upstream !== "string"))
      throw new TypeError("parsewatch: health.filter takes an array of upstream labels, and then the model");
    // The model comes from a client's request, so it may be anything.
    const pool = this.pools.get(typeof model === "string" ? toLabel(model) : "");
    // A set, because a weighted list names an upstream several times.
    const avoided = new Set(pool?.avoided(new Set(upstreams.map(toLabel))));
    return upstreams.filter((upstream) => !avoided.has(toLabel(upstream)));
  };

  /** The verdicts on the choices of one reply, and the texts of its prompt. */
  observe(verdicts: readonly Verdict[], prompt: readonly string[] = []): void {
    const [first] = verdicts;
    if (!first) return;
    const isHarmed = verdicts.some(({ report }) => report.anomalies.some(({ kind }) => SPECS[kind].harm !== "none"));
    const { outcome } = first.report;
    // A reply that could not be read, or that its client left, says nothing in the upstream's favour.
    if (isHarmed || (outcome !== "unreadable" && outcome !== "interrupted"))
      this.poolOf(first.requestModel).observe(first.report, isHarmed, promptKeyOf(prompt));
  }

  private poolOf(model: string): Pool {
    const pool = this.pools.get(model) ?? new Pool(this.ejections);
    pool.lastUsed = ++this.replies;
    this.pools.delete(model);
    this.pools.set(model, pool);
    for (const [oldest, dropped] of this.pools) {
      if (this.pools.size <= MAX_MODELS) break;
      dropped.readmitAll();
      this.pools.delete(oldest);
    }
    return pool;
  }
}

/**
 * Tells a gateway's balancer which upstreams harm far more replies than their peers do.
 *
 * @example
 * const health = createHealth();
 * app.use(parsewatch({ health, upstream: ({ res }) => res.locals.engine }));
 * const candidates = health.filter(["vllm-a", "vllm-b", "vllm-c"], req.body.model);
 */
export const createHealth = (): Health => new HealthTracker();
