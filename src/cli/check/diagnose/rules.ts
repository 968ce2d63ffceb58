// When counts fail a check. Pure, so that the simulation runs the very rules that the command does.
import { type Kind, kindsWhere } from "../../../detect/kinds.js";
import type { Share } from "../../tally.js";
import type { CallDemand, Measure, ServerEvidence } from "../evidence.js";
import { COMPARED, type Counts, type Score } from "./counts.js";
import { binomialTail, fisherTail } from "./statistics.js";

export interface CheckRuling {
  failing: Measure[];
  /** Scenarios that look bad without being sure, worst first. */
  undecided: number[];
}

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

/** How one measure stands in one scenario, or in the whole run. */
interface Test {
  looksBad: boolean;
  /** The chance of looking this bad by luck. */
  p: number;
  isSure: boolean;
  /** It fails, but more requests would tell where. */
  wantsMore?: boolean;
}

interface Tested {
  measure: Measure;
  whole: Test;
  scenarios: Test[];
}

/** A healthy model misses schemas up to 3.5% of the time. */
export const DEFAULT_MAX_RATE = 0.05;

const ABOVE_LIMIT_P = 0.001;
/** Spent once on the whole run and once on the scenarios, and each time shared among all the tests made. */
const WORSE_P = 0.003;

/** Under this share of the calls that are wanted, a model is not merely declining some. */
const FEWEST_CALLS = 0.25;
/** A fault seen this often, but no more, may have a pattern that a second look would prove. */
const HINT_OF_A_PATTERN = { from: 3, to: 7 };

const FAIL_AT_ONCE = kindsWhere(({ check }) => check === "any");
const FAIL_BY_RATE = kindsWhere(({ check }) => check === "rate");

function rulingOf(tested: Tested[]): CheckRuling {
  const failing: Measure[] = [];
  const doubts: { at: number; p: number }[] = [];
  for (const { measure, whole, scenarios } of tested) {
    const fails = whole.isSure || scenarios.some(({ isSure }) => isSure);
    if (fails) failing.push(measure);
    if (!fails || whole.wantsMore)
      doubts.push(...scenarios.flatMap(({ looksBad, p }, at) => (looksBad ? { at, p } : [])));
  }
  return { failing, undecided: [...new Set(doubts.sort((a, b) => a.p - b.p).map(({ at }) => at))] };
}

const NOTHING: Test = { looksBad: false, p: 1, isSure: false };

function any(count: number): Test {
  const wantsMore = count >= HINT_OF_A_PATTERN.from && count <= HINT_OF_A_PATTERN.to;
  return { looksBad: count > 0, p: 0, isSure: count > 0, wantsMore };
}

function above(share: Share, limit: number): Test {
  const p = binomialTail(share, limit);
  return { looksBad: share.count > limit * share.of, p, isSure: p < ABOVE_LIMIT_P };
}

export const isAllRefused = ({ refused, requests }: Counts) => refused > 0 && refused === requests;

const refusals = (refused: boolean[]): Tested => ({
  measure: "refused_request",
  whole: { ...NOTHING, isSure: refused.includes(true) },
  scenarios: [],
});

/** A model may well decline the calls of one scenario, so only the whole run can fail. */
function missingCalls(score: Score): Tested {
  const whole = above(score.whole.shareOf("no_calls"), 1 - FEWEST_CALLS);
  const scenarios = score.scenarios.map((counts) => ({
    ...NOTHING,
    looksBad: whole.looksBad && counts.shareOf("no_calls").of > 0,
    p: whole.p,
  }));
  return { measure: "no_calls", whole, scenarios };
}

/** For one server: any fault that only the engine causes, and the other kinds where surely above `maxRate`. */
export function againstLimit(score: Score, maxRate: number): CheckRuling {
  const over = (measure: Measure, test: (counts: Counts) => Test): Tested => ({
    measure,
    whole: test(score.whole),
    scenarios: score.scenarios.map(test),
  });
  const countOf = (kind: Kind, counts: Counts) =>
    counts.shareOf(kind).count - (kind === "protocol_violation" ? counts.clientOnly : 0);
  return rulingOf([
    refusals(score.scenarios.map(isAllRefused)),
    ...FAIL_AT_ONCE.map((kind) => over(kind, (counts) => any(countOf(kind, counts)))),
    ...FAIL_BY_RATE.map((kind) => over(kind, (counts) => above(counts.shareOf(kind), maxRate))),
    missingCalls(score),
    over("failed_request", ({ failed }) => any(failed)),
  ]);
}

type Pair = [ours: Share, theirs: Share];

/** A test in which every request met the same fate cannot fail, so it takes no share of `WORSE_P`. */
const canDiffer = ([a, b]: Pair) => a.count + b.count > 0 && a.count + b.count < a.of + b.of;

/** For two servers: whatever is surely worse than on the baseline. */
export function againstBaseline(score: Score, baseline: Score): CheckRuling {
  const pairs = COMPARED.map((measure) => ({
    measure,
    whole: [score.whole.shareOf(measure), baseline.whole.shareOf(measure)] as Pair,
    scenarios: score.scenarios.map(
      (counts, at): Pair => [counts.shareOf(measure), (baseline.scenarios[at] as Counts).shareOf(measure)],
    ),
  }));
  const wholeTests = pairs.filter(({ whole }) => canDiffer(whole)).length;
  const scenarioTests = pairs.flatMap(({ scenarios }) => scenarios.filter(canDiffer)).length;
  function worse([a, b]: Pair, tests: number): Test {
    const looksBad = a.count * b.of > b.count * a.of;
    const p = looksBad ? fisherTail(a, b) : 1;
    return { looksBad, p, isSure: looksBad && p < WORSE_P / tests };
  }
  const isNewlyRefused = (counts: Counts, at: number) =>
    isAllRefused(counts) && !isAllRefused(baseline.scenarios[at] as Counts);
  return rulingOf([
    refusals(score.scenarios.map(isNewlyRefused)),
    ...pairs.map(({ measure, whole, scenarios }) => ({
      measure,
      whole: worse(whole, wholeTests),
      scenarios: scenarios.map((pair) => worse(pair, scenarioTests)),
    })),
  ]);
}
