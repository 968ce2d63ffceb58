import { detached } from "../limits.js";
import type { ScanListener } from "./scanner.js";
import type { Marker } from "./vocabulary.js";
import { LINE_REACH, OTHER, PARTNER, placeOf, reachAt, type WordPlace, wordAt } from "./words.js";

export interface WordListener {
  plain(text: string, from: number, to: number): void;
  /** `isWord`: it stands as a word would. `after` is what was read past it to decide, which is mostly nothing. */
  marker(marker: Marker, seen: string, isWord: boolean, after: string): void;
}

interface FoundMarker {
  marker: Marker;
  seen: string;
}

interface Waiting extends FoundMarker {
  place: WordPlace | undefined;
  after: string;
  queue: (FoundMarker | string)[];
}

const BEHIND = 8;

const closes = (closer: string, opener: string) => closer !== opener && closer.replace("/", "") === opener;

/**
 * Stands between a scanner and its listener, and says of each marker whether it is a word in a sentence. Where one
 * may be, the marker and what follows it wait, for a line at most. Everything is passed on in order.
 */
export class Lookahead implements ScanListener {
  /** The ends of the last pieces that were passed on, as a ring. */
  private readonly behind: string[] = new Array(BEHIND).fill("\n");
  private written = 0;
  private waiting: Waiting | undefined;
  private partnerIsWord = false;

  constructor(private readonly listener: WordListener) {}

  get waits(): boolean {
    return this.waiting !== undefined;
  }

  /** The plain text that waits. */
  get text(): string {
    return this.waiting?.queue.filter((item) => typeof item === "string").join("") ?? "";
  }

  plain(text: string, from: number, to: number): void {
    let at = from;
    while (this.waiting !== undefined && at < to) {
      const piece = detached(text.slice(at, Math.min(to, at + LINE_REACH.length)));
      at += piece.length;
      this.wait(this.waiting, piece, piece);
    }
    if (at === to) return;
    this.remember(to - at === text.length && to <= BEHIND ? text : text.slice(Math.max(at, to - BEHIND), to));
    this.listener.plain(text, at, to);
  }

  marker(marker: Marker, seen: string): void {
    const { waiting } = this;
    if (waiting) this.wait(waiting, { marker, seen: detached(seen) }, closes(seen, waiting.seen) ? PARTNER : OTHER);
    else if (this.partnerIsWord || marker.roles.length === 0) {
      this.pass({ marker, seen }, this.partnerIsWord, "");
      this.partnerIsWord = false;
    } else {
      const place = placeOf(this.before, marker);
      if (place === undefined && !marker.namesTool) this.pass({ marker, seen }, false, "");
      else this.waiting = { marker, seen: detached(seen), place, after: "", queue: [] };
    }
  }

  /** Passes on whatever waits, as if the text ended here. It may be used again. */
  end(): void {
    while (this.waiting !== undefined) this.decide(this.waiting, this.waiting.after + OTHER);
  }

  private get before(): string {
    const oldest = this.written;
    return [...this.behind.slice(oldest), ...this.behind.slice(0, oldest)].join("").slice(-BEHIND);
  }

  private remember(piece: string): void {
    this.behind[this.written] = piece;
    this.written = (this.written + 1) & (BEHIND - 1);
  }

  private wait(waiting: Waiting, item: FoundMarker | string, shown: string): void {
    const { length, enough } = waiting.place && !waiting.marker.namesTool ? reachAt(waiting.place) : LINE_REACH;
    waiting.queue.push(item);
    waiting.after = (waiting.after + shown).slice(0, length);
    // Only the shortest text that is enough counts, so that chunking makes no difference.
    const after = enough.exec(waiting.after)?.[0];
    if (after !== undefined || waiting.after.length === length) this.decide(waiting, after ?? waiting.after);
  }

  private decide(waiting: Waiting, after: string): void {
    const { place, marker, seen, queue } = waiting;
    const markers = place === undefined ? 0 : wordAt(place, marker, seen, after);
    this.waiting = undefined;
    this.pass(waiting, markers > 0, after);
    this.partnerIsWord = markers === 2;
    for (const item of queue) {
      if (typeof item === "string") this.plain(item, 0, item.length);
      else this.marker(item.marker, item.seen);
    }
  }

  private pass({ marker, seen }: FoundMarker, isWord: boolean, after: string): void {
    this.remember(OTHER);
    this.listener.marker(marker, seen, isWord, after);
  }
}
