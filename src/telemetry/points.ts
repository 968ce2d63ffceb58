import { HEADLINE_KINDS, type Kind, SPECS } from "../detect/kinds.js";
import type { Phase, Report, Treatment, Verdict } from "../detect/report.js";
import {
  ANOMALIES,
  PHASE_DURATION,
  type Point,
  REFUSALS,
  REPAIRS,
  RESPONSES,
  TOOL_TURNS,
  TRANSITIONS,
} from "./metrics.js";

export type Treatments = ReadonlyMap<number, Treatment> | undefined;

export type RequestResult = "clean" | "saved" | "harmed";

function isCured(kind: Kind, treatment: Treatment | undefined): boolean {
  if (!treatment) return false;
  const { mended, refused, cured } = treatment;
  return cured?.includes(kind) || (mended.includes(kind) && refused.every((refusal) => refusal.kind !== kind));
}

/** A kind that alerts, in one choice. */
interface HarmedChoice {
  choice: number;
  kind: Kind;
}

export function harmsOf(verdicts: readonly Verdict[]): HarmedChoice[] {
  const harms: HarmedChoice[] = [];
  for (const { report } of verdicts) {
    for (const { kind } of report.anomalies)
      if (SPECS[kind].harm !== "none") harms.push({ choice: report.choice, kind });
  }
  return harms;
}

/** `harms` are those of the try that the client got. */
export function resultOf(harms: readonly HarmedChoice[], treatments: Treatments, wasRetried: boolean): RequestResult {
  if (harms.some(({ choice, kind }) => !isCured(kind, treatments?.get(choice)))) return "harmed";
  return wasRetried || harms.length > 0 ? "saved" : "clean";
}

/** What one choice adds to the metrics, under the given `model` label. */
export function pointsOf(report: Report, treatment: Treatment, model: string): Point[] {
  const { upstream, api, thinking, outcome, anomalies, transitions } = report;
  const stream = String(report.stream);
  const tools = String(report.tools);
  const points: Point[] = [
    { metric: RESPONSES, labels: { model, upstream, api, stream, tools, thinking, outcome }, value: 1 },
  ];
  const count = (kind: Kind, value: number) =>
    points.push({ metric: ANOMALIES, labels: { model, upstream, api, stream, tools, thinking, kind }, value });
  // Every time, not only the first: the registry may have been reset since.
  for (const kind of HEADLINE_KINDS) count(kind, 0);
  for (const { kind } of anomalies) count(kind, 1);
  points.push(...treatmentPoints(treatment, model, upstream));
  if (outcome === "unreadable") return points;

  if (report.tools && outcome === "completed") {
    const called = String(transitions.some(({ to }) => to === "tool_call"));
    points.push({ metric: TOOL_TURNS, labels: { model, upstream, called }, value: 1 });
  }

  const spent = new Map<Phase, number>();
  let since = 0;
  for (const { from, to, elapsedMs } of transitions) {
    points.push({ metric: TRANSITIONS, labels: { model, upstream, thinking, from, to }, value: 1 });
    spent.set(from, (spent.get(from) ?? 0) + elapsedMs - since);
    since = elapsedMs;
  }
  // An unstreamed reply arrives all at once, so its phases have no durations.
  if (report.stream) {
    for (const [phase, ms] of spent)
      points.push({ metric: PHASE_DURATION, labels: { model, upstream, phase }, value: ms / 1000 });
  }
  return points;
}

export const treatmentPoints = ({ mended, refused }: Treatment, model: string, upstream: string): Point[] => [
  ...mended.map((kind) => ({ metric: REPAIRS, labels: { model, upstream, kind }, value: 1 })),
  ...refused.map(({ kind, reason }) => ({ metric: REFUSALS, labels: { model, upstream, kind, reason }, value: 1 })),
];
