// Prints the tables of docs/alerts.md: npx tsx dashboards/src/simulation/main.ts
import { TOLERANT_THRESHOLD } from "../alerts/policy.js";
import type { Tuning } from "./alert-model.js";
import { minutesToFire, pages, pagesForOneClient, quantile, type Traffic } from "./experiments.js";
import { seeded } from "./random.js";

const SEED = 1;
const TRIALS = 1000;
const MONTHS = 120;
const HOURS_A_MONTH = 730;
const LEVELS = { "1 a minute": 1, "10 a minute": 10, "1 a second": 60, "10 a second": 600 };

function trials(measure: (random: () => number) => number): number[] {
  const random = seeded(SEED);
  return Array.from({ length: TRIALS }, () => measure(random));
}

function timeToFire(traffic: Traffic, tuning?: Tuning): string {
  const minutes = trials((random) => minutesToFire(traffic, random, tuning));
  const show = (q: number) => (Number.isFinite(quantile(minutes, q)) ? quantile(minutes, q) : "over a day");
  return show(0.5) === "over a day" ? "over a day" : `${show(0.5)} (${show(0.9)})`;
}

function falsePages(traffic: Traffic, tuning?: Tuning): string {
  const count = pages(traffic, MONTHS * HOURS_A_MONTH, seeded(SEED), tuning);
  return count === 0 ? "0" : (count / MONTHS).toFixed(2);
}

function pagesPerFault(traffic: Traffic, tuning?: Tuning): string {
  const counts = trials((random) => pages(traffic, 6, random, tuning));
  return (counts.reduce((sum, count) => sum + count) / TRIALS).toFixed(1);
}

/** The fewest repeats that page in half of the trials. */
function repeatsThatPage(perMinute: number): string {
  for (let repeats = 1; ; repeats++) {
    const paged = trials((random) => Number(pagesForOneClient(perMinute, repeats, random)));
    if (quantile(paged, 0.5) === 1) return String(repeats);
  }
}

function print(title: string, header: string[], rows: string[][]): void {
  const lines = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${title}\n\n${lines.join("\n")}\n`);
}

function byTraffic(title: string, faultRates: number[], cell: (traffic: Traffic) => string): void {
  const rows = Object.entries(LEVELS).map(([name, perMinute]) => [
    name,
    ...faultRates.map((faultRate) => cell({ perMinute, faultRate })),
  ]);
  print(title, ["Replies", ...faultRates.map((rate) => `${rate * 100}%`)], rows);
}

byTraffic("Minutes to fire: median (90th percentile)", [0.03, 0.05, 0.1, 0.2, 0.5], timeToFire);
byTraffic("False pages a month", [0.005, 0.01, 0.015], falsePages);
byTraffic("Pages for one fault that lasts six hours", [0.03, 0.05, 0.1, 0.2, 0.5], pagesPerFault);

const CLUMPS = [5, 20];
print(
  "Clumped faults",
  ["Replies", ...CLUMPS.map((clump) => `Pages a month at 0.5%, ${clump} at a time`), "Repeats in 5 minutes that page"],
  Object.entries(LEVELS).map(([name, perMinute]) => [
    name,
    ...CLUMPS.map((clump) => falsePages({ perMinute, faultRate: 0.005, clump })),
    repeatsThatPage(perMinute),
  ]),
);

const tolerant = { threshold: TOLERANT_THRESHOLD };
print(
  "At the higher threshold",
  ["Replies", "False alerts a month at 3.5%", "Minutes to fire at 20%", "Minutes to fire at 50%"],
  Object.entries(LEVELS).map(([name, perMinute]) => [
    name,
    falsePages({ perMinute, faultRate: 0.035 }, tolerant),
    ...[0.2, 0.5].map((faultRate) => timeToFire({ perMinute, faultRate }, tolerant)),
  ]),
);

const TUNINGS: Record<string, Tuning> = {
  "As shipped": {},
  "z = 3": { z: 3 },
  "z = 6": { z: 6 },
  "No hold while firing": { holds: false },
};
print(
  "Other tunings, at 10 replies a minute",
  ["Tuning", "Minutes to fire at 10%", "False pages a month at 1%", "Pages for six hours at 5%"],
  Object.entries(TUNINGS).map(([name, tuning]) => [
    name,
    timeToFire({ perMinute: 10, faultRate: 0.1 }, tuning),
    falsePages({ perMinute: 10, faultRate: 0.01 }, tuning),
    pagesPerFault({ perMinute: 10, faultRate: 0.05 }, tuning),
  ]),
);
