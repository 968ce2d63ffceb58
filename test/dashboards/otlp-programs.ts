// Runs the manual's OTLP recipes as programs of their own.
import { readFileSync } from "node:fs";
import { start } from "../support/processes.js";

/** The first block of code under a heading. */
export const recipeOf = (page: string, heading: string) =>
  new RegExp(`## ${heading}\n.*?\`\`\`\\w+\n(.*?)\`\`\``, "s").exec(readFileSync(`docs/${page}.md`, "utf8"))[1];

export const ONE_OF_EACH = `
  const { metrics } = await import("@opentelemetry/api");
  const { METRICS } = await import("./src/telemetry/metrics.ts");
  const { sinkOfProvider } = await import("./src/telemetry/sinks.ts");
  for (const metric of METRICS) sinkOfProvider(metrics.getMeterProvider()).add({ metric, labels: {}, value: 1 });
  await sdk.shutdown();`;

export const startProgram = (source: string, endpoint: string, env: Record<string, string>) =>
  start(process.execPath, ["--import=tsx", "--input-type=module", "--eval", source], {
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_LOGS_EXPORTER: "none", ...env },
  });
