import type { CallDemand, ServerEvidence } from "../evidence.js";
import type { Score } from "./counts.js";
import type { CheckRuling } from "./rules.js";

/** A finished run: the evidence, its counts, and what the rules made of those. */
export interface CheckRun {
  api: string;
  scenarios: { name: string; offersTools: boolean; call?: CallDemand }[];
  /** The scenarios that were left out, because the engine lacks their feature. */
  lacked: string[];
  server: ServerEvidence;
  score: Score;
  baseline: ServerEvidence | undefined;
  baselineScore: Score | undefined;
  ruling: CheckRuling;
}
