// What one reply that is being mended may take of the process's budget.
import { budget } from "../../wire/budget.js";
import { MAX_BYTES, tooLarge } from "../../wire/limits.js";

/** Repair takes a new reply only while the budget is less full than this, so that watching keeps the rest. */
const ADMISSION_SHARE = 0.5;
const STEP_BYTES = 16 * 1024;

/** Throws `Unreadable` if there is no room for another reply. */
export function admit(): void {
  budget.reserve(STEP_BYTES, ADMISSION_SHARE);
  budget.release(STEP_BYTES);
}

/** Runs a step of a reply that has been admitted. It may overdraw the budget, so a shortage does not break it off. */
export function asAdmitted(step: () => void): void {
  budget.overdraw(true);
  try {
    step();
  } finally {
    budget.overdraw(false);
  }
}

/** One reply's claim on the budget, which follows its size in steps. */
export class Reservation {
  private bytes = 0;

  /** Throws `Unreadable` if there is no room. */
  resize(needed: number): void {
    if (needed > MAX_BYTES.repair) throw tooLarge("what repair holds of one reply", MAX_BYTES.repair);
    if (needed <= this.bytes && needed >= this.bytes - 2 * STEP_BYTES) return;
    const bytes = needed + Math.min(needed, STEP_BYTES);
    if (bytes > this.bytes) budget.reserve(bytes - this.bytes);
    else budget.release(this.bytes - bytes);
    this.bytes = bytes;
  }

  release(): void {
    budget.release(this.bytes);
    this.bytes = 0;
  }
}
