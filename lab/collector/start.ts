// A real OpenTelemetry Collector, which its own builder compiles from the Go modules in builder.yaml.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mustRun, startServer } from "../background.js";
import { digest, installOnce } from "../install.js";

const MANIFEST = join(import.meta.dirname, "builder.yaml");
const BUILDER = "go.opentelemetry.io/collector/cmd/builder@v0.165.0";

interface CollectorConfig {
  processors?: object;
  exporters: object;
  pipelines: object;
}

/** The pipelines may use the receiver `otlp`, which takes OTLP over HTTP on `port`. */
export async function startCollector(port: number, { pipelines, ...parts }: CollectorConfig) {
  const installed = await installOnce(`engines/collector-${digest(readFileSync(MANIFEST, "utf8"))}`, async (draft) => {
    console.error("lab: building the OpenTelemetry Collector, which takes some minutes");
    copyFileSync(MANIFEST, join(draft, "builder.yaml"));
    await mustRun("go", "-C", draft, "run", BUILDER, "--config", "builder.yaml");
  });
  const url = `http://127.0.0.1:${port}`;
  const receivers = { otlp: { protocols: { http: { endpoint: `127.0.0.1:${port}` } } } };
  // Its own metrics would take a fixed port.
  const service = { pipelines, telemetry: { metrics: { level: "none" } } };
  const server = await startServer(url, (folder) => {
    const file = join(folder, "config.yaml");
    writeFileSync(file, JSON.stringify({ receivers, ...parts, service }));
    return { command: [join(installed, "otelcol"), "--config", file] };
  });
  return { url, ...server };
}
