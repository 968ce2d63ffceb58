// The alerts, as data. Their names, and their keys under `alerts` in the chart's values, are a public contract.
import type { Harm, Kind } from "../../../src/detect/kinds.js";
import { kindsThatCause, TOLERATED_KINDS } from "../kinds.js";
import { THRESHOLD, TOLERANT_THRESHOLD } from "./policy.js";
import { STEPS_FOR_UPSTREAM, stepsFor } from "./steps.js";

export interface Notice {
  name: string;
  severity: "critical" | "warning";
  summary: string;
  description: string;
  /** What to do, for someone whose pager cannot open the runbook. */
  steps: string;
}

/** An alert on the rate of some kinds, each judged by itself. */
export interface Alert extends Notice {
  kinds: string[];
  threshold: number;
}

/** Faults of the watcher's own, which the rules judge just as they judge an anomaly kind. */
export const UNREADABLE = "unreadable";
export const INTERNAL_ERROR = "internal_error";

/** Internal errors that cost no verdict: the reply was still judged and counted. */
export const HARMLESS_REASONS = ["label_overflow", "capture", "repair"];

const RATE = "{{ $value | humanizePercentage }}";
const SOURCE = "{{ $labels.model }} (upstream {{ $labels.upstream }}, job {{ $labels.job }})";
const SLICE = "The rate is over all its requests or over those with tools, whichever is worse.";
const SHOW_KIND = `${RATE} of replies from ${SOURCE} show {{ $labels.kind }}. ${SLICE}`;

const on = (kinds: Kind[], threshold = THRESHOLD) => ({ kinds, threshold, steps: stepsFor(kinds) });

const OF_ONE_KIND = {
  misrouteRate: {
    name: "ParsewatchMisrouteRateHigh",
    ...on(["misroute"]),
    severity: "critical",
    summary: "Answers are arriving as reasoning, so users see blank replies.",
    description: `${RATE} of completed replies from ${SOURCE} have reasoning but no content and no tool call. ${SLICE}`,
  },
  toolMarkupInReasoningRate: {
    name: "ParsewatchToolMarkupInReasoningRateHigh",
    ...on(["tool_markup_in_reasoning"]),
    severity: "critical",
    summary: "Tool calls are left in reasoning as markup, so they never run.",
    description: `${RATE} of replies from ${SOURCE} have tool-call markup in their reasoning. ${SLICE}`,
  },
  engineErrorRate: {
    name: "ParsewatchEngineErrorRateHigh",
    ...on(["engine_error"]),
    severity: "critical",
    summary: "The engine is failing in mid-reply, or cannot parse what the model writes.",
    description: `${RATE} of replies from ${SOURCE} end in an error from the engine. ${SLICE}`,
  },
  droppedOutputRate: {
    name: "ParsewatchDroppedOutputRateHigh",
    ...on(["dropped_output"]),
    severity: "critical",
    summary: "The engine is deleting tool calls that it cannot parse, so they never run.",
    description: `${RATE} of completed replies from ${SOURCE} were billed for tokens that are not in the reply. ${SLICE}`,
  },
  streamCutRate: {
    name: "ParsewatchStreamCutRateHigh",
    ...on(["stream_cut"]),
    severity: "critical",
    summary: "Streams are ending in mid-reply while their clients still wait.",
    description: `${RATE} of replies from ${SOURCE} stop with neither a finish nor an error. ${SLICE}`,
  },
  eosLeakRate: {
    name: "ParsewatchEosLeakRateHigh",
    ...on(["eos_leak"]),
    severity: "warning",
    summary: "End-of-sequence tokens are leaking into replies.",
    description: `${RATE} of replies from ${SOURCE} have an end-of-sequence token in their text. ${SLICE}`,
  },
} satisfies Record<string, Alert>;

/** A kind with no alert of its own joins the one for its harm, so a new row in the table of kinds alerts at once. */
const others = (...harms: Harm[]) =>
  kindsThatCause(...harms).filter((kind) => !Object.values(OF_ONE_KIND).some(({ kinds }) => kinds.includes(kind)));

export const ALERTS = {
  ...OF_ONE_KIND,
  lostOutputRate: {
    name: "ParsewatchLostOutputRateHigh",
    ...on(others("lost_answer", "lost_call")),
    severity: "warning",
    summary: "Replies are losing their answer or a tool call.",
    description: SHOW_KIND,
  },
  garbledTextRate: {
    name: "ParsewatchGarbledTextRateHigh",
    ...on(others("garbled_text")),
    severity: "warning",
    summary: "Users are seeing raw markers, broken characters or nonsense in replies.",
    description: SHOW_KIND,
  },
  unusableOutputRate: {
    name: "ParsewatchUnusableOutputRateHigh",
    ...on(TOLERATED_KINDS, TOLERANT_THRESHOLD),
    severity: "warning",
    summary: "Replies loop, or break the request's schema or tool choice, more often than a healthy model's do.",
    description: SHOW_KIND,
  },
  blindRate: {
    name: "ParsewatchBlind",
    kinds: [UNREADABLE, INTERNAL_ERROR],
    threshold: THRESHOLD,
    severity: "warning",
    summary: "Parsewatch cannot judge some replies, so the other alerts may miss a fault.",
    description:
      `{{ if eq $labels.kind "${UNREADABLE}" }}${RATE} of replies from ${SOURCE} are unreadable.` +
      `{{ else }}Internal errors with reason {{ $labels.reason }} amount to ${RATE} of replies in job {{ $labels.job }}.{{ end }}`,
    steps:
      `{{ if eq $labels.kind "${UNREADABLE}" }}Save one reply with curl, and run parsewatch scan on it.` +
      "{{ else }}Set OTEL_LOG_LEVEL=warn in one replica, and read the logged error.{{ end }}",
  },
} satisfies Record<string, Alert>;

/** An upstream that is out gets too few requests to keep a rate alert firing, so this one takes over. */
export const UPSTREAM_IS_OUT: Notice = {
  name: "ParsewatchUpstreamOut",
  severity: "critical",
  summary: "A replica harms far more replies than its peers, and the gateway is routing around it.",
  description: `${SOURCE} gets only trial requests. Its peers carry its load until those are clean.`,
  steps: STEPS_FOR_UPSTREAM,
};

export const NO_DATA: Notice = {
  name: "ParsewatchNoData",
  severity: "warning",
  summary: "Prometheus holds no Parsewatch counter, so no other Parsewatch alert can fire.",
  description: "Even an idle gateway reports its counters. None arrives under the names that the rules read.",
  steps: [
    '1. Query {__name__=~"parsewatch.+"}. Names with dots, or counters with no _total, were translated on the way from OTLP.',
    "2. If there is nothing, check that the gateway's target is up, or that its exporter runs.",
    "3. Check that the gateway's own /metrics page holds parsewatch_internal_errors_total.",
  ].join("\n"),
};

export const ALERTED_KINDS = Object.values(ALERTS).flatMap((alert) => alert.kinds);
