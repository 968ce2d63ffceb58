// The series budget. The OpenTelemetry SDK strips every label from an instrument's 2,000th series on, so a point
// that finds no room gives up some labels, a tier at a time, and is counted all the same.
import { HEADLINE_KINDS } from "../detect/kinds.js";
import { ANOMALIES, keyOf, type Metric, type Point, RESPONSES } from "./metrics.js";

export const OTHER = "other";

const HEADLINES = new Set<string | undefined>(HEADLINE_KINDS);

/** Every label set has these series, so they are the ones that a new label set must find room for. */
const isHeadline = ({ metric, labels }: Point) => metric === ANOMALIES && HEADLINES.has(labels.kind);

/** The two sides of a headline rate. */
const isCore = (point: Point) => point.metric === RESPONSES || isHeadline(point);

function fold(point: Point, names: readonly string[]): Point {
  const labels = { ...point.labels };
  for (const name of names) if (name in labels) labels[name] = OTHER;
  return { metric: point.metric, labels, value: point.value };
}

/** Room for a number of series in each metric. */
class Tier {
  private readonly series = new Map<Metric, Set<string>>();

  /** `headroom` is what new label sets leave free, for the kinds that those already admitted have yet to show. */
  constructor(
    private readonly room: number,
    private readonly headroom: number,
  ) {}

  /** All of the points, or none. */
  private admits(points: readonly Point[]): boolean {
    const added: [Set<string>, string][] = [];
    for (const point of points) {
      const known = this.series.get(point.metric) ?? new Set();
      const key = keyOf(point);
      if (known.has(key)) continue;
      if (known.size + (isHeadline(point) ? this.headroom : 0) >= this.room) {
        for (const [set, member] of added) set.delete(member);
        return false;
      }
      this.series.set(point.metric, known.add(key));
      added.push([known, key]);
    }
    return true;
  }

  /** A headline rate's sides stay or move together, and the choice's other points never stay without them. */
  place(points: readonly Point[], elsewhere: (points: readonly Point[]) => readonly Point[]): readonly Point[] {
    if (points.every((point) => this.series.get(point.metric)?.has(keyOf(point)))) return points;
    if (!this.admits(points.filter(isCore))) return elsewhere(points);
    return points.flatMap((point) => (isCore(point) || this.admits([point]) ? point : elsewhere([point])));
  }
}

/**
 * The two tiers leave 99 series. Those hold what the alerts read, `tools` with a kind or an outcome, so they are
 * enough for 49 kinds and any number of APIs.
 */
export class SeriesBudget {
  private readonly named = new Tier(1700, 300);
  private readonly unnamed = new Tier(200, 50);

  /** One choice's points, in order, with those that find no room moved to `other`. */
  place(points: readonly Point[]): readonly Point[] {
    return this.named.place(points, this.withoutSource);
  }

  private readonly withoutSource = (points: readonly Point[]): readonly Point[] =>
    this.unnamed.place(
      points.map((point) => fold(point, ["model", "upstream"])),
      (rest) => rest.map((point) => fold(point, ["api", "stream", "thinking"])),
    );
}
