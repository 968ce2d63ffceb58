// Prints the figures of docs/health.md.
import { ejectionsWhenAlike, ejectsAtSharedOnset, ejectsForStuckClient, incident } from "./health-simulation.js";

const SEEDS = Array.from({ length: 1000 }, (_, index) => index + 1);
const REQUESTS = 10_000_000;

const percent = (share: number) => `${Number((share * 100).toFixed(1))}%`;
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length / 2] as number;
const shareOfSeeds = (holds: (seed: number) => boolean) => percent(SEEDS.filter(holds).length / SEEDS.length);

console.log("One replica of three goes bad. Medians: its replies until out; users harmed after; requests until back");
for (const rate of [1, 0.3, 0.15]) {
  const runs = SEEDS.map((seed) => incident(rate, seed));
  const of = (name: keyof ReturnType<typeof incident>) => median(runs.map((run) => run[name]));
  console.log(
    `  ${percent(rate)}: ${of("repliesUntilOut")}; ${percent(of("harmedShare"))}; ${of("requestsUntilBack")}`,
  );
}

console.log(`All are alike. Ejections in ${REQUESTS} requests`);
for (const rate of [0.01, 0.035, 0.3]) console.log(`  ${percent(rate)}: ${ejectionsWhenAlike(rate, REQUESTS)}`);

console.log("All go bad at once. Runs with an ejection");
for (const rate of [0.3, 1])
  console.log(`  ${percent(rate)}: ${shareOfSeeds((seed) => ejectsAtSharedOnset(rate, seed))}`);

console.log("One client's bad prompt sticks to one replica. By its share of 3,000 requests, runs with an ejection");
for (const repeats of [true, false]) {
  for (const share of repeats ? [0.05, 0.5] : [0.01, 0.02, 0.05]) {
    const ejecting = shareOfSeeds((seed) => ejectsForStuckClient(share, repeats, seed));
    console.log(`  ${percent(share)}, ${repeats ? "the same prompt" : "a new bad prompt each time"}: ${ejecting}`);
  }
}
