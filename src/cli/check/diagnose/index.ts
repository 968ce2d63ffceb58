// One diagnosis for a run: what is wrong, who did it, and the change that fixes it. Nothing in this folder does I/O.
import type { Fix } from "../engines/engine.js";
import { causesOf } from "./causes.js";
import { type Explanation, explain } from "./explanations.js";
import { type CheckFinding, findingsOf } from "./findings.js";
import { traitsOf } from "./model.js";
import { notesOf } from "./notes.js";
import { unprovenToolFlags } from "./parsers.js";
import type { CheckRun } from "./rules.js";

export interface Diagnosis {
  findings: CheckFinding[];
  explanations: Explanation[];
  /** Null unless flags that the evidence decides would cure every finding. */
  fix: Fix | null;
  notes: string[];
}

function merged(fixes: Fix[]): Fix {
  return {
    set: Object.assign({}, ...fixes.map(({ set }) => set)),
    remove: [...new Set(fixes.flatMap(({ remove }) => remove))],
  };
}

export function diagnose(run: CheckRun): Diagnosis {
  const traits = traitsOf(run.server);
  const findings = findingsOf(run);
  const causes = causesOf(findings, run, traits);
  const explanations = explain(findings, causes, run, traits);
  const fixes = explanations.flatMap(({ fix }) => fix ?? []);
  const isCured = fixes.length > 0 && fixes.length === explanations.length;
  const hidesTools = isCured && causes.includes("reasoning") && !causes.includes("tools");
  const hidden = hidesTools ? unprovenToolFlags(run, traits) : undefined;
  const fix = isCured ? merged(hidden ? [...fixes, hidden] : fixes) : null;
  const why = hidden ? ["This fault hides whether the tool-call parser works, so the fix names that too."] : [];
  return { findings, explanations, fix, notes: [...why, ...notesOf(run, traits)] };
}

/** Why a run with no finding still cannot pass. */
export function whyUnjudged({ server, score, scenarios }: CheckRun): string | undefined {
  if (score.whole.tally.completed === 0)
    return `no reply from ${server.address} ran to its end, so there is too little to judge`;
  const unanswered = scenarios.filter((_, at) => score.scenarios[at]?.requests === 0).map(({ name }) => name);
  if (unanswered.length > 0)
    return `${server.address} was too busy to answer any request of ${unanswered.join(", ")}; try later, or lower --concurrency`;
  return undefined;
}
