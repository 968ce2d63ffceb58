import { KINDS } from "../../../detect/kinds.js";
import { type Share, Tally } from "../../tally.js";
import type { CallDemand, Measure, Observation } from "../evidence.js";

/** What is compared with a baseline. */
export const COMPARED: Measure[] = [...KINDS, "failed_request", "fewer_calls"];

export class Counts {
  readonly tally = new Tally();
  /** Without those that the server was too busy for. */
  requests = 0;
  failed = 0;
  refused = 0;
  busy = 0;
  /** Protocol violations that only the official client of Messages or Responses minds. */
  clientOnly = 0;
  private readonly uncalled = { no_calls: { count: 0, of: 0 }, fewer_calls: { count: 0, of: 0 } };

  add({ outcome, symptoms, called, breaksClient, isFurtherChoice }: Observation, call?: CallDemand): void {
    if (outcome !== "busy" && !isFurtherChoice) this.requests++;
    if (outcome !== "completed" && outcome !== "cut") {
      this[outcome]++;
      return;
    }
    this.tally.add({ outcome: outcome === "cut" ? "truncated" : outcome, anomalies: symptoms });
    if (breaksClient && symptoms.some(({ kind }) => kind === "protocol_violation")) this.clientOnly++;
    if (outcome === "cut" || call === undefined) return;
    const { no_calls, fewer_calls } = this.uncalled;
    for (const share of call === "wanted" ? [no_calls, fewer_calls] : [fewer_calls]) {
      share.of++;
      if (!called) share.count++;
    }
  }

  shareOf(measure: Measure): Share {
    if (measure === "fewer_calls" || measure === "no_calls") return { ...this.uncalled[measure] };
    if (measure === "failed_request") return { count: this.failed + this.refused, of: this.requests };
    if (measure === "refused_request") return { count: this.refused, of: this.requests };
    return this.tally.shareOf(measure);
  }
}

/** One server's counts. */
export class Score {
  readonly whole = new Counts();
  readonly scenarios: Counts[];

  constructor(private readonly demands: { call?: CallDemand }[]) {
    this.scenarios = demands.map(() => new Counts());
  }

  add(observation: Observation): void {
    const { call } = this.demands[observation.scenario] ?? {};
    this.whole.add(observation, call);
    this.scenarios[observation.scenario]?.add(observation, call);
  }
}
