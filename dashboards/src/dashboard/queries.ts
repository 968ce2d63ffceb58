// PromQL for the panels. It reads raw metrics only, so the dashboard works with no rules loaded.
import * as metrics from "../../../src/telemetry/metrics.js";
import { THRESHOLDS } from "../alerts/recording.js";
import { anyOf, COMPLETED, COMPLETED_ONLY_KINDS, READABLE } from "../kinds.js";

export const RESPONSES = metrics.RESPONSES.name;
export const ANOMALIES = metrics.ANOMALIES.name;
export const TRANSITIONS = metrics.TRANSITIONS.name;

export const NOW = "5m";
export const STEP = "$__rate_interval";
const RANGE = "$__range";

export const BY_MODEL = ["model", "upstream"];

/** "All" also matches series that have no `cluster` label. */
export const CLUSTER = 'cluster=~"$cluster"';
export const JOB = `${CLUSTER}, job=~"$job"`;
export const MODEL = `${JOB}, model=~"$model"`;

/** A selector narrowed by the pickers. */
export const picked = (metric: string, ...matchers: string[]): string =>
  `${metric}{${[MODEL, 'upstream=~"$upstream"', ...matchers].join(", ")}}`;

export const REPLIES = picked(RESPONSES);

const sum = (by: string[], expr: string): string =>
  by.length > 0 ? `sum by (${by.join(", ")}) (${expr})` : `sum(${expr})`;

export const perSecond = (selector: string, by: string[], window: string): string =>
  sum(by, `rate(${selector}[${window}])`);

/**
 * Events in the dashboard's time range. A series born inside it counts whole: `increase` cannot see a counter's
 * first step, which for a rare event may be its only one.
 */
export function total(selector: string, by: string[]): string {
  const increase = `increase(${selector}[${RANGE}])`;
  const born = `max_over_time(${selector}[${RANGE}]) unless ${selector} offset ${RANGE}`;
  return `round(${sum(by, `(${born}) or ${increase}`)})`;
}

/** Counts what a selector matches, for each value of some labels: `total`, or a rate. */
export type Count = (selector: string, by: string[]) => string;

export const over =
  (window: string): Count =>
  (selector, by) =>
    perSecond(selector, by, window);

/** 0 where there is traffic and no fault; nothing where there is no traffic, which says nothing about health. */
export function share(part: string, whole: string, by: string[], count: Count): string {
  const all = count(whole, by);
  return `clamp_max((${count(part, by)} or 0 * ${all}) / (${all} > 0), 1)`;
}

/** Requests have no `upstream` label, since a retry may go to another. */
export function requestShare(result: string, by: string[], window: string): string {
  const { name } = metrics.REQUESTS;
  return share(`${name}{${MODEL}, result="${result}"}`, `${name}{${MODEL}}`, by, over(window));
}

/** For each upstream that is out, the number of gateway processes that keep it out. */
export const processesAvoiding = `${sum(BY_MODEL, picked(metrics.UPSTREAM_OUT.name))} > 0`;

const builds = (series: string) => `group by (model, fingerprint) (${series})`;
const BUILDS = picked(metrics.BUILD_RESPONSES.name);

/** True for one step of a graph. Looking back a day keeps a gateway's restart from making every build new. */
export const newBuilds = `${builds(BUILDS)} unless ${builds(`last_over_time(${BUILDS}[1d] offset $__interval)`)}`;

const judgedFor = (kind: string) => (COMPLETED_ONLY_KINDS.includes(kind) ? COMPLETED : READABLE);

export const anomalyRate = (kind: string, by: string[], count: Count): string =>
  share(picked(ANOMALIES, `kind="${kind}"`), picked(RESPONSES, judgedFor(kind)), by, count);

/** The rate of each of these kinds that has a series, over the replies that can show it. */
export function kindRates(kinds: string[], by: string[], count: Count): string {
  const rates = [...new Set(kinds.map(judgedFor))].map((judged) => {
    const matcher = `kind=~"${anyOf(kinds.filter((kind) => judgedFor(kind) === judged))}"`;
    const faults = count(picked(ANOMALIES, matcher), [...by, "kind"]);
    return `${faults} / on (${by.join(", ")}) group_left () (${count(picked(RESPONSES, judged), by)} > 0)`;
  });
  return `clamp_max(${rates.join(" or ")}, 1)`;
}

/** The worst of these kinds' rates. A sum would count one reply several times, since a fault shows as several kinds. */
export const worstRate = (kinds: string[], by: string[], count: Count): string =>
  `max without (kind) (${kindRates(kinds, by, count)}) or 0 * (${count(picked(RESPONSES, READABLE), by)} > 0)`;

/** Stands a series named "none" in for an empty result, as long as there is a watcher to vouch for it. */
export const orNone = (expr: string, label: string): string =>
  `${expr} or on () label_replace(0 * count(${picked(RESPONSES)}), "${label}", "none", "", "")`;

/** The threshold in force where the rules are loaded, and the default where they are not. */
export const threshold = (kinds: string[], byDefault: number): string =>
  `min(${THRESHOLDS}{kind=~"${anyOf(kinds)}", model=""}) or vector(${byDefault})`;

export const rulesLoaded = `sgn(count(${THRESHOLDS})) or vector(0)`;

// The empty alternative keeps alerts about a whole job, which have no model.
export const firingAlerts = `ALERTS{alertname=~"Parsewatch.+", alertstate="firing", ${JOB}, model=~"$model|", upstream=~"$upstream|"}`;

export function phaseDuration(quantile: number): string {
  const buckets = perSecond(picked(`${metrics.PHASE_DURATION.name}_bucket`), ["phase", "le"], STEP);
  return `histogram_quantile(${quantile}, ${buckets})`;
}
