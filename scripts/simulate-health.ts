// Prints the figures of docs/health.md.
import {
  ejectionsWhenAlike,
  ejectionsWhenUneven,
  ejectsAtSharedOnset,
  ejectsForStuckClient,
  incident,
} from "./health-simulation.js";

const SEEDS = Array.from({ length: 200 }, (_, index) => index + 1);
const REQUESTS = 3_000_000;

const percent = (share: number) => `${Number((share * 100).toFixed(1))}%`;
const shareOfSeeds = (holds: (seed: number) => boolean) => percent(SEEDS.filter(holds).length / SEEDS.length);

console.log("One replica of three goes bad");
for (const rate of [1, 0.3, 0.15]) {
  const runs = SEEDS.map((seed) => incident(rate, seed));
  const of = (name: keyof ReturnType<typeof incident>, quantile = 0.5) =>
    runs.map((run) => run[name]).sort((a, b) => a - b)[Math.floor(runs.length * quantile)] as number;
  console.log(
    `  ${percent(rate)}: out after ${of("repliesUntilOut")} of its replies (95% of runs: ${of("repliesUntilOut", 0.95)});`,
    `${percent(of("harmedShare"))} of users harmed then; back ${of("requestsUntilBack")} requests after the fix`,
  );
}

console.log(`Ejections in ${REQUESTS} requests`);
for (const rate of [0.01, 0.035, 0.3]) console.log(`  all at ${percent(rate)}: ${ejectionsWhenAlike(rate, REQUESTS)}`);
console.log(`  one at 3%, and its peers at 1%: ${ejectionsWhenUneven(0.03, REQUESTS)}`);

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
