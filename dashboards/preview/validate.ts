// Checks the shipped dashboard against the types that Grafana itself publishes.
import { readFileSync } from "node:fs";
import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { Ajv } from "ajv";
import { createGenerator } from "ts-json-schema-generator";
import { panelsOf } from "../src/dashboard/inspect.js";

const TYPES = "node_modules/@grafana/schema/dist/types/raw";
const ajv = new Ajv({ strict: false, allErrors: true });

function check(what: string, value: unknown, file: string, type: string): void {
  const schema = createGenerator({ path: `${TYPES}/${file}/x/types.gen.d.ts`, skipTypeCheck: true }).createSchema(type);
  if (ajv.validate(schema, value)) return;
  console.error(`${what}: ${JSON.stringify(ajv.errors, null, 2)}`);
  process.exitCode = 1;
}

const board: Dashboard = JSON.parse(readFileSync(process.argv[2] ?? "../parsewatch.json", "utf8"));
// Prometheus keeps these fields on the annotation itself, and the published types know no data source's own fields.
const list = board.annotations?.list?.map(({ expr, step, titleFormat, tagKeys, ...common }) => common);
check("The dashboard", { ...board, annotations: { list } }, "dashboard", "Dashboard");
for (const { title, type, options, fieldConfig } of panelsOf(board)) {
  const file = `composable/${type}/panelcfg`;
  check(`Options of "${title}"`, options, file, "Options");
  const custom = fieldConfig?.defaults.custom;
  if (custom) check(`Field settings of "${title}"`, custom, file, "FieldConfig");
}
if (!process.exitCode) console.log(`The dashboard and its ${panelsOf(board).length} panels are valid.`);
