// Whether content repeats the whole reasoning, in constant memory: both are reduced to polynomial
// hashes of their visible characters, and places where content matches the reasoning's first
// characters are checked once the reasoning's length has gone by.
import { codesOf, isBlank } from "./characters.js";

const BASE = 0x01000193;
const ANCHOR = 16;
const MAX_CANDIDATES = 8;

/** A mask: all ones for a visible character, 0 for a blank. A branch here would be mispredicted at every space. */
const SHOWS = new Int8Array(0x10000).fill(-1);
for (let code = 0; code < SHOWS.length; code++) if (isBlank(code)) SHOWS[code] = 0;

/** The hash with one more character, or as it was for a blank. */
const extended = (hash: number, code: number, shows: number) =>
  (Math.imul(hash, 1 + ((BASE - 1) & shows)) + (code & shows)) | 0;

function power(exponent: number): number {
  let result = 1;
  for (let base = BASE, rest = exponent; rest > 0; rest >>>= 1, base = Math.imul(base, base)) {
    if (rest & 1) result = Math.imul(result, base);
  }
  return result;
}

const ANCHOR_POWER = power(ANCHOR);

const HASH = ANCHOR;
const REASONING_HASH = ANCHOR + 1;
const ANCHOR_HASH = ANCHOR + 2;

export class Echo {
  /** Content's last prefix hashes, then the three hashes above: in a typed array, 32 bits are never boxed. */
  private readonly hashes = new Int32Array(ANCHOR + 3);
  private reasoningLength = 0;
  private contentLength = 0;
  private candidates: { start: number; hash: number }[] = [];
  /** How long the reasoning was when content last repeated all of it. */
  private matchedLength = -1;
  /** How much of the reasoning to come is in the hash already. */
  private ahead = 0;

  /** Hashes reasoning that the scanner still holds back, since the content may repeat it before it is passed on. */
  foresee(held: string): void {
    this.reasoning(held, 0, held.length);
    this.ahead = held.length;
  }

  reasoning(text: string, from: number, to: number): void {
    const { hashes } = this;
    const known = Math.min(this.ahead, to - from);
    this.ahead -= known;
    const codes = codesOf(text);
    let hash = hashes[REASONING_HASH] as number;
    let length = this.reasoningLength;
    for (let at = from + known; at < to; at++) {
      const code = codes[at] as number;
      const shows = SHOWS[code] as number;
      hash = extended(hash, code, shows);
      length -= shows;
      if (length === ANCHOR) hashes[ANCHOR_HASH] = hash;
    }
    hashes[REASONING_HASH] = hash;
    this.reasoningLength = length;
  }

  content(text: string, from: number, to: number): void {
    const { hashes, reasoningLength } = this;
    const codes = codesOf(text);
    let hash = hashes[HASH] as number;
    let length = this.contentLength;
    const anchor = hashes[ANCHOR_HASH];
    let due = this.nextDue(length);
    for (let at = from; at < to; at++) {
      const code = codes[at] as number;
      const shows = SHOWS[code] as number;
      hash = extended(hash, code, shows);
      length -= shows;
      const slot = length & (ANCHOR - 1);
      const older = hashes[slot] as number;
      hashes[slot] = hash;
      const anchored = ((hash - Math.imul(older, ANCHOR_POWER)) | 0) === anchor;
      if (anchored && shows !== 0 && reasoningLength >= ANCHOR) {
        this.nextDue(length); // drops expired candidates, so that the room left does not depend on chunking
        if (this.candidates.length < MAX_CANDIDATES) this.candidates.push({ start: length - ANCHOR, hash: older });
        due = this.nextDue(length - 1);
      }
      if (length === due) {
        this.check(hash, length);
        due = this.nextDue(length);
      }
    }
    hashes[HASH] = hash;
    this.contentLength = length;
  }

  get found(): boolean {
    if (this.reasoningLength < ANCHOR) return false;
    if (this.matchedLength === this.reasoningLength) return true;
    return this.contentLength === this.reasoningLength && this.hashes[HASH] === this.hashes[REASONING_HASH];
  }

  /** The content length at which the oldest candidate is as long as the reasoning. */
  private nextDue(length: number): number {
    const { candidates, reasoningLength } = this;
    if (candidates.length === 0) return -1;
    // One that has just come due stays: the reasoning may still grow, when both arrive side by side.
    while (candidates[0] && candidates[0].start + reasoningLength < length) candidates.shift();
    for (const { start } of candidates) if (start + reasoningLength > length) return start + reasoningLength;
    return -1;
  }

  private check(hash: number, length: number): void {
    const candidate = this.candidates.find(({ start }) => start + this.reasoningLength === length);
    if (!candidate) return;
    const spanned = (hash - Math.imul(candidate.hash, power(this.reasoningLength))) | 0;
    if (spanned === this.hashes[REASONING_HASH]) this.matchedLength = this.reasoningLength;
  }
}
