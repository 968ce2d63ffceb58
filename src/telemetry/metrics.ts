// Every metric, declared once for both prom-client and OpenTelemetry.

export interface Metric {
  name: string;
  /** OpenTelemetry's Prometheus exporter turns this into `name`. */
  otelName: string;
  help: string;
  unit: string;
  labels: readonly string[];
  buckets?: number[];
  exemplars?: true;
  /** A point sets the value. Otherwise it adds to it. */
  isGauge?: true;
}

const CONDITIONS = ["model", "upstream", "api", "stream", "tools", "thinking"];

export const RESPONSES: Metric = {
  name: "parsewatch_responses_total",
  otelName: "parsewatch.responses",
  help: "Watched choices, by how they ended.",
  unit: "{response}",
  labels: [...CONDITIONS, "outcome"],
};

export const ANOMALIES: Metric = {
  name: "parsewatch_anomalies_total",
  otelName: "parsewatch.anomalies",
  help: "Choices that show a kind of parser fault.",
  unit: "{response}",
  labels: [...CONDITIONS, "kind"],
  exemplars: true,
};

/** A call that the engine drops in silence leaves a clean reply, so only this share can show it. */
export const TOOL_TURNS: Metric = {
  name: "parsewatch_tool_turns_total",
  otelName: "parsewatch.tool_turns",
  help: "Completed choices whose request offered tools, by whether they hold a call.",
  unit: "{response}",
  labels: ["model", "upstream", "called"],
};

export const TRANSITIONS: Metric = {
  name: "parsewatch_transitions_total",
  otelName: "parsewatch.transitions",
  help: "Changes between the start, reasoning, content, tool calls and the end.",
  unit: "{transition}",
  labels: ["model", "upstream", "thinking", "from", "to"],
};

export const PHASE_DURATION: Metric = {
  name: "parsewatch_phase_duration_seconds",
  otelName: "parsewatch.phase.duration.seconds",
  help: "Time that a streamed choice spent in a phase. The start phase is the time to the first token.",
  unit: "s",
  labels: ["model", "upstream", "phase"],
  buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600],
  exemplars: true,
};

export const REPAIRS: Metric = {
  name: "parsewatch_repairs_total",
  otelName: "parsewatch.repairs",
  help: "Choices in which a kind of fault was mended.",
  unit: "{response}",
  labels: ["model", "upstream", "kind"],
};

export const REFUSALS: Metric = {
  name: "parsewatch_repair_refusals_total",
  otelName: "parsewatch.repair_refusals",
  help: "Choices in which a kind of fault was left unmended, by the reason.",
  unit: "{response}",
  labels: ["model", "upstream", "kind", "reason"],
};

export const RETRIES: Metric = {
  name: "parsewatch_retries_total",
  otelName: "parsewatch.retries",
  help: "Retries of a faulty reply, by the kind that caused each and how it turned out.",
  unit: "{retry}",
  labels: ["model", "upstream", "kind", "result"],
};

export type RetryResult = "recovered" | "failed" | "skipped";

export const REQUESTS: Metric = {
  name: "parsewatch_requests_total",
  otelName: "parsewatch.requests",
  help: "Watched requests, by what the client got after repair and retry: clean, saved or harmed.",
  unit: "{request}",
  labels: ["model", "result"],
};

export const BUILD_RESPONSES: Metric = {
  name: "parsewatch_build_responses_total",
  otelName: "parsewatch.build_responses",
  help: "Replies that name their engine's build, by whether they were harmed before repair.",
  unit: "{response}",
  labels: ["model", "upstream", "fingerprint", "harmed"],
};

export const UPSTREAM_OUT: Metric = {
  name: "parsewatch_upstream_out",
  otelName: "parsewatch.upstream_out",
  help: "1 while health advises against an upstream for a model, and 0 once it is back.",
  unit: "{upstream}",
  labels: ["model", "upstream"],
  isGauge: true,
};

export const INTERNAL_ERRORS: Metric = {
  name: "parsewatch_internal_errors_total",
  otelName: "parsewatch.internal_errors",
  help: "Times that the watcher failed, gave up or folded a label. The traffic is never affected.",
  unit: "{error}",
  labels: ["reason"],
};

export const METRICS = [
  RESPONSES,
  ANOMALIES,
  TOOL_TURNS,
  TRANSITIONS,
  PHASE_DURATION,
  REPAIRS,
  REFUSALS,
  RETRIES,
  REQUESTS,
  BUILD_RESPONSES,
  UPSTREAM_OUT,
  INTERNAL_ERRORS,
];

export const REASONS = [
  "watcher",
  "callback",
  "telemetry",
  "limit",
  "memory",
  "capture",
  "repair",
  "metrics_server",
  "label_overflow",
] as const;

export type Reason = (typeof REASONS)[number];

export interface Point {
  metric: Metric;
  labels: Record<string, string>;
  value: number;
  /** Kept by `keyOf`. */
  key?: string;
}

/** Tells a point's series from the others of its metric. Each budget and sink asks, so it is worked out once. */
export function keyOf(point: Point): string {
  point.key ??= Object.values(point.labels).join("\n");
  return point.key;
}

export interface Exemplar {
  trace_id: string;
  span_id: string;
}
