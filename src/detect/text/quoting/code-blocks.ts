import { isBlank, isDigit, isLetter } from "../characters.js";

/** Stands for a marker where a character is expected. */
export const MARKER = 0xe000;

const LIST_MARKS = [..."-*+.)"].map((mark) => mark.charCodeAt(0));
/** What may come before a fence on its line: a block quote's or a list item's marks. */
const isLinePrefix = (character: number) => character === 0x3e || isDigit(character) || LIST_MARKS.includes(character);

/** Follows the starts of a text's lines, and knows whether Markdown's fenced or indented code is open. */
export class CodeBlocks {
  /** Nothing but blanks and a quote's or a list's marks has come on this line. */
  atLineStart = true;
  lineIsBlank = true;
  indented = false;
  private column = 0;
  /** Where the open list item's text starts. Code in it is indented from there. */
  private listColumn = 0;
  private mayIndent = false;
  private sawText = false;

  /** The open fence's character, or 0. */
  private fence = 0;
  private fenceLength = 0;
  private fenceColumn = 0;
  private onFenceLine = false;
  /** The open fence may hold Markdown, and this many fences in it are open. */
  private mayNest = false;
  private nested = 0;

  get fenced(): boolean {
    return this.fence !== 0;
  }

  readLineStart(character: number, before: number): void {
    if (isBlank(character)) {
      this.column += character === 0x09 ? 4 : 1;
      if (LIST_MARKS.includes(before) && !this.fenced && !this.indented) this.listColumn = this.column;
      return;
    }
    const isPrefix = isLinePrefix(character);
    if (this.lineIsBlank) {
      // A nested list is no code, and reasoning often ends in one.
      const startsCode = this.mayIndent && !isPrefix;
      this.indented = !this.fenced && this.column >= this.listColumn + 4 && (this.indented || startsCode);
      this.listColumn = Math.min(this.listColumn, this.column);
      this.lineIsBlank = false;
    }
    if (isPrefix) this.column++;
    else {
      this.atLineStart = false;
      this.sawText ||= character !== MARKER;
    }
  }

  endLine(last: number): void {
    // Markdown wants a blank line before indented code; models often make do with a colon.
    this.mayIndent = this.sawText && (this.lineIsBlank || last === 0x3a);
    this.atLineStart = this.lineIsBlank = true;
    this.onFenceLine = false;
    this.column = 0;
  }

  openFence(delimiter: number, length: number, after: number): void {
    this.fence = delimiter;
    this.fenceLength = length;
    this.fenceColumn = this.column;
    this.onFenceLine = true;
    this.mayNest = after === 0x6d || isBlank(after); // "md", "markdown", or no language
    this.nested = 0;
    this.indented = false;
  }

  maybeCloseFence(delimiter: number, length: number, after: number, startsLine: boolean): void {
    if (delimiter !== this.fence || length < this.fenceLength) return;
    const alone = startsLine && this.column < this.fenceColumn + 4 && (after === MARKER || isBlank(after));
    // Models nest fences of one length, though Markdown does not allow it. An inner one shows by its language.
    if (this.mayNest && startsLine && isLetter(after)) this.nested++;
    else if (alone && this.nested > 0 && length === this.fenceLength) this.nested--;
    else if (alone || this.onFenceLine) this.fence = 0;
  }
}
