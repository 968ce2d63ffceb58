import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { start } from "../support/processes.js";
import { project } from "./project.js";

const TYPED = `
import { createServer } from "node:http";
import { type Kind, metricsHandler, parsewatch, type Report } from "parsewatch";
import { createParser, createRepairer, repair } from "parsewatch/repair";
const kinds: Kind[] = [];
createServer(parsewatch({ onReport: ({ anomalies }: Report) => kinds.push(...anomalies.map(({ kind }) => kind)) }));
createServer(metricsHandler());
createRepairer({ retry: { times: 2, fallback: (request) => new Request("http://spare", request) } }).fetch(fetch);
createParser({ dialect: "qwen3" }).push("text").content.trim();
// @ts-expect-error: not a kind that can be mended
repair({ kinds: ["broken_unicode"] });
`;

test("the packed files work with nothing but the two peers, by import and by require, with types", async () => {
  // Packing a copy, because packing the checkout would rebuild it under the other tests.
  const source = project({}, []);
  for (const name of ["package.json", "dist"]) cpSync(name, join(source, name), { recursive: true });
  execFileSync("npm", ["pkg", "delete", "scripts"], { cwd: source });
  const tarball = join(source, execFileSync("npm", ["pack", "--silent"], { cwd: source, encoding: "utf8" }).trim());
  const cwd = project({ "a.mts": TYPED, "b.cts": TYPED }, ["@opentelemetry/api", "prom-client", "@types/node"]);
  execFileSync("tar", ["-xf", tarball], { cwd });
  cpSync(join(cwd, "package"), join(cwd, "node_modules/parsewatch"), { recursive: true });
  const node = (...args: string[]) => start(process.execPath, args, { cwd }).done;

  const exported =
    "ParsewatchInstrumentation,createHealth,createWatcher,keepAnomalies,metricsHandler,parsewatch createParser,createRepairer,repair\n";
  for (const load of ["import", "require"]) {
    const code = `Promise.all([${load}("parsewatch"), ${load}("parsewatch/repair")]).then((all) => console.log(...all.map((one) => Object.keys(one).join())))`;
    expect(await node("-e", code)).toMatchObject({ status: 0, stdout: exported });
  }
  expect(await node("node_modules/parsewatch/dist/cli/main.js", "demo")).toMatchObject({ status: 0, stderr: "" });
  const flags = "--noEmit --strict --module nodenext --target es2022 --types node a.mts b.cts".split(" ");
  expect(await node(resolve("node_modules/typescript/bin/tsc"), ...flags)).toMatchObject({ status: 0, stdout: "" });
});
