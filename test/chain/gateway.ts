// A gateway process with a simulated engine inside. Its argument chooses how it exports: `prometheus` or `otel`.
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { PrometheusExporter } from "@opentelemetry/exporter-prometheus";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import express from "express";
import { metricsHandler, type ParsewatchOptions, parsewatch } from "../../src/index.js";
import { repair } from "../../src/repair/index.js";
import { SCRIPTS, type Script, type ScriptName } from "./replies.js";

const app = express();
app.use(express.json());

const options: ParsewatchOptions = { upstream: "engine" };
if (process.argv[2] === "otel") {
  const exporter = new PrometheusExporter({ preventServerStart: true });
  options.metrics = "otel";
  options.meterProvider = new MeterProvider({ readers: [exporter] });
  app.get("/metrics", (req, res) => exporter.getMetricsRequestHandler(req, res));
} else {
  app.get("/metrics", metricsHandler());
}
app.use("/watched", parsewatch(options));
app.use("/mended", repair(options));

app.post("/:route/chat/completions", async (req, res) => {
  const { model, stream, message }: Script = SCRIPTS[req.body.messages[0].content as ScriptName];
  if (!message) return void res.type("json").send("<html>Please sign in</html>");
  const head = { model, system_fingerprint: "v1" };
  if (!stream) return void res.json({ ...head, choices: [{ index: 0, message, finish_reason: "stop" }] });
  const send = (choice: object) =>
    res.write(`data: ${JSON.stringify({ ...head, choices: [{ index: 0, ...choice }] })}\n\n`);
  res.type("text/event-stream");
  for (const [field, text] of Object.entries(message)) {
    send({ delta: { [field]: text } });
    await sleep(20);
  }
  send({ delta: {}, finish_reason: "stop" });
  res.end("data: [DONE]\n\n");
});

const server = app.listen(0, "127.0.0.1", () => {
  console.error(`Listening on 127.0.0.1:${(server.address() as AddressInfo).port}`);
});
