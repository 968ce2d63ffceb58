import { detached } from "../limits.js";
import { CallTail, Drafts } from "./call-traces.js";
import { EDGE, firstVisible, isWordCharacter, lastVisible } from "./characters.js";
import { Lookahead, type WordListener } from "./lookahead.js";
import { PieceCheck } from "./pieces.js";
import { QuoteTracker } from "./quoting/tracker.js";
import { MarkerScanner } from "./scanner.js";
import { UnicodeCheck } from "./unicode.js";
import type { Marker, Vocabulary } from "./vocabulary.js";

export interface Hit {
  marker: Marker;
  seen: string;
  offset: number;
  /** It stands as a word in a sentence, in a code block, or after a quote or backtick that is still open. */
  mention?: "word" | "code" | "quote" | undefined;
  /** The name after a marker that `namesTool`. */
  tool?: string | undefined;
}

const MAX_HITS = 32;
const MAX_UNKNOWN_HITS = 6;
const MAX_TRAILING = 4;
const SENTENCE_ENDS = ".!?。！？";
const QUOTED_NAME = /^["']([^"']+)/;

/** A text can hold any number of different unknown tokens or tool names, so they get only part of the room for hits. */
const isOpenEnded = ({ marker }: Hit) => marker.origin === "shape" || marker.namesTool === true;

export interface FieldListener {
  plain(text: string, from: number, to: number): void;
  /** Gets every marker in order, once it is known whether it is a word. If `exposed`, it is certainly no mention. */
  marker?(hit: Hit, exposed: boolean): void;
}

/** Follows one text field, reasoning or content, and keeps where its markers stand but none of its text. */
export class FieldReader implements WordListener {
  readonly unicode = new UnicodeCheck();
  readonly drafts = new Drafts();
  readonly callTail = new CallTail();
  private readonly quotes = new QuoteTracker<Hit>();
  readonly pieces = new PieceCheck();
  /** The markers after the last visible character, in a code block or not. */
  trailing: (Hit & { inCode: boolean; inExample: boolean })[] = [];
  /** Offsets of the first visible character, or -1, and past the last. */
  visibleFrom = -1;
  visibleTo = 0;
  private readonly scanner: MarkerScanner;
  private readonly lookahead = new Lookahead(this);
  private offset = 0;
  private previous = EDGE;
  private openElements: Map<string, number> | undefined;
  private markerInIndent = false;

  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly downstream: FieldListener,
  ) {
    this.scanner = new MarkerScanner(vocabulary, this.lookahead);
  }

  /** The markers that are no mentions. Final after `end`. */
  get hits(): readonly Hit[] {
    return this.quotes.kept;
  }

  /** Some text is held back that will most likely turn out to be no marker. */
  get holdsText(): boolean {
    return this.scannerHoldsText || (this.lookahead.waits && this.lookahead.text.trim() !== "");
  }

  /** The text that has been pushed but not passed on, without any marker that waits in it. */
  get held(): string {
    const { lookahead, scanner } = this;
    return lookahead.waits ? lookahead.text + (this.scannerHoldsText ? scanner.held : "") : scanner.held;
  }

  /** The offset of the first marker that has not reached the listener. */
  get pendingFrom(): number {
    return this.lookahead.waits ? this.offset : Infinity;
  }

  isOpen(element: string): boolean {
    return (this.openElements?.get(element) ?? 0) > 0;
  }

  /** Says whether the text brought anything visible. */
  push(text: string): boolean {
    const before = this.visibleTo;
    this.unicode.push(text);
    this.scanner.push(text);
    return this.visibleTo > before;
  }

  end(): boolean {
    const before = this.visibleTo;
    this.scanner.end();
    this.lookahead.end();
    this.quotes.end();
    return this.visibleTo > before;
  }

  plain(text: string, from: number, to: number): void {
    const run = text.slice(from, to);
    this.quotes.plain(text, from, to);
    this.pieces.push(run, this.offset, this.previous);
    this.callTail.push(run, this.offset);
    const last = lastVisible(text, from, to);
    if (last >= from) {
      const first = firstVisible(text, from, to);
      if (this.visibleFrom < 0) this.visibleFrom = this.offset + first - from;
      this.visibleTo = this.offset + last + 1 - from;
      if (this.trailing.length > 0) this.trailing = [];
      this.drafts.text(text.charCodeAt(first), text.charCodeAt(last));
    }
    this.downstream.plain(text, from, to);
    this.previous = text.charCodeAt(to - 1);
    this.offset += to - from;
  }

  marker(marker: Marker, seen: string, isWord: boolean, after: string): void {
    if (this.isOrdinary(marker, seen)) {
      this.plain(seen, 0, seen.length);
      return;
    }
    const block = this.quotes.marker();
    const mention = block ? "code" : isWord ? "word" : this.quotes.isInSpan ? "quote" : undefined;
    const tool = marker.namesTool ? QUOTED_NAME.exec(after)?.[1] : undefined;
    const hit: Hit = { marker, seen, offset: this.offset, mention, tool };
    // A marker after an opening quote is kept for now. The tracker drops it if the quote closes.
    const candidate = block === undefined && !isWord && this.standsOut(marker);
    if (candidate) this.keep(hit);
    if (marker.roles.includes("tool") && block === undefined && !isWord) this.drafts.markup(seen, marker.opens);
    this.downstream.marker?.(hit, candidate && mention === undefined);
    // An indented block has no closing mark. One that shows several markers is an example, not a leak.
    const inExample = block === "indented" && this.markerInIndent;
    this.markerInIndent = block === "indented";
    if (!this.trailing.some((other) => other.seen === seen)) {
      if (this.trailing.length === MAX_TRAILING) this.trailing.shift();
      this.trailing.push({ marker, seen: detached(seen), offset: this.offset, inCode: block !== undefined, inExample });
    }
    this.previous = EDGE;
    this.offset += seen.length;
  }

  private get scannerHoldsText(): boolean {
    const { held } = this.scanner;
    return held !== "" && !this.vocabulary.find(held)?.roles.length;
  }

  /** XML that opens and closes its elements is plain text. */
  private isOrdinary({ element, roles, namesTool }: Marker, seen: string): boolean {
    if (element === undefined) return false;
    this.openElements ??= new Map();
    const open = this.openElements.get(element) ?? 0;
    const closes = seen.startsWith("</");
    this.openElements.set(element, closes ? Math.max(0, open - 1) : open + 1);
    return closes ? open > 0 : !namesTool && (roles.length === 0 || this.visibleFrom >= 0);
  }

  /** An ambiguous token in mid-sentence is a mention. If it turns out to end the text, `trailing` still records it. */
  private standsOut({ ambiguous, roles, element, spellings }: Marker): boolean {
    if (!ambiguous || element !== undefined || roles[0] === "tool" || roles[0] === "think") return true;
    if (this.visibleFrom < 0 || this.previous === EDGE) return true;
    if (spellings[0] === "<|…|>") return !isWordCharacter(this.previous); // not F#'s f<|name|>g
    return SENTENCE_ENDS.includes(String.fromCharCode(this.previous));
  }

  private keep(hit: Hit): void {
    const { kept, settled, innermost } = this.quotes;
    let unknown = 0;
    for (let at = 0; at < kept.length; at++) {
      const other = kept[at] as Hit;
      if (other.seen === hit.seen && other.tool === hit.tool && (at < settled || at >= innermost)) return;
      if (isOpenEnded(other)) unknown++;
    }
    if (kept.length === MAX_HITS || (isOpenEnded(hit) && unknown === MAX_UNKNOWN_HITS)) return;
    kept.push({ ...hit, seen: detached(hit.seen) });
  }
}
