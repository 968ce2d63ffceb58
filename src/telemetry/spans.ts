import {
  type Attributes,
  type Context,
  createContextKey,
  type SpanContext,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { Transition, Treatment, Verdict } from "../detect/report.js";

export const MAX_SPANS_PER_REQUEST = 256;

export const ANOMALIES_ATTRIBUTE = "parsewatch.anomalies";

/** Set on the context of an anomalous reply's transitions, for the sampler. */
export const ANOMALOUS = createContextKey("parsewatch.anomalous");

export interface Timing {
  /** The context that was active when the request arrived. */
  context: Context;
  /** When that was, in milliseconds since the epoch. */
  startTime: number;
  /** Under retry: which try this is, from 1, and who wants to know of its span. */
  retry?: {
    try: number;
    onSpan(span: SpanContext): void;
    /** Resolves only for the one try that the client gets. */
    delivered?: Promise<void>;
  };
}

function attributesOf(verdict: Verdict, { mended, refused }: Treatment): Attributes {
  const { report, requestModel, responseModel, responseId, finishReason } = verdict;
  const { anomalies } = report;
  const attributes: Attributes = {
    "parsewatch.api": report.api,
    "parsewatch.choice": report.choice,
    "parsewatch.stream": report.stream,
    "parsewatch.tools": report.tools,
    "parsewatch.thinking": report.thinking,
    "parsewatch.outcome": report.outcome,
    "parsewatch.upstream": report.upstream,
    [ANOMALIES_ATTRIBUTE]: anomalies.map(({ kind }) => kind),
    "parsewatch.markers": [...new Set(anomalies.flatMap(({ marker }) => marker ?? []))],
  };
  if (requestModel) attributes["gen_ai.request.model"] = requestModel;
  if (responseModel) attributes["gen_ai.response.model"] = responseModel;
  if (responseId) attributes["gen_ai.response.id"] = responseId;
  if (report.fingerprint) attributes["parsewatch.fingerprint"] = report.fingerprint;
  if (finishReason) attributes["gen_ai.response.finish_reasons"] = [finishReason];
  if (anomalies[0]) attributes["error.type"] = anomalies[0].kind;
  if (mended.length > 0) attributes["parsewatch.repairs"] = [...mended];
  if (refused.length > 0) attributes["parsewatch.refusals"] = refused.map(({ reason }) => reason);
  // Ours come last, since the sampler and the docs rely on them.
  return report.attributes ? { ...report.attributes, ...attributes } : attributes;
}

/** Makes a choice's spans after the fact, from recorded times, so that a sampler can see the verdict. */
export function emitSpans(
  tracer: Tracer,
  verdict: Verdict,
  treatment: Treatment,
  { context, startTime, retry }: Timing,
  maxSpans: number,
): SpanContext {
  const { anomalies, transitions } = verdict.report;
  const last = transitions.at(-1) as Transition;
  const root = tracer.startSpan(
    "parsewatch.response",
    { startTime, attributes: attributesOf(verdict, treatment) },
    context,
  );
  retry?.onSpan(root.spanContext());
  if (root.isRecording()) {
    if (retry) root.setAttribute("parsewatch.try", retry.try);
    const parent = trace.setSpan(anomalies.length > 0 ? context.setValue(ANOMALOUS, true) : context, root);
    transitions.forEach(({ from, to, elapsedMs }, index) => {
      if (index >= maxSpans - 2 && to !== "end") return;
      const attributes = { "parsewatch.transition.from": from, "parsewatch.transition.to": to };
      const span = tracer.startSpan(`parsewatch.${to}`, { startTime: startTime + elapsedMs, attributes }, parent);
      span.end(startTime + (transitions[index + 1] ?? last).elapsedMs);
    });
    const message = anomalies.map(({ kind }) => kind).join(", ");
    if (message) root.setStatus({ code: SpanStatusCode.ERROR, message });
  }
  root.end(startTime + last.elapsedMs);
  return root.spanContext();
}
