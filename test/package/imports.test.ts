import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { VERSION } from "../../src/telemetry/scope.js";

const CORE = ["dialects", "wire", "apis", "detect", "telemetry", "health", "watch", "hosts"];
const PEERS = ["@opentelemetry/api", "prom-client"];

/** What each part of `src` may import beside itself. The command line may import anything. */
const ALLOWED: Record<string, string[]> = {
  dialects: [],
  wire: ["node"],
  apis: ["wire", "node"],
  detect: ["dialects", join("wire", "json.js"), "types of wire", "types of apis"],
  telemetry: ["detect", "node", ...PEERS],
  health: ["detect"],
  watch: ["dialects", "wire", "apis", "detect", "telemetry", "health", "types of node", "@opentelemetry/api"],
  hosts: [...CORE, "node", ...PEERS],
  repair: [...CORE, "node", "@opentelemetry/api"],
  "index.ts": CORE,
  "register.ts": [...CORE, "node", ...PEERS],
};

const partOf = (path: string) => path.split(/[\\/]/)[0];

function importsOf(file: string): { target: string; part: string; typesOnly: boolean }[] {
  const source = readFileSync(join("src", file), "utf8");
  return [...source.matchAll(/^(?:import|export) (type )?(?:[^;]*? from )?"(.+)";|\bimport\("(.+)"\)/gm)].map(
    ([, type, named, path = named]) => ({
      target: join(dirname(file), path),
      part: path.startsWith(".") ? partOf(join(dirname(file), path)) : path.split(":")[0],
      typesOnly: type !== undefined,
    }),
  );
}

test("imports run one way", () => {
  const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  const imports = files
    .filter((file) => partOf(file) !== "cli")
    .flatMap((file) => importsOf(file).map((one) => ({ file, ...one })));
  const forbidden = imports.filter(({ file, target, part, typesOnly }) => {
    const allowed = [partOf(file), ...ALLOWED[partOf(file)]];
    return !allowed.includes(part) && !allowed.includes(target) && !(typesOnly && allowed.includes(`types of ${part}`));
  });
  expect(imports.length).toBeGreaterThan(200);
  expect(forbidden).toEqual([]);
});

test("watching never loads the writers, which only repair needs", () => {
  const loaded = new Set(["index.ts", "register.ts"]);
  for (const file of loaded) {
    for (const [, path] of readFileSync(join("src", file), "utf8").matchAll(
      /^(?:import|export) (?!type )[^;]*?"(\..+)\.js";/gm,
    ))
      loaded.add(join(dirname(file), `${path}.ts`));
  }
  expect(loaded).toContain(join("apis", "chat", "reader.ts"));
  expect([...loaded].filter((file) => /^repair|writ(?:er|ing)\.ts$/.test(file))).toEqual([]);
});

test("the version is the same everywhere", () => {
  expect(JSON.parse(readFileSync("package.json", "utf8")).version).toBe(VERSION);
  expect(readFileSync("helm/parsewatch/Chart.yaml", "utf8")).toMatch(new RegExp(`^appVersion: "?${VERSION}"?$`, "m"));
  expect(readFileSync("README.md", "utf8")).toContain(`parsewatch-${VERSION}.tgz`);
});
