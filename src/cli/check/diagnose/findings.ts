// A failing measure, with where it was seen. A scenario or a condition is blamed only if it is surely worse.
import type { Share } from "../../tally.js";
import type { Hazard, Measure, Observation, Transcript } from "../evidence.js";
import type { Score } from "./counts.js";
import type { CheckRun } from "./rules.js";
import { isAllRefused } from "./rules.js";
import { fisherTail } from "./statistics.js";

export interface CheckFinding {
  kind: Measure | Hazard;
  /** The observations that show it. */
  cases: Observation[];
  /** All that showed it. */
  scenarios: string[];
  /** The scenario that is surely worse than the others, if one is. */
  worst?: string;
  conditions: string[];
  /** Within those scenarios. */
  share?: Share;
  baseline?: Share;
  markers: string[];
  /** A reply's or a server's own words. */
  examples: string[];
  transcript?: Transcript;
}

/** Shared among the scenarios, and among the conditions, so that an even spread is seldom blamed on either. */
const PATTERN_P = 0.01;
const MAX_EXAMPLES = 3;

const CONDITIONS: [string, (observation: Observation) => boolean][] = [
  ["streamed", ({ stream }) => stream],
  ["unstreamed", ({ stream }) => !stream],
  ["with thinking on", ({ thinking }) => thinking === "on"],
  ["with thinking off", ({ thinking }) => thinking === "off"],
];

export function shows(run: CheckRun, measure: Measure, observation: Observation): boolean {
  const { outcome, scenario, called, symptoms } = observation;
  const call = run.scenarios[scenario]?.call;
  const counts = run.score.scenarios[scenario];
  if (measure === "refused_request") return outcome === "refused" && counts !== undefined && isAllRefused(counts);
  if (measure === "failed_request")
    return outcome === "failed" || (outcome === "refused" && run.baseline !== undefined);
  if (measure === "no_calls") return outcome === "completed" && call === "wanted" && !called;
  if (measure === "fewer_calls") return outcome === "completed" && call !== undefined && !called;
  return symptoms.some(({ kind }) => kind === measure);
}

function shareIn({ scenarios }: Score, indexes: number[], measure: Measure): Share {
  const shares = indexes.flatMap((at) => scenarios[at]?.shareOf(measure) ?? []);
  return shares.reduce((sum, { count, of }) => ({ count: sum.count + count, of: sum.of + of }), { count: 0, of: 0 });
}

function conditionsOf(cases: Observation[], all: Observation[]): string[] {
  return CONDITIONS.flatMap(([name, holds]) => {
    const inside = { count: cases.filter(holds).length, of: all.filter(holds).length };
    const outside = { count: cases.length - inside.count, of: all.length - inside.of };
    if (fisherTail(inside, outside) >= PATTERN_P / CONDITIONS.length) return [];
    return `${outside.count === 0 ? "only" : "mostly"} ${name}`;
  });
}

function worstOf({ score, scenarios }: CheckRun, indexes: number[], measure: Measure): string | undefined {
  const whole = score.whole.shareOf(measure);
  const worse = indexes.filter((at) => {
    const own = shareIn(score, [at], measure);
    const others = { count: whole.count - own.count, of: whole.of - own.of };
    return own.count > others.count && fisherTail(own, others) < PATTERN_P / scenarios.length;
  });
  return scenarios[worse[0] ?? -1]?.name;
}

const distinct = (texts: (string | undefined)[]) => [...new Set(texts)].filter((text): text is string => Boolean(text));

function findingOf(run: CheckRun, measure: Measure): CheckFinding {
  const { observations } = run.server;
  const cases = observations.filter((observation) => shows(run, measure, observation));
  const seenIn = new Set(cases.map(({ scenario }) => scenario));
  const indexes = [...seenIn].sort((a, b) => a - b);
  const comparable = observations.filter(({ scenario, outcome }) => seenIn.has(scenario) && outcome !== "busy");
  const symptoms = cases.flatMap((one) => one.symptoms.filter(({ kind }) => kind === measure));
  const causes = distinct(cases.map(({ cause }) => cause)).slice(0, MAX_EXAMPLES);
  return {
    kind: measure,
    cases,
    scenarios: indexes.map((at) => run.scenarios[at]?.name ?? ""),
    worst: worstOf(run, indexes, measure),
    conditions: conditionsOf(cases, comparable),
    share: { ...shareIn(run.score, indexes, measure), count: cases.length },
    baseline: run.baselineScore && shareIn(run.baselineScore, indexes, measure),
    markers: distinct(symptoms.map(({ marker }) => marker)),
    examples: [...causes, ...distinct(symptoms.map(({ excerpt }) => excerpt)).slice(0, 1)],
    transcript: cases.find(({ transcript }) => transcript?.raw)?.transcript,
  };
}

/** Nearly every engine has some hazard, so only one that the baseline was shown not to have fails. */
function newHazards({ server, baseline }: CheckRun): CheckFinding[] {
  return [...server.hazards]
    .filter(([hazard, { isPresent }]) => isPresent && baseline?.hazards.get(hazard)?.isPresent === false)
    .map(([kind, { transcript }]) => {
      return { kind, cases: [], scenarios: [], conditions: [], markers: [], examples: [transcript.raw], transcript };
    });
}

export const findingsOf = (run: CheckRun): CheckFinding[] => [
  ...run.ruling.failing.map((measure) => findingOf(run, measure)),
  ...newHazards(run),
];
