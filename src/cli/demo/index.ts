import { createServer, type Server } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { AlwaysOnSampler, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import express from "express";
import { metricsHandler } from "../../hosts/metrics-handler.js";
import { parsewatch } from "../../hosts/watcher.js";
import { createRepairer } from "../../repair/index.js";
import { command } from "../command.js";
import { UsageError } from "../errors.js";
import { HOST_FLAG, listen, stopNow, stopSignal } from "../serving.js";
import { print } from "../terminal.js";
import { integer } from "../values.js";
import { REPLICA_FAULT, replayingEngine } from "./engine.js";
import { answered, rates, timelines } from "./readback.js";
import { outAndBack, startReplicas } from "./replicas.js";
import { askAll, gateway, post } from "./traffic.js";

const ROUNDS = 10;
const FAULT_EVERY = 5;
const SERVE_PAUSE_MS = 500;
/** With --serve, a replica is broken and sound by turns, each for long enough that its alert fires and ends. */
const REPLICA_FLIP_MS = 15 * 60_000;

const SPEC = {
  name: "demo",
  usage: "[--serve]",
  about:
    "Runs a simulated engine, an Express gateway with the middleware and the OpenTelemetry SDK, and a client.\nIt shows real engines' faults, what retry saves, and a bad replica that goes out and comes back.",
  flags: {
    serve: { help: "Keep the traffic and /metrics running" },
    ...HOST_FLAG,
    port: { value: "N", help: "The port for /metrics, with --serve (9464)" },
  },
  example: "parsewatch demo --serve",
} as const;

function startSdk(): InMemorySpanExporter {
  const exporter = new InMemorySpanExporter();
  delete process.env.OTEL_SDK_DISABLED; // the demo reads its own spans back, and exports nothing
  const spanProcessors = [new SimpleSpanProcessor(exporter)];
  new NodeSDK({
    autoDetectResources: false,
    sampler: new AlwaysOnSampler(),
    spanProcessors,
    metricReaders: [],
    logRecordProcessors: [],
  }).start();
  return exporter;
}

export const run = command(SPEC, async ({ serve, host, port }) => {
  if (!serve && (host || port)) throw new UsageError("--host and --port need --serve");
  const metricsPort = serve ? (integer(port, "port", 0, 65535) ?? 9464) : 0;
  const spans = startSdk();
  const metrics = createServer(express().get("/metrics", metricsHandler()));
  const servers = [metrics];
  function start(server: Server): Promise<string> {
    servers.push(server);
    return listen(server, 0);
  }
  try {
    const metricsUrl = `${await listen(metrics, metricsPort, host)}/metrics`;
    const engineUrl = await start(replayingEngine((count) => count % FAULT_EVERY === 0));
    const url = await start(gateway((req) => post(engineUrl, req.body), parsewatch({ upstream: "simulated" })));

    await print(
      "The engine is simulated: it replays what real engines sent for a scripted model.",
      "Every fifth reply of each model shows a fault.",
      "",
    );
    const watching = await askAll(url, ROUNDS);
    await print(
      ...timelines(spans.getFinishedSpans()),
      "Rates, from /metrics:",
      ...rates(await (await fetch(metricsUrl)).text()),
    );

    const retrying = createRepairer({ upstream: "simulated-retried", retry: { times: 2 } }).fetch();
    const retried = await askAll(await start(gateway((req) => post(engineUrl, req.body, retrying))), ROUNDS);
    await print(
      "",
      "The same engine again, behind createRepairer({ retry: { times: 2 } }).fetch():",
      ...answered("gateway", { "watching only": watching, "with retry": retried }),
    );

    const replicas = await startReplicas(start);
    await print("", `${REPLICA_FAULT.title}. The balancer asks createHealth():`);
    await print(...answered("stage", await outAndBack(replicas)));
    if (!serve) return 0;

    let running = true;
    void stopSignal().then(() => {
      running = false;
    });
    await print("", `Traffic continues. Metrics are at ${metricsUrl}; stop with Ctrl-C.`);
    while (running) {
      replicas.isBroken = Math.floor(performance.now() / REPLICA_FLIP_MS) % 2 === 0;
      await Promise.all([askAll(url, 1), replicas.ask(3), sleep(SERVE_PAUSE_MS)]);
      spans.reset();
    }
    return 0;
  } finally {
    for (const server of servers) stopNow(server);
  }
});
