import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { createWatcher, metricsHandler } from "../../src/index.js";
import { gateway, observer, serve, sumOf } from "../support/gateway.js";
import { EOS, HEALTHY, MISROUTED, REQUEST, streamed, TOOLS, wireOf } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";

function misroute(watcher: ReturnType<typeof createWatcher>, model: string): void {
  watcher.wrapParser({ push: () => ({}), end: () => ({ reasoning: "Yes." }) }, { model }).end("stop");
}

test("a choice counts once as a response, and once for each kind", async () => {
  const { play, registry } = await gateway();
  await play(streamed({ reasoning: `Yes.${EOS}${EOS}` }), { ...REQUEST, tools: TOOLS, reasoning_effort: "high" });
  const page = await (await fetch(await serve(metricsHandler({ registry })))).text();
  const labels = 'model="m",upstream="default",api="chat",stream="true",tools="true",thinking="on"';
  expect(page.match(/^parsewatch_(?:responses|anomalies|transitions).*/gm)).toEqual([
    `parsewatch_responses_total{${labels},outcome="completed"} 1`,
    `parsewatch_anomalies_total{${labels},kind="misroute"} 1`,
    `parsewatch_anomalies_total{${labels},kind="eos_leak"} 1`,
    `parsewatch_anomalies_total{${labels},kind="tool_markup_in_reasoning"} 0`,
    'parsewatch_transitions_total{model="m",upstream="default",thinking="on",from="start",to="reasoning"} 1',
    'parsewatch_transitions_total{model="m",upstream="default",thinking="on",from="reasoning",to="end"} 1',
  ]);
});

test("only a streamed reply's phases are timed", async () => {
  const { play, total } = await gateway();
  await play(wireOf("chat", HEALTHY));
  expect(await total("phase_duration_seconds_count")).toBeUndefined();
  await play(streamed(HEALTHY));
  for (const phase of ["start", "reasoning", "content"])
    expect(await total("phase_duration_seconds_count", { phase })).toBe(1);
});

test("a completed turn with tools counts by whether it holds a call", async () => {
  const { play, total } = await gateway();
  const withTools = { ...REQUEST, tools: TOOLS };
  const call = { name: "get_time", arguments: "{}" };
  await play(streamed(HEALTHY));
  await play(streamed({ ...HEALTHY, finish: "length" }), withTools);
  expect(await total("tool_turns_total")).toBeUndefined();
  await play(streamed(HEALTHY), withTools);
  await play(streamed({ calls: [call, call] }), withTools);
  await play(wireOf("messages", { calls: [call] }), withTools);
  const turns = (called: string) => total("tool_turns_total", { called });
  expect([await turns("true"), await turns("false")]).toEqual([2, 1]);
});

test.each([
  ["both", 1, 1],
  ["prometheus", 1, 0],
  ["otel", undefined, 1],
])("metrics: %s", async (metrics, inRegistry, inMeter) => {
  const { play, total } = await gateway({ metrics });
  const { points } = startSdk();
  await play(streamed(MISROUTED));
  expect([await total("responses_total"), (await points("parsewatch.responses")).length]).toEqual([
    inRegistry,
    inMeter,
  ]);
});

test("models past maxModels are counted as other, and reported by name", async () => {
  const { options, reports, total, errors } = observer();
  const watcher = createWatcher({ ...options, maxModels: 2 });
  for (const model of ["a", "b", "c", "a", "d"]) misroute(watcher, model);
  expect(await Promise.all(["a", "b", "other"].map((model) => total("responses_total", { model })))).toEqual([2, 1, 2]);
  expect([reports[4].model, await errors("label_overflow")]).toEqual(["d", 2]);
});

test("labels are folded before the SDK would strip them, and no count is lost", async () => {
  const { points } = startSdk();
  const { options, total } = observer();
  let count = 0;
  const watcher = createWatcher({ ...options, upstream: () => `pod-${count}` });
  for (; count < 2500; count++) misroute(watcher, "m");
  for (const name of ["responses", "anomalies", "transitions", "phase.duration.seconds"]) {
    const series = await points(`parsewatch.${name}`);
    expect(series.length).toBeLessThan(2000);
    expect(series.filter(({ attributes }) => !attributes.model)).toEqual([]);
  }
  expect([await total("responses_total"), await total("anomalies_total", { kind: "misroute" })]).toEqual([2500, 2500]);
});

test("once labels are being folded, a known model's faults still count under its name", async () => {
  const { options, total } = observer();
  let upstream = "";
  const watcher = createWatcher({ ...options, upstream: () => upstream });
  const reply = (parsed: object) =>
    watcher.wrapParser({ push: () => ({}), end: () => parsed }, { model: "m" }).end("stop");
  for (const parsed of [{ content: "Yes." }, { reasoning: "<think>Caf\ufffd" }]) {
    for (let count = 0; count < 600; count++) {
      upstream = `pod-${count}`;
      reply(parsed);
    }
  }
  expect(await total("anomalies_total", { upstream: "pod-0" })).toBe(3);
  expect(await total("anomalies_total", { upstream: "pod-300", kind: "misroute" })).toBe(1);
});

test("an OpenMetrics registry gets exemplars, and its zeros stay zeros", async () => {
  const { named } = startSdk();
  const registry = new Registry();
  registry.setContentType(Registry.OPENMETRICS_CONTENT_TYPE);
  const { play } = await gateway({ registry });
  await play(streamed(MISROUTED));
  await play(streamed(HEALTHY));
  const page = await registry.metrics();
  expect(page).toContain(`kind="misroute"} 1 # {trace_id="${named("parsewatch.response")[0].spanContext().traceId}"`);
  expect(sumOf(page, "parsewatch_anomalies_total", { kind: "tool_markup_in_reasoning" })).toBe(0);
});

test("a series that starts at 0 is there again after a reset, and in each export of deltas", async () => {
  const exporter = new InMemoryMetricExporter(AggregationTemporality.DELTA);
  const meterProvider = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
  onTestFinished(() => meterProvider.shutdown());
  const { options, registry, total } = observer();
  const watcher = createWatcher({ ...options, meterProvider });
  for (let round = 0; round < 2; round++) {
    registry.resetMetrics();
    exporter.reset();
    for (let reply = 0; reply < 2; reply++) misroute(watcher, "m");
    await meterProvider.forceFlush();
    const { metrics } = exporter.getMetrics()[0].scopeMetrics[0];
    const { dataPoints } = metrics.find(({ descriptor }) => descriptor.name === "parsewatch.anomalies");
    expect(dataPoints.map(({ value }) => value)).toEqual([2, 0, 0]);
    expect(await total("anomalies_total", { kind: "eos_leak" })).toBe(0);
  }
});
