// Finds raw tokenizer pieces in a text. Byte-level BPE writes a space as Ġ and a newline as Ċ. SentencePiece writes a
// space as ▁, and a byte that it has no piece for as <0x0A>.
import { among, EDGE } from "./characters.js";

/** What a piece would stand for, if the detokenizer had failed to decode it. */
export type PieceSort = "bpe-space" | "bpe-newline" | "bpe-bytes" | "sp-space" | "sp-newline" | "sp-bytes";

/** Pieces in a row. It takes its sort and its name from the first. */
export interface PieceRun {
  sort: PieceSort;
  piece: string;
  offset: number;
  length: number;
  /** The character before it. */
  before: number;
  /** Its bytes spell an emoji or a Korean syllable, which may stand between spaces. */
  standsAlone: boolean;
}

const ANGLE = 0x3c;
const SORTS: Record<string, PieceSort | undefined> = { Ġ: "bpe-space", Ċ: "bpe-newline", "▁": "sp-space" };
/** BPE writes most bytes past ASCII as Latin letters, so that ’ is âĢĻ. No word has such a capital after a small letter. */
const CAPITAL_BYTES = "ĢĤĦĨĪĬĮİĲĴĶĹĻĽĿŁŃ";
const isLeadByte = among("âãäåæçèéïð");
const isCapitalByte = among(CAPITAL_BYTES);

const PIECE = new RegExp(`[ĠĊ▁${CAPITAL_BYTES}]`);
/** One range is three times as fast to search for as its members, and most languages have nothing in it. */
const NEAR_PIECE = /[Ċ-Ń▁]/;

/** False for a text that has no piece, nor the start of one. */
export const mayHoldPiece = (text: string) =>
  (NEAR_PIECE.test(text) && PIECE.test(text)) || text.includes("<0") || text.endsWith("<");

const BYTE_TAG = /^<0x[0-9A-F]{2}>$/;
const BYTE_TAG_START = /^<(?:0(?:x[0-9A-F]{0,2})?)?$/;

export class PieceRuns {
  sawPiece = false;
  /** A byte has come that is no part of a UTF-8 text, so the byte tags are data, as in a hex dump. */
  isDump = false;
  private run: PieceRun | undefined;
  /** The start of what may be a byte's tag, and the character before it. */
  private tag = "";
  private beforeTag = EDGE;
  /** How many more bytes the UTF-8 character needs. */
  private missingBytes = 0;

  constructor(private readonly onRun: (run: PieceRun, after: number) => void) {}

  get isInTag(): boolean {
    return this.tag !== "";
  }

  step(code: number, before: number, offset: number): void {
    const character = String.fromCharCode(code);
    if (this.isInTag && this.readTag(this.tag + character, offset)) return;
    const sort = code > 0xff ? SORTS[character] : undefined;
    if (code === ANGLE) {
      this.tag = character;
      this.beforeTag = before;
    } else if (sort) this.extend(sort, character, before, offset);
    else {
      this.endRun(code);
      if (code > 0xff && isLeadByte(before) && isCapitalByte(code))
        this.extend("bpe-bytes", String.fromCharCode(before, code), before, offset - 1);
    }
  }

  endRun(after: number): void {
    const { run } = this;
    if (run === undefined) return;
    this.run = undefined;
    this.isDump ||= this.missingBytes > 0 && after !== EDGE;
    this.onRun(run, after);
  }

  /** Says whether the character at `offset`, which ends `tag`, was part of a byte's tag. */
  private readTag(tag: string, offset: number): boolean {
    this.tag = BYTE_TAG_START.test(tag) ? tag : "";
    if (this.isInTag) return true;
    const isByte = BYTE_TAG.test(tag);
    if (isByte) this.byte(Number.parseInt(tag.slice(3), 16), offset + 1 - tag.length);
    else this.endRun(ANGLE);
    return isByte;
  }

  private byte(value: number, offset: number): void {
    const continues = value >= 0x80 && value < 0xc0;
    const starts = (value >= 0xc2 && value <= 0xf4) || value === 0x0a || value === 0x09;
    this.isDump ||= this.missingBytes > 0 ? !continues : !starts;
    const sort = value < 0x80 ? "sp-newline" : "sp-bytes";
    if (this.run?.sort !== sort) this.endRun(ANGLE);
    this.missingBytes = continues ? this.missingBytes - 1 : [0xc0, 0xe0, 0xf0].filter((lead) => value >= lead).length;
    const run = this.extend(sort, value < 0x80 ? "<0x0A>" : "<0xNN>", this.beforeTag, offset);
    run.standsAlone ||= value === 0xf0 || (value >= 0xea && value <= 0xed);
  }

  private extend(sort: PieceSort, piece: string, before: number, offset: number): PieceRun {
    this.run ??= { sort, piece, offset, length: 0, before, standsAlone: false };
    this.run.length++;
    this.sawPiece = true;
    return this.run;
  }
}
