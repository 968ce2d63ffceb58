// Follows a text as it streams, and knows whether a marker stands in Markdown or HTML code or in a quoted string.
// A span hides its markers only once it closes, so that a stray quote cannot hide a leak. Repair cannot wait for that,
// and has the tests in before.ts.

import { codesOf, isBlank, isDigit, isLetter, isWordCharacter } from "../characters.js";
import { CodeBlocks, MARKER } from "./code-blocks.js";
import { OpenSpans, Reach } from "./spans.js";

const LF = 0x0a;
const ANGLE = 0x3c;
const TICK = 0x60;
const TILDE = 0x7e;
const BACKSLASH = 0x5c;
const APOSTROPHE = 0x27;
const CURLY_APOSTROPHE = 0x2019;

const code = (character: string) => character.charCodeAt(0);
const CLOSER_OF = new Map(["“”", "‘’", "「」", "『』", "«»"].map((pair) => [code(pair), pair.charCodeAt(1)]));

const DELIMITER = 1;
const NOTABLE = 2;
const CLASSES = new Uint8Array(0x10000);
for (const delimiter of [..."`~\"'\\"].map(code).concat(...CLOSER_OF)) CLASSES[delimiter] = DELIMITER;
for (const character of "\n<") CLASSES[code(character)] = NOTABLE;

const classOf = (character: number) => CLASSES[character] as number;

/** HTML's elements for code. */
const CODE_ELEMENTS = ["pre", "code", "kbd", "samp", "tt"];
const LONGEST_TAG = "</code".length;

export class QuoteTracker<T> extends OpenSpans<T> {
  private readonly blocks = new CodeBlocks();
  private previous = LF;
  /** The delimiter that is being repeated, or 0. */
  private runOf = 0;
  private runLength = 0;
  private beforeRun = 0;
  private runStartsLine = false;
  /** The last run of backslashes was odd. */
  private escapes = false;

  /** The start of an HTML tag, while its name is being read. */
  private tag = "";

  plain(text: string, from: number, to: number): void {
    let at = from;
    const codes = codesOf(text);
    while (at < to) {
      if (this.runOf === 0 && !this.blocks.atLineStart && this.tag === "") {
        const start = at;
        while (at < to && classOf(codes[at] as number) === 0) at++;
        if (at > start) this.previous = codes[at - 1] as number;
        if (at === to) break;
      }
      this.step(codes[at++] as number);
    }
  }

  /** Steps over a marker, and says in what sort of code block it stands. The caller may then add it to `kept`. */
  marker(): "fenced" | "indented" | undefined {
    this.step(MARKER);
    if (this.blocks.fenced) return "fenced";
    return this.blocks.indented ? "indented" : undefined;
  }

  end(): void {
    if (this.runOf !== 0) this.endRun(LF);
    this.endSpans(Reach.Text);
  }

  private step(character: number): void {
    const before = this.previous;
    this.previous = character;
    if (this.runOf === character && character !== 0) {
      this.runLength++;
      return;
    }
    if (this.runOf !== 0) this.endRun(character);
    if (character === ANGLE || this.tag !== "") this.readTag(character);
    const { blocks } = this;
    if (character === LF) {
      this.endSpans(blocks.lineIsBlank ? Reach.Paragraph : Reach.Line);
      blocks.endLine(before);
    } else {
      const startsLine = blocks.atLineStart;
      if (startsLine) blocks.readLineStart(character, before);
      if (classOf(character) !== DELIMITER) return;
      this.runOf = character;
      this.runLength = 1;
      this.beforeRun = before;
      this.runStartsLine = startsLine;
    }
  }

  private readTag(character: number): void {
    const { tag } = this;
    const goesOn = tag.length < LONGEST_TAG && (isLetter(character) || (tag === "<" && character === 0x2f));
    this.tag = character === ANGLE ? "<" : goesOn ? tag + String.fromCharCode(character) : "";
    if (this.blocks.fenced || (character !== 0x3e && character !== 0x20)) return;
    const closes = tag.startsWith("</");
    const element = CODE_ELEMENTS.indexOf(tag.slice(closes ? 2 : 1));
    if (element < 0) return;
    const open = this.find(ANGLE, element);
    if (!closes) this.open(ANGLE, element, tag === "<pre" ? Reach.Text : Reach.Paragraph, open);
    else if (open >= 0) this.close(open);
  }

  private endRun(after: number): void {
    const { runOf: delimiter, runLength: length } = this;
    this.runOf = 0;
    if (delimiter === BACKSLASH) this.escapes = length % 2 === 1;
    else if (this.blocks.fenced) this.blocks.maybeCloseFence(delimiter, length, after, this.runStartsLine);
    else if (delimiter === TICK || delimiter === TILDE) {
      const isFence = length >= 3 && this.runStartsLine && this.find(delimiter, length) < 0;
      if (isFence) {
        this.blocks.openFence(delimiter, length, after);
        this.endSpans(Reach.Text);
      } else if (delimiter === TICK) this.ticks(length, after);
    } else {
      const unescaped = this.beforeRun === BACKSLASH && this.escapes ? length - 1 : length;
      if (unescaped > 0) this.quotes(delimiter, unescaped, after);
    }
  }

  private ticks(length: number, after: number): void {
    const open = this.find(TICK, length);
    if (open >= 0 && !(length === 1 && this.looksLikeOpener(after))) this.close(open);
    else if (length > 1 || !isLetter(this.beforeRun) || !isLetter(after)) {
      const reach = length >= 3 ? Reach.Text : Reach.Paragraph;
      this.open(TICK, length, after === 0x20 ? Reach.Line : reach, open);
    }
  }

  private quotes(quote: number, length: number, after: number): void {
    const before = this.beforeRun;
    const closer = CLOSER_OF.get(quote);
    if (closer !== undefined) {
      this.open(closer, 1, Reach.Line, this.find(closer, 1));
      return;
    }
    const single = quote === APOSTROPHE || quote === CURLY_APOSTROPHE;
    if (single && length === 1 && isLetter(before) && isLetter(after)) return;
    const straight = quote < 0x80;
    const size = straight && length === 3 ? 3 : 1;
    const open = this.find(quote, size);
    if (open >= 0 && !(straight && size === 1 && this.looksLikeOpener(after))) this.close(open);
    else if (size === 3) this.open(quote, 3, Reach.Text, -1);
    else if (straight && length % 2 === 1) {
      const trails = single ? isWordCharacter(before) && after !== MARKER : isDigit(before);
      if (!trails && (isBlank(before) || !isBlank(after) || "([{=,".includes(String.fromCharCode(before)))) {
        this.open(quote, 1, Reach.Line, open);
      }
    }
  }

  /** Such a delimiter starts afresh, so that one stray earlier in the line does not turn every pair inside out. */
  private looksLikeOpener(after: number): boolean {
    return isBlank(this.beforeRun) && (after === MARKER || isWordCharacter(after));
  }
}
