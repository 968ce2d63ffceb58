import { MAX_BYTES, tooLarge, Unreadable } from "./limits.js";

/** How far the replies that repair has admitted may take the budget past its limit. */
const OVERDRAFT = 1.5;

let used = 0;
let ceiling = 1;

/** The one allowance that every buffer in the process draws on. */
export const budget = {
  get used(): number {
    return used;
  },
  /** `share` is how full the budget may get on this caller's account, so that extras give way to watching. */
  hasRoom: (bytes: number, share: number) => used + bytes <= MAX_BYTES.budget * share,
  reserve(bytes: number, share = ceiling): void {
    if (!budget.hasRoom(bytes, share)) throw new Unreadable("the process's buffer budget is full", "memory");
    used += bytes;
  },
  release(bytes: number): void {
    used -= bytes;
  },
  /** While it is on, a caller that names no share may pass the limit. It must be off again before any `await`. */
  overdraw(isOn: boolean): void {
    ceiling = isOn ? OVERDRAFT : 1;
  },
};

const EMPTY = Buffer.alloc(0);

/** A growing copy of bytes, charged to the budget until it is cleared. */
export class ByteStore {
  length = 0;
  private buffer = EMPTY;

  constructor(
    private readonly what: string,
    private readonly limit: number,
    private readonly share?: number,
  ) {}

  append(bytes: Uint8Array): void {
    const needed = this.length + bytes.length;
    if (needed > this.buffer.length) this.grow(needed);
    this.buffer.set(bytes, this.length);
    this.length = needed;
  }

  view(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  /** Empties the store, and gives up what it held. */
  take(): Buffer {
    const bytes = this.view();
    this.clear();
    return bytes;
  }

  clear(): void {
    budget.release(this.buffer.length);
    this.buffer = EMPTY;
    this.length = 0;
  }

  private grow(needed: number): void {
    if (needed > this.limit) throw tooLarge(this.what, this.limit);
    const size = Math.min(this.limit, Math.max(needed, this.buffer.length * 2));
    budget.reserve(size - this.buffer.length, this.share);
    // Not from Node's pool: a small slice that lives as long as a stream would pin its whole slab.
    const larger = Buffer.allocUnsafeSlow(size);
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }
}
