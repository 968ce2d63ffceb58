// How much repeating makes a loop. Healthy repeats end, so all of this is about a text that ends in one.
import type { RequestFacts } from "../../apis/request.js";
import type { Run } from "./probe.js";

/** Any one of these is enough in a reply that was cut: the longer the unit, the fewer copies. */
const ENOUGH = [
  { copies: 8, length: 512 },
  { copies: 5, length: 2048 },
  { copies: 4, length: 8192 },
];
/** Blank rows, zeros, and the rules and padding of a wide table run on for longer in healthy replies. */
const ENOUGH_DATA = 4096;
export const CERTAIN = { copies: 8, length: 12_000, data: 14_000 };

/** Bytes that are all 0 or all 255, as in silence or a plain image, perhaps wrapped into lines. */
const BLANK_BASE64 = /^(?:[A\r\n]|\\n)*A(?:[A\r\n]|\\n?)*$|^\/+$/;
const FILLER = /null|none|false|nan\b|<\/?t[dr]>/gi;

export function isData({ sample }: Run): boolean {
  if (BLANK_BASE64.test(sample)) return true;
  const rest = sample.replace(FILLER, "");
  const letters = rest.match(/\p{L}/gu)?.length ?? 0;
  return letters < sample.length / 2 && (rest !== sample || /[\d|,"<[{=_─-]|^ +$/.test(sample));
}

/** Token 0 in most vocabularies, which is what an engine writes once its numbers have overflowed. */
const isOverflow = ({ sample, from, to }: Run) => /^!+$/.test(sample) && to - from >= 96;

const reaches = ({ from, to, period }: Run, least: { copies: number; length: number }) =>
  to - from >= Math.max(least.length, least.copies * period);

export const isLikely = (run: Run) =>
  isOverflow(run) ||
  (ENOUGH.some((least) => reaches(run, least)) && (run.to - run.from >= ENOUGH_DATA || !isData(run)));

export const isCertain = (run: Run) =>
  reaches(run, CERTAIN) && (run.to - run.from >= CERTAIN.data || !isData(run)) && !BLANK_BASE64.test(run.sample);

const ASKS_FOR_COPIES =
  /\d\d ?(?:times|copies|x\b|×|次|遍|回|mal\b|fois|veces)|\d{3} (?:lines|rows|\w+ repeats)|(?:hundred|thousand) times|forever|repeat the word/gi;
const NEARBY = 200;

/** The prompt asks for many copies of these words, or itself repeats them in this way. */
export function isAskedFor({ sample, period }: Run, request: RequestFacts): boolean {
  const words = sample.match(/\p{L}{1,8}/gu) ?? [];
  const word = words.reduce((longest, one) => (one.length > longest.length ? one : longest), "").toLowerCase();
  if (word === "") return false;
  return request.promptMatches((text) => {
    const at = text.indexOf(sample);
    if (at >= 0 && text.startsWith(sample, at + period)) return true;
    for (const { index } of text.matchAll(ASKS_FOR_COPIES)) {
      if (
        text
          .slice(Math.max(0, index - NEARBY), index + NEARBY)
          .toLowerCase()
          .includes(word)
      )
        return true;
    }
    return false;
  });
}
