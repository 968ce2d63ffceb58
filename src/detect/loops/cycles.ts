// Whole calls that repeat: one call, or a few in turn.
import type { CallReader } from "../calls/call.js";
import { CERTAIN } from "./exact.js";

const LONGEST_CYCLE = 16;
const LEAST_COPIES = 4;

/** In calls. A few equal calls are healthy, as when each rolls a die. */
export const ENOUGH_CALLS = { cut: 12, completed: 32, certain: 128 };

/** How many calls at the end repeat a cycle. The very last, which may be unfinished, is taken to go on with it. */
export function repeatingCalls(calls: CallReader[]): number {
  const last = calls.length - 2;
  for (let cycle = 1; cycle <= LONGEST_CYCLE; cycle++) {
    let same = 0;
    while (same < ENOUGH_CALLS.certain && calls[last - same - cycle]?.equals(calls[last - same] as CallReader)) same++;
    const count = same + cycle + 1;
    if (count >= Math.max(ENOUGH_CALLS.cut, cycle * LEAST_COPIES)) return count;
  }
  return 0;
}

export function callsLoopForCertain(calls: CallReader[]): boolean {
  const count = repeatingCalls(calls);
  if (count < ENOUGH_CALLS.completed) return false;
  return (
    count >= ENOUGH_CALLS.certain || calls.slice(-count).reduce((sum, call) => sum + call.length, 0) >= CERTAIN.length
  );
}
