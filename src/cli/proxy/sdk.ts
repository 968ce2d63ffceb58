// The OpenTelemetry SDK, set up from the standard variables. Left alone it would export to localhost.
import { DiagConsoleLogger, DiagLogLevel, diag, type Sampler } from "@opentelemetry/api";
import { NodeSDK, resources } from "@opentelemetry/sdk-node";
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
} from "@opentelemetry/sdk-trace-base";
import { keepAnomalies } from "../../telemetry/sampler.js";
import { warn } from "../terminal.js";

const { env } = process;

function isExported(signal: "TRACES" | "METRICS"): boolean {
  const exporters = env[`OTEL_${signal}_EXPORTER`]?.trim().toLowerCase();
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return false;
  if (exporters) return !exporters.split(/\s*,\s*/).includes("none");
  return Boolean(env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim() || env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`]?.trim());
}

function ratioFromEnv(): number {
  const ratio = Number(env.OTEL_TRACES_SAMPLER_ARG?.trim() || 1);
  if (ratio >= 0 && ratio <= 1) return ratio;
  warn("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1; using 1");
  return 1;
}

/**
 * A sampler given to the SDK overrides these variables, so the one to wrap is built here. As OpenTelemetry specifies,
 * the name's case does not matter, and a value that is not understood is logged and ignored.
 */
export function samplerFromEnv(): Sampler {
  const name = env.OTEL_TRACES_SAMPLER?.trim().toLowerCase() || "parentbased_always_on";
  const [, parentBased, root] = /^(parentbased_)?(always_on|always_off|traceidratio)$/.exec(name) ?? [];
  if (!root) {
    warn(`OTEL_TRACES_SAMPLER=${JSON.stringify(name)} is not supported; using parentbased_always_on`);
    return new ParentBasedSampler({ root: new AlwaysOnSampler() });
  }
  const fixed = root === "always_on" ? new AlwaysOnSampler() : new AlwaysOffSampler();
  const sampler = root === "traceidratio" ? new TraceIdRatioBasedSampler(ratioFromEnv()) : fixed;
  return parentBased ? new ParentBasedSampler({ root: sampler }) : sampler;
}

export function startSdk(): { exportsMetrics: boolean; shutdown(): Promise<void> } {
  const exportsMetrics = isExported("METRICS");
  if (!exportsMetrics) env.OTEL_METRICS_EXPORTER = "none";
  if (!isExported("TRACES")) env.OTEL_TRACES_EXPORTER = "none";
  env.OTEL_LOGS_EXPORTER = "none";
  // The SDK reads these names too, and knows them only in lower case.
  for (const name of ["OTEL_TRACES_SAMPLER", "OTEL_TRACES_EXPORTER", "OTEL_METRICS_EXPORTER"]) {
    if (env[name]) env[name] = env[name].toLowerCase();
  }
  if (!env.OTEL_LOG_LEVEL) diag.setLogger(new DiagConsoleLogger(), DiagLogLevel.ERROR);

  const sdk = new NodeSDK({
    sampler: keepAnomalies(samplerFromEnv()),
    resource: resources.defaultResource().merge(
      resources.resourceFromAttributes({
        "service.name": "parsewatch-proxy",
        "service.instance.id": crypto.randomUUID(),
      }),
    ),
    // The default detectors would export the command line, in which the upstream's URL may hold a key.
    resourceDetectors: env.OTEL_NODE_RESOURCE_DETECTORS ? undefined : [resources.envDetector],
  });
  sdk.start();
  return {
    exportsMetrics,
    shutdown: () => sdk.shutdown().catch((error) => warn(`telemetry was not flushed: ${error.message}`)),
  };
}
