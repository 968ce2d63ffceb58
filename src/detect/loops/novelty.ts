// How long a text has gone without saying anything new. This finds loops that count or reword, which have no period.
import { codesOf, SLICE } from "../text/characters.js";

/** A text's first characters are skipped, so that a short reply never allocates the table. */
export const SKIPPED = 256;
const BUCKETS = 512;
/**
 * A window is sampled if its hash's top byte is under this, or under a third of the windows since the last sample.
 * Without the second test, a short unit could repeat for ever unsampled.
 */
const SAMPLED = 16;
/** An entry of the table is 14 bits of a window's hash, and then how often it has come. */
const COUNT = 0b11;
/** New text outweighs this many times as much old text. */
const PENALTY = 8;
/** So much new text in a row is a way out, however long the loop was. */
const WAY_OUT = 160;
const MIX = 0x9e3779b1;

/**
 * Hashes every window of 32 characters, in which any number or run of spaces counts as one character, and remembers a
 * sample of the hashes. Which are sampled depends on the text alone, so a passage is sampled alike each time it comes.
 */
export class Novelty {
  /** In characters: text that has come twice before adds to it, and new text takes from it. */
  stale = 0;
  length = 0;
  private newInRow = 0;
  private table: Uint16Array | undefined;
  private hash = 0;
  private previous = 0;
  private unsampled = 0;
  private sampledAt = SKIPPED;

  push(text: string): void {
    for (let at = 0; at < text.length; at += SLICE) this.read(text.slice(at, at + SLICE));
  }

  private read(text: string): void {
    const start = this.length;
    this.length += text.length;
    if (this.length <= SKIPPED) return;
    const codes = codesOf(text);
    let { hash, previous, unsampled } = this;
    for (let at = Math.max(0, SKIPPED - start); at < text.length; at++) {
      let code = codes[at] as number;
      // One comparison for the digits: with two, the processor guesses wrong at every space.
      if ((code ^ 0x30) < 10) code = 0x30;
      if (code === previous && (code === 0x30 || code === 0x20)) continue;
      previous = code;
      // Each step shifts older characters up by a bit, so the 33rd from last has left the hash.
      hash = ((hash << 1) + Math.imul(code, MIX)) | 0;
      const mixed = Math.imul(hash ^ (hash >>> 16), MIX);
      const top = mixed >>> 24;
      unsampled++;
      if (top < SAMPLED || top * 3 < unsampled) {
        this.sample(mixed, start + at);
        unsampled = 0;
      }
    }
    this.hash = hash;
    this.previous = previous;
    this.unsampled = unsampled;
  }

  private sample(hash: number, offset: number): void {
    const timesSeen = this.remember(hash);
    const length = offset - this.sampledAt;
    this.sampledAt = offset;
    this.newInRow = timesSeen === 0 ? this.newInRow + length : 0;
    if (this.newInRow >= WAY_OUT) this.stale = 0;
    else if (timesSeen === 0) this.stale = Math.max(0, this.stale - length * PENALTY);
    else if (timesSeen > 1) this.stale += length;
  }

  /** A bucket has two entries, the latest first. With one, two windows of a loop would evict each other for ever. */
  private remember(hash: number): number {
    this.table ??= new Uint16Array(BUCKETS * 2);
    const slot = ((hash >>> 16) % BUCKETS) * 2;
    const key = hash & 0xffff & ~COUNT;
    const latest = this.table[slot] as number;
    const isLatest = (latest & ~COUNT) === key;
    const entry = isLatest ? latest : (this.table[slot + 1] as number);
    const timesSeen = (entry & ~COUNT) === key ? entry & COUNT : 0;
    if (!isLatest) this.table[slot + 1] = latest;
    this.table[slot] = key | Math.min(COUNT, timesSeen + 1);
    return timesSeen;
  }
}
