import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { lacks } from "../support/programs.js";
import { counter, equals, expectRules, SOURCE } from "./promtool.js";

const [, query] = /## Halting a canary.*?```promql\n(.*?)```/s.exec(readFileSync("docs/alerts.md", "utf8"));

/** A series that would stay at 0 is left out: the query must not need it. */
function build(fingerprint: string, perMinute: number, rate: number) {
  const labels = { ...SOURCE, model: "qwen3", fingerprint };
  return Object.entries({ false: 1 - rate, true: rate })
    .filter(([, share]) => share > 0)
    .map(([harmed, share]) =>
      counter("parsewatch_build_responses_total", { ...labels, harmed }, (minute) => perMinute * share * minute),
    );
}

const stable = (rate: number) => build("vllm-0.26.0-1a2b", 600, rate);
const canary = (perMinute: number, rate: number) => build("vllm-0.35.0-3c4d", perMinute, rate);

describe.skipIf(lacks("promtool"))("the documented canary query", () => {
  test.each([
    ["halts a canary that harms one reply in ten", [stable(0), canary(30, 0.1)], 1],
    ["halts a broken canary that gets one request a minute", [stable(0.01), canary(1, 1)], 1],
    ["halts a broken build that has replaced the old one", [canary(600, 0.5)], 1],
    ["passes a sound canary", [stable(0), canary(30, 0)], 0],
    ["passes a canary that is as bad as the stable build", [stable(0.2), canary(30, 0.2)], 0],
    ["passes a canary that fixes a fault", [stable(0.5), canary(30, 0)], 0],
    ["passes two harmed replies in ten", [stable(0), canary(1, 0.2)], 0],
  ])("%s", (_, builds, halts) =>
    expectRules({ groups: [] }, builds.flat(), [equals(`(${query}) > bool 0.02`, 20, halts)]),
  );

  test("has no result while the canary has no replies", () =>
    expectRules({ groups: [] }, [...stable(0), ...canary(0, 0)], [equals(`absent(${query})`, 20, 1)]));
});
