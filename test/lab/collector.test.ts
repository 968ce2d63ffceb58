// The recipes of docs/attach.md and docs/otlp.md, as they are printed, on a real Collector and a real Prometheus.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { startCollector } from "../../lab/collector/start.js";
import { METRICS } from "../../src/telemetry/metrics.js";
import { Chain, repeatUntil } from "../chain/servers.js";
import { ONE_OF_EACH, recipeOf, startProgram } from "../dashboards/otlp-programs.js";
import { freePort, post, scratch, until } from "../support/gateway.js";
import { jsonLines } from "../support/processes.js";
import { bodyOf, HEALTHY, PATHS, REQUEST, streamed } from "../support/replies.js";

const BODIES = { healthy: bodyOf(streamed(HEALTHY)), misrouted: bodyOf(streamed({ reasoning: "It is green." })) };

/** HttpInstrumentation gives each trace a span that is not ours. */
const SERVER = `

  const { HttpInstrumentation } = await import("@opentelemetry/instrumentation-http");
  new HttpInstrumentation();
  const { createServer } = (await import("node:module")).createRequire(import.meta.url)("http");
  const bodies = ${JSON.stringify(BODIES)};
  const server = createServer((req, res) => {
    req.resume().on("end", () => res.setHeader("content-type", "text/event-stream").end(bodies[req.headers.reply]));
  }).listen(0, "127.0.0.1", () => console.log(server.address().port));`;

async function collector(config: Parameters<typeof startCollector>[1]): Promise<string> {
  const { url, stop } = await startCollector(await freePort(), config);
  onTestFinished(stop);
  return url;
}

async function metricsCollector() {
  const endpoint = `127.0.0.1:${await freePort()}`;
  const metrics = { receivers: ["otlp"], exporters: ["prometheus"] };
  const otlp = await collector({ exporters: { prometheus: { endpoint } }, pipelines: { metrics } });
  return { otlp, scraped: `http://${endpoint}` };
}

async function gateway(otlp: string, env: Record<string, string>) {
  const { output, child } = startProgram(recipeOf("attach", "OTLP") + SERVER, otlp, env);
  const port = await until(() => {
    if (child.exitCode !== null) throw new Error(output.stderr);
    return output.stdout.trim();
  });
  return (reply: keyof typeof BODIES) => post(`http://127.0.0.1:${port}${PATHS.chat}`, REQUEST, { reply });
}

test("every metric keeps the name that the rules read, with the views or without", async () => {
  const { otlp, scraped } = await metricsCollector();
  const views = recipeOf("otlp", "Metric names");
  for (const [job, program] of Object.entries({ views, plain: views.replace("views:", "unused:") })) {
    const env = { OTEL_SERVICE_NAME: job, OTEL_NODE_RESOURCE_DETECTORS: "env", OTEL_TRACES_EXPORTER: "none" };
    expect(await startProgram(program + ONE_OF_EACH, otlp, env).done).toMatchObject({ status: 0, stderr: "" });
    const page = await (await fetch(`${scraped}/metrics`)).text();
    const names = page.match(new RegExp(`^parsewatch\\w+?(?=(_bucket|_sum|_count)?\\{.*job="${job}")`, "gm"));
    expect(new Set(names)).toEqual(new Set(METRICS.map(({ name }) => name)));
  }
});

test("misroutes on two replicas page under the gateway's own job, and healthy traffic does not", async () => {
  const { otlp, scraped } = await metricsCollector();
  const env = {
    OTEL_RESOURCE_ATTRIBUTES: "service.namespace=shop",
    OTEL_METRIC_EXPORT_INTERVAL: "500",
    OTEL_METRIC_EXPORT_TIMEOUT: "500",
    OTEL_TRACES_EXPORTER: "none",
  };
  const replicas = await Promise.all([gateway(otlp, env), gateway(otlp, env)]);
  const chain = new Chain();
  onTestFinished(() => chain.stop());
  await chain.start([scraped]);
  const send = (...replies: (keyof typeof BODIES)[]) =>
    Promise.all(replicas.flatMap((ask) => replies.map((reply) => ask(reply))));

  const scrapes = 'min(count_over_time(parsewatch_responses_total{job="shop/gateway"}[1m])) >= 8';
  const scrapedEnough = async () => (await chain.query(scrapes)).length > 0;
  await repeatUntil(() => send("healthy", "healthy"), scrapedEnough);
  expect(await chain.query("count by (instance) (parsewatch_responses_total)")).toHaveLength(2);
  expect(chain.notifications).toEqual([]);

  const paged = () => chain.notifications.length > 0;
  await repeatUntil(() => send("healthy", "healthy", "misrouted"), paged);
  expect(chain.notifications[0].alerts[0]).toMatchObject({
    status: "firing",
    labels: { alertname: "ParsewatchMisrouteRateHigh", job: "shop/gateway", model: "m" },
  });
});

test("tail sampling keeps every faulty trace whole, and few of the others", async () => {
  const { processors } = parse(recipeOf("otlp", "Tail sampling"));
  processors.tail_sampling.decision_wait = "3s";
  const path = join(scratch(), "traces.jsonl");
  const traces = { receivers: ["otlp"], processors: ["tail_sampling"], exporters: ["file"] };
  const otlp = await collector({ processors, exporters: { file: { path } }, pipelines: { traces } });
  const ask = await gateway(otlp, { OTEL_METRICS_EXPORTER: "none", OTEL_BSP_SCHEDULE_DELAY: "100" });

  // The faulty ones come last, so the others have been decided once these are in.
  for (let count = 0; count < 100; count++) await ask("healthy");
  for (let count = 0; count < 5; count++) await ask("misrouted");

  const kept = () =>
    jsonLines(existsSync(path) ? readFileSync(path, "utf8").replace(/[^\n]*$/, "") : "")
      .flatMap(({ resourceSpans }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans))
      .flatMap(({ spans }) => spans);
  const faulty = () => kept().filter(({ name, status }) => name === "parsewatch.response" && status.code === 2);
  await until(() => faulty().length === 5);
  for (const { traceId } of faulty()) {
    const names = kept().flatMap((span) => (span.traceId === traceId ? span.name : []));
    expect(names).toEqual(expect.arrayContaining(["POST", "parsewatch.response", "parsewatch.reasoning"]));
  }
  expect(new Set(kept().map(({ traceId }) => traceId)).size).toBeLessThan(15);
});
