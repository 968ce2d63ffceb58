// How many requests each scenario gets.
import type { CheckRuling } from "../diagnose/rules.js";

/** One request to each server. */
export interface PlannedRequest {
  scenario: number;
  variant: number;
}

const USUAL_RUN = 100;
const MOST_BY_DEFAULT = 20;

/** An undecided scenario gets `ROUND` more requests at a time. */
const ROUND = 16;
const ROUNDS = 4;
/** Once the run fails, further requests can only add detail. */
const ROUNDS_IF_FAILING = 2;
const SCENARIOS_IN_A_ROUND = 5;
export const MAX_FURTHER = ROUND * ROUNDS * SCENARIOS_IN_A_ROUND;

export const defaultCount = (variants: number) =>
  Math.min(MOST_BY_DEFAULT, Math.max(1, Math.round(USUAL_RUN / variants)));

/** Every variant once before any comes twice, so that a passing hiccup does not fall on one scenario. */
function* firstPass(variantCounts: number[], count: number): Iterable<PlannedRequest> {
  for (let done = 0; done < count; done++) {
    for (const [scenario, variants] of variantCounts.entries()) {
      for (let variant = 0; variant < variants; variant++) yield { scenario, variant };
    }
  }
}

/** `run` sends jobs and counts what comes of them, and `rule` rules on the counts so far. */
export async function sample(
  variantCounts: number[],
  count: number,
  run: (jobs: Iterable<PlannedRequest>, total: number) => Promise<void>,
  rule: () => CheckRuling,
): Promise<CheckRuling> {
  await run(firstPass(variantCounts, count), count * variantCounts.reduce((sum, variants) => sum + variants, 0));
  for (let round = 0; ; round++) {
    const ruling = rule();
    const rounds = ruling.failing.length > 0 ? ROUNDS_IF_FAILING : ROUNDS;
    if (round >= rounds || ruling.undecided.length === 0) return ruling;
    const jobs = ruling.undecided
      .slice(0, SCENARIOS_IN_A_ROUND)
      .flatMap((scenario) =>
        Array.from({ length: ROUND }, (_, at) => ({ scenario, variant: at % (variantCounts[scenario] ?? 1) })),
      );
    await run(jobs, jobs.length);
  }
}
