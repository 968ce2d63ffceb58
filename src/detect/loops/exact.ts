// How much exact repeating makes a loop. Healthy repeats end, so all of this is about a text that ends in one.
import type { RequestFacts } from "../../apis/request.js";
import type { Repeat } from "./probe.js";

/** Any one of these is enough in a reply that was cut: the longer the unit, the fewer copies. */
const ENOUGH = [
  { copies: 8, length: 512 },
  { copies: 5, length: 2048 },
  { copies: 4, length: 8192 },
];
/** Blank rows, zeros, and the rules and padding of a wide table run on for longer in healthy replies. */
const ENOUGH_DATA = 4096;
/** So do a fraction's digits and lists of short values, though less far. */
const ENOUGH_FIGURES = 1536;
export const CERTAIN = { copies: 8, length: 12_000, data: 14_000 };

/** Bytes that are all 0 or all 255, as in silence or a plain image, perhaps wrapped into lines. */
const BLANK_BASE64 = /^(?=.*A)n?(?:[A\r\n\\]|(?<=\\)n)+$|^\/+$/s;
const PADDING = /^([ =_─-])\1+$/;
const FIGURES = /^\s*[\d=_─-][\d.\s=_─-]*$/;
/** Slanted strokes, or lines too short to be a table's rows. */
const DRAWING = /\\ | \\| \/|\n[^\w,\n]{1,5}\n[^\w,\n]{1,5}\n/;
const FILLER = /null|none|false|nan\b|<\/?t[dr]>/gi;

const hasFewLetters = (text: string, oneIn: number) => (text.match(/\p{L}/gu)?.length ?? 0) < text.length / oneIn;

/** Empty cells, zeros, padding and the rules of a table: healthy replies hold long stretches of these. */
export function isBlankData(text: string): boolean {
  if (BLANK_BASE64.test(text) || PADDING.test(text)) return true;
  const rest = text.replace(FILLER, (filler) => ",".repeat(filler.length));
  return hasFewLetters(rest, 4) && /[|,]/.test(rest) && !DRAWING.test(rest);
}

/** The least length of a run that may be a loop, by what it is made of. */
function shortestLoop({ sample }: Repeat): number {
  if (isBlankData(sample)) return ENOUGH_DATA;
  const isFigures = FIGURES.test(sample) || (hasFewLetters(sample, 2) && /[\d|,"<[{=_]/.test(sample));
  return isFigures ? ENOUGH_FIGURES : 0;
}

export const isData = (run: Repeat) => shortestLoop(run) > 0;

/** Token 0 in most vocabularies, which is what an engine writes once its numbers have overflowed. */
const isOverflow = ({ sample, from, to }: Repeat) => /^!+$/.test(sample) && to - from >= 96;

const reaches = ({ from, to, period }: Repeat, least: { copies: number; length: number }) =>
  to - from >= Math.max(least.length, least.copies * period);

export const isLikely = (run: Repeat) =>
  isOverflow(run) || (ENOUGH.some((least) => reaches(run, least)) && run.to - run.from >= shortestLoop(run));

export const isCertain = (run: Repeat) =>
  reaches(run, CERTAIN) && (run.to - run.from >= CERTAIN.data || !isData(run)) && !BLANK_BASE64.test(run.sample);

const ASKS_FOR_COPIES =
  /\d\d ?(?:times|copies|x\b|×|次|遍|回|mal\b|fois|veces)|\d{3} (?:lines|rows|\w+ repeats)|(?:hundred|thousand) times|forever|repeat the word/gi;
const NEARBY = 200;

/** The prompt asks for many copies of these words, or itself repeats them in this way. */
export function isAskedFor(sample: string, request: RequestFacts): boolean {
  const words = sample.match(/\p{L}{1,8}/gu) ?? [];
  const word = words.reduce((longest, one) => (one.length > longest.length ? one : longest), "").toLowerCase();
  if (word === "") return false;
  return request.promptMatches((text) => {
    const at = text.indexOf(sample);
    if (at >= 0 && text.includes(sample, at + 1)) return true;
    const around = (index: number) => text.slice(Math.max(0, index - NEARBY), index + NEARBY).toLowerCase();
    for (const { index } of text.matchAll(ASKS_FOR_COPIES)) if (around(index).includes(word)) return true;
    return false;
  });
}
