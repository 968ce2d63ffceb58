// Seeded traffic through a round-robin balancer that asks the real `health`. docs/health.md quotes the results.
import { seeded } from "../dashboards/src/simulation/random.js";
import type { Verdict } from "../src/detect/report.js";
import { HealthTracker } from "../src/health/health.js";

const USUAL = 0.01;
const WARM_UP = 900;

/** The parts of a verdict that health reads. */
export const replyOf = (upstream: string, isHarmed: boolean, model = "m") =>
  [
    {
      requestModel: model,
      report: { model, upstream, outcome: "completed", anomalies: isHarmed ? [{ kind: "misroute" }] : [] },
    },
  ] as Verdict[];

export class Fleet {
  readonly health = new HealthTracker();
  /** The share of all requests that one client sends. Its prompt always fails, and it sticks to the last candidate. */
  stuckShare = 0;
  /** Whether that client sends the same prompt each time, or a new bad one. */
  stuckRepeats = true;
  private readonly random: () => number;
  private turn = 0;
  private prompts = 0;

  /** `rates` has each replica's share of harmed replies, and may be changed between runs. */
  constructor(
    public rates: Record<string, number>,
    seed = 1,
  ) {
    this.random = seeded(seed);
  }

  get out(): string[] {
    return this.health.out.map(({ upstream }) => upstream);
  }

  run(most: number, isDone = () => false) {
    const names = Object.keys(this.rates);
    const seen = { requests: 0, harmed: 0, ejections: 0, served: new Map<string, number>() };
    for (; seen.requests < most && !isDone(); seen.requests++) {
      const candidates = this.health.filter(names, "m");
      const isStuck = this.random() < this.stuckShare;
      const name = candidates.at(isStuck ? -1 : this.turn++ % candidates.length) as string;
      const isHarmed = isStuck || this.random() < (this.rates[name] ?? 0);
      const before = this.health.out.length;
      const prompt = isStuck && this.stuckRepeats ? "stuck" : String(++this.prompts);
      this.health.observe(replyOf(name, isHarmed), [prompt]);
      seen.served.set(name, (seen.served.get(name) ?? 0) + 1);
      seen.harmed += Number(isHarmed);
      seen.ejections += Number(this.health.out.length > before);
    }
    return seen;
  }
}

const alike = (rate: number) => ({ a: rate, b: rate, c: rate });

function warmedUp(seed: number): Fleet {
  const fleet = new Fleet(alike(USUAL), seed);
  fleet.run(WARM_UP);
  return fleet;
}

/** One replica goes bad, and is later fixed. */
export function incident(rate: number, seed: number) {
  const fleet = warmedUp(seed);
  fleet.rates.c = rate;
  const untilOut = fleet.run(30_000, () => fleet.out.includes("c"));
  const during = fleet.run(3000);
  fleet.rates.c = USUAL;
  return {
    repliesUntilOut: untilOut.served.get("c") ?? 0,
    harmedShare: during.harmed / during.requests,
    requestsUntilBack: fleet.run(30_000, () => fleet.out.length === 0).requests,
  };
}

export const ejectionsWhenAlike = (rate: number, requests: number) => new Fleet(alike(rate)).run(requests).ejections;

/** One replica is a little worse than the others, as when it gets harder prompts. */
export const ejectionsWhenUneven = (rate: number, requests: number) =>
  new Fleet({ ...alike(USUAL), c: rate }).run(requests).ejections;

/** Every replica goes bad at the same moment. */
export function ejectsAtSharedOnset(rate: number, seed: number): boolean {
  const fleet = warmedUp(seed);
  fleet.rates = alike(rate);
  return fleet.run(2000).ejections > 0;
}

export function ejectsForStuckClient(share: number, repeats: boolean, seed: number): boolean {
  const fleet = warmedUp(seed);
  fleet.stuckShare = share;
  fleet.stuckRepeats = repeats;
  return fleet.run(3000).ejections > 0;
}
