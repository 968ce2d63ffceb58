import type { Values } from "../command.js";
import { DETECTION_FLAGS } from "../detection.js";
import { HOST_FLAG } from "../serving.js";

export const SPEC = {
  name: "proxy",
  usage: "--upstream URL [OPTIONS]",
  about: `Forwards everything to one upstream, and watches the replies. /metrics and /healthz are on the metrics port.
Spans and metrics go out over OTLP if the standard OTEL_* variables say where.`,
  flags: {
    upstream: { value: "URL", help: "The engine or gateway; a path in it goes before each request's own" },
    ...HOST_FLAG,
    port: { value: "N", help: "The port for traffic (8080)" },
    "metrics-port": { value: "N", help: "The port for /metrics and /healthz (9464)" },
    "drain-seconds": { value: "N", help: "How long open streams may finish after SIGTERM (300)" },
    "upstream-label": { value: "NAME", help: "The upstream label (default)" },
    "upstream-header": {
      value: "REPLY_HEADER",
      help: "Take the upstream label from this header, where a reply has it",
    },
    "model-from": { value: "WHERE", help: "Take the model label from the request or the response (response)" },
    attribute: {
      value: "NAME=REQUEST_HEADER",
      multiple: true,
      help: "Put this header's value on spans and capture lines; repeatable",
    },
    metrics: { value: "WHERE", help: "prometheus, otel or both (both if metrics are exported, else prometheus)" },
    openmetrics: { help: "Serve /metrics as OpenMetrics, with exemplars" },
    "max-models": { value: "N", help: "Distinct model labels (50)" },
    match: { value: "PATH=API", multiple: true, help: "Also watch a path with this ending; repeatable" },
    ...DETECTION_FLAGS,
    capture: { value: "FILE", help: "Keep anomalous exchanges, with users' text, in this file" },
    "capture-max-bytes": { value: "N", help: "The most that capture takes on disk (268435456)" },
    repair: { help: "Mend the replies of every API but Gemini" },
    "repair-kind": { value: "KIND", multiple: true, help: "Mend this kind, in place of the default five; repeatable" },
    "repair-model": {
      value: "MODEL",
      multiple: true,
      help: "Mend and retry only this model's replies; repeatable, and * stands for anything",
    },
    "repair-tool": {
      value: "NAME",
      multiple: true,
      help: "Turn markup into calls to this tool only; repeatable, and * stands for anything",
    },
    retry: { value: "N", help: "Ask again, at most this many times, after a faulty reply" },
    "retry-kind": { value: "KIND", multiple: true, help: "Retry this kind, in place of the default ones; repeatable" },
    "retry-hold-ms": { value: "N", help: "How long answer text is held, so that it can still be retried (0)" },
    "retry-stall-ms": {
      value: "N",
      help: "Close a stream that sends no text for this long, and count it as cut (off)",
    },
    fallback: { value: "URL", help: "Where retries go, in place of the upstream" },
  },
  example: "parsewatch proxy --upstream http://localhost:8000 --port 8080",
} as const;

export type Flags = Values<typeof SPEC.flags>;
