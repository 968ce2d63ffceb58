// Runs `parsewatch check`'s own sampling and rules on made-up engines, each of which shows its faults at set rates.
import { Score } from "../src/cli/check/diagnose/counts.js";
import { againstBaseline, againstLimit, DEFAULT_MAX_RATE } from "../src/cli/check/diagnose/rules.js";
import type { Observation } from "../src/cli/check/evidence.js";
import { builtInScenarios } from "../src/cli/check/gather/plan.js";
import { defaultCount, type PlannedRequest, sample } from "../src/cli/check/gather/sampling.js";
import type { Kind } from "../src/detect/kinds.js";

/** The chance of each thing in one request. */
export type Rates = Partial<Record<Kind | "failed" | "no_call", number>>;

/** `only` adds rates in one scenario. */
export interface SimulatedEngine {
  rates: Rates;
  only?: Rates;
}

const SCENARIOS = builtInScenarios("chat");
const ONLY = SCENARIOS.findIndex(({ name }) => name === "agent-50-tools");
const SHAPE = SCENARIOS.map(({ variants }) => variants.length);

/** A healthy model's own slips, at about the highest rates that vendors report. */
export const HEALTHY: SimulatedEngine = { rates: { invalid_tool_arguments: 0.035, misroute: 0.01, no_call: 0.1 } };

/** Rates near a half give luck the most room. */
export const NOISY: SimulatedEngine = {
  rates: { misroute: 0.3, eos_leak: 0.5, invalid_tool_arguments: 0.2, repetition_loop: 0.1, failed: 0.1, no_call: 0.5 },
};

/** Mulberry32. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Gives the engine's next reply in a scenario. */
function replier(engine: SimulatedEngine, random: () => number): (scenario: number) => Observation {
  const ratesIn = SCENARIOS.map((_, scenario) => {
    const { failed = 0, no_call = 0, ...kinds } = { ...engine.rates, ...(scenario === ONLY && engine.only) };
    return { failed, no_call, kinds: Object.entries(kinds).map(([kind, rate]) => ({ kind: kind as Kind, rate })) };
  });
  return (scenario) => {
    const { failed, no_call, kinds } = ratesIn[scenario] as (typeof ratesIn)[number];
    const outcome = random() < failed ? "failed" : "completed";
    const symptoms = kinds.filter(({ rate }) => random() < rate);
    return { scenario, stream: false, thinking: "default", outcome, symptoms, called: random() >= no_call };
  };
}

export interface Trial {
  engine: SimulatedEngine;
  baseline?: SimulatedEngine;
  /** As `-n`. */
  count?: number;
}

/** The share of checks that fail, and the mean number of requests to the engine. */
export async function simulate({ engine, baseline, count }: Trial, checks: number) {
  const random = seeded(48645);
  const [reply, baselineReply] = [replier(engine, random), baseline && replier(baseline, random)];
  const variants = SHAPE.reduce((sum, one) => sum + one);
  let failed = 0;
  let requests = 0;
  for (let done = 0; done < checks; done++) {
    const [ours, theirs] = [new Score(SCENARIOS), new Score(SCENARIOS)];
    async function run(jobs: Iterable<PlannedRequest>): Promise<void> {
      for (const { scenario } of jobs) {
        ours.add(reply(scenario));
        if (baselineReply) theirs.add(baselineReply(scenario));
      }
    }
    const rule = () => (baseline ? againstBaseline(ours, theirs) : againstLimit(ours, DEFAULT_MAX_RATE));
    const { failing } = await sample(SHAPE, count ?? defaultCount(variants), run, rule);
    if (failing.length > 0) failed++;
    requests += ours.whole.requests;
  }
  return { fails: failed / checks, requests: requests / checks };
}
