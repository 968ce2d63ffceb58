import type { Api } from "../apis/index.js";
import type { Thinking } from "../apis/thinking.js";
import type { Anomaly, Kind } from "./kinds.js";
import type { Outcome } from "./outcome.js";

export type { Anomaly, Outcome };

export type Phase = "start" | "reasoning" | "content" | "tool_call" | "end";

export interface Transition {
  from: Phase;
  to: Phase;
  /** Since the request reached the watcher. */
  elapsedMs: number;
}

/** The verdict on one choice of one reply. */
export interface Report {
  api: Api;
  /** The reply's, else the request's. */
  model: string;
  upstream: string;
  stream: boolean;
  choice: number;
  /** The request offered tools. */
  tools: boolean;
  /** What the request asked for. */
  thinking: Thinking;
  outcome: Outcome;
  anomalies: Anomaly[];
  transitions: Transition[];
  /** The reply's `system_fingerprint`, which tells one build of an engine from another. */
  fingerprint?: string;
  /** The reply's own `id`. */
  responseId?: string;
  /** The trace that holds the reply's span. */
  traceId?: string;
  /** What the `attributes` option gave for this request. */
  attributes?: Record<string, string | number | boolean>;
  /** The kinds that repair mended. */
  repairs?: Kind[];
  /** Why repair left a fault as it was. */
  refusals?: Refusal[];
  /** Under retry, which try of the request this reply is, from 1. */
  try?: number;
}

/** A report, with the details that only its span carries. */
export interface Verdict {
  report: Report;
  requestModel: string;
  responseModel: string;
  responseId: string;
  finishReason: string;
}

/** Why a repair that was wanted was not made. */
export type Refusal =
  "quoted" | "mused" | "echoed" | "malformed" | "not_allowed" | "schema" | "incomplete" | "too_late";

/** What repair did to one choice. */
export interface Treatment {
  mended: Kind[];
  /** Kinds that the client no longer suffers though they were not mended, as when a made call ends a misroute. */
  cured?: Kind[];
  refused: { kind: Kind; reason: Refusal }[];
}
