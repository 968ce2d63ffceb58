// Prints the figures in docs/check.md: npx tsx scripts/simulate-check.ts [CHECKS]
import { markdownTable } from "../src/cli/markdown.js";
import { HEALTHY, NOISY, type Rates, type SimulatedEngine, simulate } from "./check-simulation.js";

const checks = Number(process.argv[2] ?? 2000);

const everywhere = (rates: Rates): SimulatedEngine => ({ rates: { ...HEALTHY.rates, ...rates } });
const inOneScenario = (only: Rates): SimulatedEngine => ({ ...HEALTHY, only });

const TRIALS: [title: string, engine: SimulatedEngine, baseline?: SimulatedEngine][] = [
  ["Alone: healthy", HEALTHY],
  ["Alone: 5% misroutes", everywhere({ misroute: 0.05 })],
  ["Alone: 10% misroutes", everywhere({ misroute: 0.1 })],
  ["Alone: 15% misroutes", everywhere({ misroute: 0.15 })],
  ["Alone: 25% misroutes in one scenario", inOneScenario({ misroute: 0.25 })],
  ["Alone: healthy, but makes half of the calls", everywhere({ no_call: 0.5 })],
  ["Alone: makes a tenth of the calls", everywhere({ no_call: 0.9 })],
  ["Baseline: both healthy", HEALTHY, HEALTHY],
  ["Baseline: both equally faulty", NOISY, NOISY],
  ["Baseline: misroutes from 1% to 5%", everywhere({ misroute: 0.05 }), HEALTHY],
  ["Baseline: misroutes from 1% to 10%", everywhere({ misroute: 0.1 }), HEALTHY],
  ["Baseline: misroutes from 1% to 40% in one scenario", inOneScenario({ misroute: 0.4 }), HEALTHY],
  ["Baseline: calls from 90% to 75%", everywhere({ no_call: 0.25 }), HEALTHY],
];

const rows = [["Engine", "Fails", "Requests", "Fails with -n 10", "Requests"]];
for (const [title, engine, baseline] of TRIALS) {
  const row = [title];
  for (const count of [undefined, 10]) {
    const { fails, requests } = await simulate({ engine, baseline, count }, checks);
    row.push(`${(fails * 100).toFixed(2)}%`, requests.toFixed(0));
  }
  rows.push(row);
}
console.log(markdownTable(rows).join("\n"));
