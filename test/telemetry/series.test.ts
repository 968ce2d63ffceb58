import { expect, test } from "vitest";
import { KINDS } from "../../src/detect/kinds.js";
import { pointsOf } from "../../src/telemetry/points.js";
import { SeriesBudget } from "../../src/telemetry/series.js";

const OUTCOMES = ["completed", "truncated", "filtered", "interrupted", "unreadable"];
const REFUSALS = ["quoted", "mused", "echoed", "malformed", "not_allowed", "schema", "incomplete", "too_late"];
const transitions = [
  { from: "start", to: "reasoning", elapsedMs: 1 },
  { from: "reasoning", to: "content", elapsedMs: 2 },
  { from: "content", to: "end", elapsedMs: 3 },
];

/** The `index`th of all the conditions that so many APIs have. */
const conditions = (index: number, apis: number) => ({
  api: `api-${Math.floor(index / 12) % apis}`,
  stream: index % 2 === 0,
  tools: index % 4 < 2,
  thinking: ["on", "off", "default"][index % 3],
});

function counter() {
  const budget = new SeriesBudget();
  const series = new Map<string, Map<string, { labels: Record<string, string>; value: number }>>();
  return {
    count(model: string, report: object, refused = []) {
      const whole = { upstream: "u", outcome: "completed", anomalies: [], transitions, ...report };
      for (const { metric, labels, value } of budget.place(pointsOf(whole, { mended: [], refused }, model))) {
        const known = series.get(metric.otelName) ?? new Map();
        const key = JSON.stringify(labels);
        series.set(metric.otelName, known.set(key, { labels, value: value + (known.get(key)?.value ?? 0) }));
      }
    },
    all: (name: string) => [...(series.get(`parsewatch.${name}`)?.values() ?? [])],
    largest: () => Math.max(...[...series.values()].map(({ size }) => size)),
  };
}

test.each([5, 8])("466 label sets keep their names with %d APIs, and can still show 300 other faults", (apis) => {
  const { count, all } = counter();
  for (let set = 0; set < 1000; set++) count(`model-${set}`, conditions(set, apis));
  const anomalies = [{ kind: "engine_error" }];
  for (let set = 0; set < 300; set++) count(`model-${set}`, { ...conditions(set, apis), anomalies });
  const named = (name: string) => all(name).filter(({ labels }) => labels.model !== "other");
  expect(named("responses")).toHaveLength(466);
  expect(named("anomalies").filter(({ value }) => value > 0)).toHaveLength(300);
});

test.each([
  [5, KINDS.length],
  [8, 30],
])("every combination of %d APIs and %d kinds stays under the SDK's limit, and no count is lost", (apis, count) => {
  const kinds = Array.from({ length: count }, (_, index) => KINDS[index] ?? `kind-${index}`);
  const anomalies = kinds.map((kind) => ({ kind }));
  const budget = counter();
  const replies = 12 * apis * 40;
  for (let reply = 0; reply < replies; reply++) {
    const refused = kinds.map((kind) => ({ kind, reason: REFUSALS[reply % REFUSALS.length] }));
    const outcome = OUTCOMES[Math.floor(reply / (12 * apis)) % OUTCOMES.length];
    budget.count(`model-${reply}`, { ...conditions(reply, apis), outcome, anomalies }, refused);
  }
  const sum = (name: string, holds: (labels: Record<string, string>) => boolean) =>
    budget.all(name).reduce((total, { labels, value }) => total + (holds(labels) ? value : 0), 0);
  expect(budget.largest()).toBeLessThan(2000);
  expect(sum("responses", ({ tools }) => tools === "true")).toBe(replies / 2);
  for (const kind of kinds) {
    expect(sum("anomalies", (labels) => labels.kind === kind && labels.tools === "true")).toBe(replies / 2);
    expect(sum("repair_refusals", (labels) => labels.kind === kind)).toBe(replies);
  }
});
