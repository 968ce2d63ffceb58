// The rule file: thresholds, then the recording rules, then the alerts.
import { INTERNAL_ERRORS, RESPONSES, UPSTREAM_OUT } from "../../../src/telemetry/metrics.js";
import { anyOf } from "../kinds.js";
import { ALERTS, NO_DATA, type Notice, UPSTREAM_IS_OUT } from "./catalog.js";
import { duration, MODEL_LABELS, NO_DATA_SECONDS, TIMING, type Timing } from "./policy.js";
import { BREACH, type RecordingRule, recordingRules, THRESHOLDS } from "./recording.js";

interface AlertingRule {
  alert: string;
  expr: string;
  for: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** An alert under its key in the chart's values, with the kinds whose threshold that key sets. */
interface AlertPart {
  key: string;
  kinds: string[];
  threshold?: number;
  rule: AlertingRule;
}

interface RuleFile {
  groups: { name: string; rules: (RecordingRule | AlertingRule)[] }[];
}

/** A path inside the package, because the runbook has no public address. */
const RUNBOOK = "docs/runbook.md";

/** The error counters start at 0 with the process, so an idle gateway has them. */
const NO_COUNTER = `absent(${INTERNAL_ERRORS.name}) and absent(${RESPONSES.name})`;

/**
 * Out for most of the window, in any gateway process. A replica that keeps going out and coming back still pages. One
 * that is mostly in gets enough requests for the rate alerts to judge it.
 */
const mostlyOut = ({ fastSeconds }: Timing) =>
  `max by (${MODEL_LABELS.join(", ")}) (avg_over_time(${UPSTREAM_OUT.name}[${duration(fastSeconds)}])) > 0.5`;

function alertingRule(notice: Notice, expr: string, forSeconds: number): AlertingRule {
  const { name, severity, summary, description, steps } = notice;
  return {
    alert: name,
    expr,
    for: duration(forSeconds),
    labels: { severity },
    annotations: { summary, description, first_steps: steps, runbook_url: `${RUNBOOK}#${name.toLowerCase()}` },
  };
}

export function alertParts(timing: Timing = TIMING): AlertPart[] {
  const onRates = Object.entries(ALERTS).map(([key, alert]) => {
    const { kinds, threshold } = alert;
    const expr = `${BREACH}{kind${kinds.length > 1 ? "=~" : "="}"${anyOf(kinds)}"}`;
    return { key, kinds, threshold, rule: alertingRule(alert, expr, timing.forSeconds) };
  });
  return [
    ...onRates,
    { key: "upstreamOut", kinds: [], rule: alertingRule(UPSTREAM_IS_OUT, mostlyOut(timing), timing.forSeconds) },
    { key: "noData", kinds: [], rule: alertingRule(NO_DATA, NO_COUNTER, NO_DATA_SECONDS) },
  ];
}

/** One group, because only within a group does each rule see what the rule before it has just recorded. */
export function ruleFile(timing: Timing = TIMING): RuleFile {
  const parts = alertParts(timing);
  const thresholds = parts.flatMap(({ kinds, threshold }) =>
    kinds.map((kind) => ({ record: THRESHOLDS, expr: `vector(${threshold})`, labels: { kind } })),
  );
  const alerts = parts.map(({ rule }) => rule);
  return { groups: [{ name: "parsewatch", rules: [...thresholds, ...recordingRules(timing), ...alerts] }] };
}
