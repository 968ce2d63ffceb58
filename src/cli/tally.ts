import { type Kind, SPECS } from "../detect/kinds.js";
import type { Report } from "../detect/report.js";
import { percent } from "./terminal.js";

export class Counter<Key> extends Map<Key, number> {
  total = 0;

  add(key: Key): void {
    this.set(key, (this.get(key) ?? 0) + 1);
    this.total++;
  }
}

export interface Share {
  count: number;
  of: number;
}

interface Rate extends Share {
  rate: number;
  low: number;
  high: number;
}

/** The rate, with its 95% Wilson interval. */
export function withInterval({ count, of }: Share): Rate {
  if (of === 0) return { count, of, rate: 0, low: 0, high: 1 };
  const z = 1.959964;
  const centre = (count + (z * z) / 2) / (of + z * z);
  const margin = (z * Math.sqrt((count * (of - count)) / of + (z * z) / 4)) / (of + z * z);
  return {
    count,
    of,
    rate: count / of,
    low: count === 0 ? 0 : centre - margin,
    high: count === of ? 1 : centre + margin,
  };
}

export function inWords(share: Share): string {
  const { count, of, rate, low, high } = withInterval(share);
  return of === 0 ? "no data" : `${count}/${of} = ${percent(rate)} (${percent(low)}–${percent(high)})`;
}

/** Counts reports by the same rule as the dashboard. */
export class Tally {
  readable = 0;
  completed = 0;
  readonly kinds = new Counter<Kind>();

  add({ outcome, anomalies }: Pick<Report, "outcome" | "anomalies">): void {
    if (outcome !== "unreadable") this.readable++;
    if (outcome === "completed") this.completed++;
    for (const { kind } of anomalies) this.kinds.add(kind);
  }

  shareOf(kind: Kind): Share {
    return { count: this.kinds.get(kind) ?? 0, of: SPECS[kind].needsCompletion ? this.completed : this.readable };
  }

  rateOf(kind: Kind): Rate {
    return withInterval(this.shareOf(kind));
  }
}
