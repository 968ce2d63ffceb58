// How much exact repeating makes a loop. Healthy repeats end, so all of this is about a text that ends in one.
import type { RequestFacts } from "../../apis/request.js";
import { namesCount } from "./asked-for.js";
import type { Repeat } from "./probe.js";

/** Any one of these is enough in a reply that was cut: the longer the unit, the fewer copies. */
const ENOUGH = [
  { copies: 8, length: 512 },
  { copies: 4, length: 1280 },
  { copies: 3, length: 2048 },
];
/** Blank rows, zeros, and the rules and padding of a wide table run on for longer in healthy replies. */
const ENOUGH_DATA = 4096;
/** A fraction's digits and lists of short values also repeat in healthy replies, though not for as long. */
const ENOUGH_FIGURES = 1536;
const MANY_FIGURES = 1000;
/** Retry may cut a stream at this. */
export const CERTAIN = { copies: 8, length: 12_000, data: 14_000 };

/** Line breaks, also as JSON escapes them, and the end of a Base64 text. */
const NOT_BASE64 = /\\[rn]|^[rn]|[\r\n\\=]/g;
const PADDING = /^([ =_─-])\1+$/;
const FIGURES = /^\s*[\d=_─-][\d.\s=_─-]*$/;
/** Slanted strokes, or lines too short to be a table's rows. */
const DRAWING = /\\ | \\| \/|\n[^\w,\n]{1,5}\n[^\w,\n]{1,5}\n/;
const FILLER = /null|none|false|nan\b|<\/?t[dr]>/gi;

const hasFewLetters = (text: string, oneIn: number) => (text.match(/\p{L}/gu)?.length ?? 0) < text.length / oneIn;

/** Base64 of one byte over and over, as in silence or a plain image. The text may start anywhere in a group of four. */
export function isBlankBase64(text: string): boolean {
  const digits = text.replace(NOT_BASE64, "");
  if (!/^[A-Za-z\d+/]{16,}$/.test(digits)) return false;
  return [0, 1, 2, 3].some((start) => new Set(Buffer.from(digits.slice(start), "base64")).size === 1);
}

/** Empty cells, zeros, padding and the rules of a table: healthy replies hold long stretches of these. */
export function isBlankData(text: string): boolean {
  if (isBlankBase64(text) || PADDING.test(text)) return true;
  const rest = text.replace(FILLER, (filler) => ",".repeat(filler.length));
  return hasFewLetters(rest, 4) && /[|,]/.test(rest) && !DRAWING.test(rest);
}

/** The least length of a run that may be a loop, by what it is made of. */
function shortestLoop({ sample, from }: Repeat): number {
  // A file has a header. Without one, this is a single token that an engine is stuck on.
  if (isBlankBase64(sample) && from > 0) return Infinity;
  if (isBlankData(sample) && new Set(sample.match(/\d/g)).size <= 2) return ENOUGH_DATA;
  const isFigures = FIGURES.test(sample) || (hasFewLetters(sample, 2) && /[\d|,"<[{=_]/.test(sample));
  return isFigures ? ENOUGH_FIGURES : 0;
}

const isData = (run: Repeat) => shortestLoop(run) > 0;

/** Token 0 in most vocabularies, which is what an engine writes once its numbers have overflowed. */
const isOverflow = ({ sample, from, to }: Repeat) => /^!+$/.test(sample) && to - from >= 96;

const reaches = ({ from, to, period }: Repeat, least: { copies: number; length: number }) =>
  to - from >= Math.max(least.length, least.copies * period);

export const isLikely = (run: Repeat) =>
  isOverflow(run) || (ENOUGH.some((least) => reaches(run, least)) && run.to - run.from >= shortestLoop(run));

export const isCertain = (run: Repeat) =>
  reaches(run, CERTAIN) && (run.to - run.from >= CERTAIN.data || !isData(run)) && !isBlankBase64(run.sample);

/**
 * For an answer that is said to be complete. Blank data may rightly fill it, and so may a fraction's digits if the
 * prompt names how many.
 */
export const isCertainAtEnd = (run: Repeat, request: RequestFacts) =>
  isCertain(run) && !isBlankData(run.sample) && !(isData(run) && namesCount(request, MANY_FIGURES));
