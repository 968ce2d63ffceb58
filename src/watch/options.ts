import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { MeterProvider, TracerProvider } from "@opentelemetry/api";
import type { Api } from "../apis/index.js";
import type { Kind } from "../detect/kinds.js";
import type { Report } from "../detect/report.js";
import type { Dialect } from "../dialects/dialect.js";
import type { Health } from "../health/health.js";
import type { CaptureOptions } from "../telemetry/capture.js";
import type { AnyRegistry } from "../telemetry/sinks.js";

/** A POST that may be watched. `headers` are the request's. A wrapped fetch has no `req` or `res`. */
export interface Route {
  url: string;
  headers: IncomingHttpHeaders;
  req?: IncomingMessage;
  res?: ServerResponse;
  /** Under a wrapped fetch, for `upstream` and `attributes`: the reply, whose body is not to be read. */
  response?: Response;
}

/** As headers come: a list is joined with commas, and an absent value is dropped. */
type AttributeValue = string | number | boolean | readonly string[] | null | undefined;

export interface ParsewatchOptions {
  /** Where the counters go. By default, prom-client's global registry. */
  registry?: AnyRegistry;
  /** By default OpenTelemetry's global, even if it is registered later. */
  tracerProvider?: TracerProvider;
  /** By default OpenTelemetry's global, even if it is registered later. */
  meterProvider?: MeterProvider;
  /** The names in Prometheus are the same either way, so send one Prometheus only one of them. */
  metrics?: "both" | "prometheus" | "otel";
  /** The `upstream` label, or a function that is asked for it when the reply ends. */
  upstream?: string | ((route: Route) => string | undefined);
  /** Whose request it was. They go on the span, the report and the capture line, and never on a metric. */
  attributes?: (route: Route) => Record<string, AttributeValue> | undefined;
  /** Whose name for the model the `model` label takes. By default the reply's. */
  modelFrom?: "response" | "request";
  /** From `createHealth()`. It is told of every reply. */
  health?: Health;
  /** Which API a POST speaks, or undefined to skip it. By default the path tells. */
  match?: (route: Route) => Api | undefined;
  /** Distinct `model` labels; later ones become `other`. 50 by default. */
  maxModels?: number;
  /** More families' markers. */
  dialects?: readonly Dialect[];
  /** Kinds not to report: for all models, or by model name, in which `*` stands for anything. */
  ignore?: readonly Kind[] | Readonly<Record<string, readonly Kind[]>>;
  /** Called once a choice. */
  onReport?: (report: Report) => unknown;
  /** Keeps anomalous exchanges, with users' text, in a file. */
  capture?: CaptureOptions;
}
