// The verdict as JSON.
import { withInterval } from "../../tally.js";
import type { Counts } from "../diagnose/counts.js";
import type { Diagnosis } from "../diagnose/index.js";
import type { CheckRun } from "../diagnose/rules.js";

function countsAsJson(counts: Counts | undefined) {
  if (!counts) return undefined;
  const { requests, failed, refused, tally } = counts;
  const kinds = Object.fromEntries([...tally.kinds.keys()].map((kind) => [kind, tally.rateOf(kind)]));
  const { count, of } = counts.shareOf("fewer_calls");
  const calls = of > 0 ? withInterval({ count: of - count, of }) : undefined;
  return { requests, completed: tally.completed, failed, refused, calls, kinds };
}

export function asJson(run: CheckRun, { findings, explanations, fix, notes }: Diagnosis): string {
  const { model, identity, hazards } = run.server;
  return JSON.stringify({
    model,
    api: run.api,
    engine: { name: identity.engine.name, version: identity.version || null },
    verdict: findings.length > 0 ? "fail" : "pass",
    fix,
    scenarios: run.scenarios.map(({ name }, at) => ({
      name,
      ...countsAsJson(run.score.scenarios[at]),
      baseline: countsAsJson(run.baselineScore?.scenarios[at]),
    })),
    findings: findings.map((finding) => {
      const { kind, scenarios, conditions, examples } = finding;
      const { summary, advice } = explanations.find((one) => one.findings.includes(finding)) ?? {};
      return { kind, scenarios, conditions, examples, remedy: `${summary} ${advice}`.replaceAll("\n", " ") };
    }),
    hazards: Object.fromEntries([...hazards].sort().map(([hazard, { isPresent }]) => [hazard, isPresent])),
    notes,
  });
}
