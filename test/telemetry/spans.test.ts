import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { SpanStatusCode, trace } from "@opentelemetry/api";
import { HttpInstrumentation } from "@opentelemetry/instrumentation-http";
import { ParentBasedSampler, TraceIdRatioBasedSampler } from "@opentelemetry/sdk-trace-base";
import { expect, onTestFinished, test } from "vitest";
import { keepAnomalies, ParsewatchInstrumentation, parsewatch } from "../../src/index.js";
import { gateway, observer, post, send, serve, until } from "../support/gateway.js";
import { chunk, EOS, HEALTHY, MISROUTED, PATHS, REQUEST, sse, streamed } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";

const millis = ([seconds, nanos]: [number, number]) => seconds * 1e3 + nanos / 1e6;

test("a misroute is an error span under the request's, with a child for each transition", async () => {
  const inRequestSpan = (_req, res, next) =>
    trace.getTracer("test").startActiveSpan("request", (span) => {
      res.on("close", () => span.end());
      next();
    });
  const { play } = await gateway({ upstream: "vllm" }, (options) => [inRequestSpan, parsewatch(options)]);
  const { spans, named } = startSdk(); // after the middleware was made
  await play(streamed(MISROUTED), { ...REQUEST, model: "alias" });
  const [request] = await until(() => named("request").length > 0 && named("request"));
  const [root] = named("parsewatch.response");
  expect(root.parentSpanContext).toMatchObject(request.spanContext());
  expect(root.status.code).toBe(SpanStatusCode.ERROR);
  expect(root.attributes).toMatchObject({
    "parsewatch.outcome": "completed",
    "parsewatch.upstream": "vllm",
    "parsewatch.anomalies": ["misroute", "eos_leak"],
    "parsewatch.markers": [EOS],
    "gen_ai.request.model": "alias",
    "gen_ai.response.model": "m",
    "gen_ai.response.id": "c1",
    "gen_ai.response.finish_reasons": ["stop"],
    "error.type": "misroute",
  });
  const children = spans().filter((span) => span.parentSpanContext?.spanId === root.spanContext().spanId);
  expect(children.map(({ name, attributes }) => [name, ...Object.values(attributes)])).toEqual([
    ["parsewatch.reasoning", "start", "reasoning"],
    ["parsewatch.end", "reasoning", "end"],
  ]);
  expect(JSON.stringify(spans().map(({ attributes, status, events }) => [attributes, status, events]))).not.toContain(
    "walrus",
  );
});

test("the engine's fingerprint is on the span, and two watchers make one span", async () => {
  const { named } = startSdk();
  const { play } = await gateway({}, (options) => [parsewatch(options), parsewatch()]);
  await play(sse(chunk({ content: "Yes." }, { finish_reason: "stop" }, { system_fingerprint: "b9222-abc" })));
  expect(named("parsewatch.response").map(({ attributes }) => attributes["parsewatch.fingerprint"])).toEqual([
    "b9222-abc",
  ]);
});

test("a phase's span lasts from its transition to the next", async () => {
  const { named } = startSdk();
  const { report } = await (await gateway()).play(async (_req, res) => {
    res.write(chunk({ reasoning_content: "Hm." }));
    await sleep(30);
    res.end(chunk({ content: "Yes." }, { finish_reason: "stop" }));
  });
  const [[root], [reasoning]] = [named("parsewatch.response"), named("parsewatch.reasoning")];
  const [first, second] = report.transitions.map(({ elapsedMs }) => elapsedMs);
  expect(root.status.code).toBe(SpanStatusCode.UNSET);
  expect(millis(reasoning.startTime) - millis(root.startTime)).toBeCloseTo(first, 1);
  expect(millis(reasoning.duration)).toBeCloseTo(second - first, 1);
});

test.each([
  [1, 65],
  [8, 256],
  [128, 256],
])("%i choices that flap between phases make %i spans, and each has its end", async (choices, count) => {
  const { spans, named } = startSdk();
  const frames = Array.from({ length: choices * 70 }, (_, at) =>
    chunk({ [Math.floor(at / choices) % 2 ? "content" : "reasoning"]: "x." }, { index: at % choices }),
  );
  await (await gateway()).play(sse(...frames));
  expect([spans().length, named("parsewatch.end").length]).toEqual([count, choices]);
});

test.each([
  ["a ratio", new TraceIdRatioBasedSampler(0)],
  ["a parent-based", new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0) })],
])("keepAnomalies around %s sampler keeps only the anomalous reply, with its children", async (_name, sampler) => {
  const { spans } = startSdk({ sampler: keepAnomalies(sampler) });
  const { play } = await gateway();
  await play(streamed(HEALTHY));
  await play(streamed(MISROUTED));
  expect(spans().map(({ name }) => name)).toEqual(["parsewatch.reasoning", "parsewatch.end", "parsewatch.response"]);
});

test("the instrumentation joins the trace of instrumentation-http, and stops when disabled", async () => {
  const { options, reports } = observer();
  const instrumentations = [new HttpInstrumentation(), new ParsewatchInstrumentation({ ...options, enabled: false })];
  const { spans, named, points } = startSdk({ instrumentations });
  createRequire(import.meta.url)("node:http"); // instrumentation-http patches it when it is required
  const disable = () => instrumentations.map((one) => one.disable());
  onTestFinished(() => void disable());
  const url = (await serve((_req, res) => send(res, streamed(MISROUTED)))) + PATHS.chat;
  await post(url);
  const server = await until(() =>
    spans().find(({ attributes }) => "url.path" in attributes || "http.target" in attributes),
  );
  expect(named("parsewatch.response")[0].parentSpanContext.spanId).toBe(server.spanContext().spanId);
  expect(await points("parsewatch.responses")).toMatchObject([{ value: 1 }]);
  disable();
  await post(url);
  expect(reports).toHaveLength(1);
});
