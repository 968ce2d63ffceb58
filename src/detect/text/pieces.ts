// Whether the tokenizer pieces in a text stand for its whitespace and characters, or are only letters and examples.
import { among, codeAt, EDGE, isBlank, isDigit, isLetter } from "./characters.js";
import { mayHoldPiece, type PieceRun, PieceRuns } from "./piece-runs.js";

export interface Artifact {
  piece: string;
  offset: number;
  /** In how many places pieces stand for text. */
  count: number;
}

const SPACE = 0x20;
const LF = 0x0a;
const BACKTICK = 0x60;
/** So many in a row, with no real space between, are a fault even in a text that is otherwise sound. */
const STREAK = 8;
/** Spaces before the first piece are counted only so far, so that sound text can soon be skipped. */
const ENOUGH_SPACES = 64;

const isQuote = among("`\"'“‘(");
const isPunctuation = among(".,!?:;)]{}。！？，：");
const isListMark = among("*-+");
const isLowerCase = (code: number) => code > 0 && /\p{Ll}/u.test(String.fromCharCode(code));
const isAnyLetter = (code: number) => code > 0 && /\p{L}/u.test(String.fromCharCode(code));

const isIndent = ({ sort, length, before }: PieceRun, after: number) =>
  sort.endsWith("space") && before === LF && length > 1 && (isLetter(after) || isListMark(after));

/** Whether a run stands where its whitespace or character would. */
function standsForText({ sort, length, before, standsAlone }: PieceRun, after: number): boolean {
  const isGlued = !isBlank(before) && !isQuote(before);
  switch (sort) {
    case "sp-newline":
      return isGlued && before !== EDGE && !isBlank(after);
    case "sp-bytes":
      return !isQuote(before) && (standsAlone || isAnyLetter(before) || isAnyLetter(after));
    case "sp-space":
      // A sparkline's ▁ stands among other blocks, and a form's blank is a long row of them.
      return isGlued && length < 3 && (isAnyLetter(after) || isDigit(after));
    case "bpe-bytes":
      return true;
    default:
      // In Maltese Ġ and Ċ are capitals, which follow no small letter.
      return isLowerCase(before) || isPunctuation(before) || isDigit(before);
  }
}

/** This is also how a Maltese name stands in a list, so it adds to the count but proves nothing alone. */
const mayBeCapital = ({ sort, length, before }: PieceRun) =>
  (sort === "bpe-space" || sort === "bpe-newline") && length === 1 && !isLowerCase(before);

/** Follows a text, and weighs the pieces in it against its real spaces and newlines. */
export class PieceCheck {
  private readonly runs = new PieceRuns((run, after) => this.weigh(run, after));
  private readonly real = { spaces: 0, newlines: 0 };
  private readonly pieces = { spaces: 0, newlines: 0, bytes: 0, indents: 0 };
  /** Runs with no real space between them, and how many real spaces had come when the last one ended. */
  private readonly streak = { length: 0, longest: 0, atSpace: 0 };
  private first: PieceRun | undefined;
  /** A piece has stood by itself or in quotes, as in talk about tokenizers. */
  private isTalkedAbout = false;

  /** `offset` is that of the text's start, and `previous` the character before it. */
  push(text: string, offset: number, previous: number): void {
    const { runs, real } = this;
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) real.newlines++;
    const needsReading = runs.sawPiece || runs.isInTag || mayHoldPiece(text);
    for (let at = 0; at < text.length && (needsReading || real.spaces < ENOUGH_SPACES); at++) {
      const code = codeAt(text, at);
      if (needsReading) runs.step(code, at > 0 ? codeAt(text, at - 1) : previous, offset + at);
      if (code === SPACE && (runs.sawPiece || real.spaces < ENOUGH_SPACES)) real.spaces++;
    }
  }

  /** For a text that has ended. */
  artifact(): Artifact | undefined {
    this.runs.endRun(EDGE);
    const { first, pieces, real } = this;
    if (first === undefined || (this.runs.isDump && first.piece.startsWith("<"))) return undefined;
    const isBrokenThroughout = pieces.spaces > real.spaces;
    const isBrokenInPart =
      pieces.newlines > real.newlines || pieces.bytes > 0 || pieces.indents > 1 || this.streak.longest >= STREAK;
    if (!isBrokenThroughout && (this.isTalkedAbout || !isBrokenInPart)) return undefined;
    return { piece: first.piece, offset: first.offset, count: pieces.spaces + pieces.newlines + pieces.bytes };
  }

  private weigh(run: PieceRun, after: number): void {
    const { pieces, streak, real } = this;
    const { sort, before } = run;
    if (isIndent(run, after)) pieces.indents++;
    else if (!standsForText(run, after)) {
      this.isTalkedAbout ||= before === SPACE || before === BACKTICK || (isQuote(before) && !isLetter(after));
      return;
    } else if (sort.endsWith("space")) pieces.spaces++;
    else if (sort.endsWith("newline")) pieces.newlines++;
    else pieces.bytes++;
    if (!mayBeCapital(run)) this.first ??= run;
    streak.length = real.spaces === streak.atSpace ? streak.length + 1 : 1;
    streak.longest = Math.max(streak.longest, streak.length);
    streak.atSpace = real.spaces;
  }
}

/** For a call's arguments, which are at hand whole. A byte's tag is data there, as in a hex dump. */
export function artifactInJson(json: string): Artifact | undefined {
  if (!/[ĠĊ▁]/.test(json)) return undefined;
  // Of the same length, so that offsets hold. The spaces of JSON's own layout are no sign of sound text.
  const text = json
    .replaceAll("\\n", "\r\n")
    .replace(/(?<=[":,{[]) /g, "\t")
    .replaceAll("<0x", "<0X");
  const check = new PieceCheck();
  check.push(text, 0, EDGE);
  return check.artifact();
}
