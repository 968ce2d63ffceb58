// Rewrites the table in docs/engines.md from the lab's engines: npm run build && npx tsx scripts/hazard-table.ts
import { readFileSync, writeFileSync } from "node:fs";
import { HAZARD_HEAD, HAZARD_SETUPS, hazardRow } from "../test/lab/check-setups.js";

const PAGE = "docs/engines.md";

const rows = [...HAZARD_HEAD];
for (const setup of HAZARD_SETUPS) {
  rows.push(await hazardRow(setup));
  console.error(rows.at(-1));
}
writeFileSync(PAGE, readFileSync(PAGE, "utf8").replace(/(?:^\|.*\n)+/m, `${rows.join("\n")}\n`));
