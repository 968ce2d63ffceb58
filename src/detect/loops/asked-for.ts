// Whether the prompt asked for the repeats, which are then no loop.
import type { RequestFacts } from "../../apis/request.js";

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

/** Up to six digits, perhaps with a thousands separator, that are no part of a version, a time or a date. */
const NUMBER = /(?<![\d.:/])\d{1,3}(?:[,. ]?\d{3})?(?![\d:/])/g;

const isYear = (number: number) => number > 1900 && number < 2100 && number !== 2000;

/** In any language, a prompt that asks for a long sequence names its length or its last number. */
export function namesCount(request: RequestFacts, least: number): boolean {
  return request.promptMatches((text) => {
    for (const [digits] of text.matchAll(NUMBER)) {
      const number = Number(digits.replace(/\D/g, ""));
      if (number >= least && !isYear(number)) return true;
    }
    return false;
  });
}
