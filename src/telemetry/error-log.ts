import { diag } from "@opentelemetry/api";
import type { Reason } from "./metrics.js";

const PERIOD_MS = 60_000;
/** A callback's errors may all differ, so causes are bounded too. */
const CAUSES_PER_PERIOD = 5;
const MAX_CAUSE_LENGTH = 200;

interface Period {
  start: number;
  causes: Set<string>;
  /** Errors since the last one that was logged. */
  suppressed: number;
}

/** Numbers are left out: a port, a size or an offset does not make a new cause. */
const nameOf = (cause: unknown) =>
  String((cause as Error | null)?.message ?? cause)
    .slice(0, MAX_CAUSE_LENGTH)
    .replace(/\d+/g, "");

/** Logs each cause of internal errors once a minute, so that a full disk does not also flood the log. */
export class ErrorLog {
  private readonly periods = new Map<Reason, Period>();

  write(reason: Reason, cause: unknown): void {
    try {
      const period = this.periodOf(reason);
      const name = nameOf(cause);
      if (period.causes.has(name) || period.causes.size >= CAUSES_PER_PERIOD) {
        period.suppressed++;
        return;
      }
      const more = period.suppressed > 0 ? `, after ${period.suppressed} more that were only counted` : "";
      period.causes.add(name);
      period.suppressed = 0;
      diag.error(`parsewatch: internal error (${reason})${more}`, cause);
    } catch {
      // The logger is broken, or the cause has no text. The counter still has the error, and there is nowhere else to tell.
    }
  }

  private periodOf(reason: Reason): Period {
    const now = performance.now();
    const last = this.periods.get(reason);
    if (last && now - last.start < PERIOD_MS) return last;
    const period = { start: now, causes: new Set<string>(), suppressed: last?.suppressed ?? 0 };
    this.periods.set(reason, period);
    return period;
  }
}
