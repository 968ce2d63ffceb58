// Whether a text that has long said nothing new is in a loop. Tables, lists and code repeat their wording too, so the
// text's last lines decide how much it takes.
import type { RequestFacts } from "../../apis/request.js";
import { isAskedFor, isBlankData } from "./exact.js";

export interface Stall {
  /** How many characters have said nothing new, and how many came before them. */
  length: number;
  from: number;
  /** The text's last characters. */
  tail: string;
  wasCut: boolean;
}

const ENOUGH = { prose: 1400, code: 1600, countingCode: 3600, completed: 1800 };
/** A list that was meant starts with the reply, or after a line about it. A loop is something that a reply falls into. */
const LATE_START = 512;
/** Numbers that are no counter are data, once there are more than this many different ones. */
const FEW_NUMBERS = 12;
const MANY_COPIES = 50;
const WINDOW = 16;
const CODE_SYMBOL = /[_{}[\]<>|;\\$@&\t]|\w\(|\)(?=;)|"(?=[,:])|[a-z]\.[a-z]/gi;
/** Chinese and Japanese put no space between words. */
const WORD_GAP = /[\p{L}\d] \p{L}|[\u3040-\u9fff]{2}/gu;
const IS_LIST = /",\s/;
const LIST_NUMBER = /^ *\d+[.)] /gm;

const share = (text: string, pattern: RegExp) => (text.match(pattern)?.length ?? 0) / text.length;
const numbersIn = (text: string) => (text.match(/\d+/g) ?? []).map((digits) => Number(digits.slice(-9)));

const isProse = (text: string) =>
  share(text, CODE_SYMBOL) < 1 / 50 && share(text, /\d/g) < 1 / 4 && share(text, WORD_GAP) > 1 / 33;

/** The highest number that a counter in the text has reached, and how many different numbers are no part of one. */
function counterIn(text: string): { highest: number | undefined; others: number } {
  const inOrder = numbersIn(text);
  const numbers = new Set(inOrder);
  const isInRow = (number: number) =>
    [-2, -1, 0].some((first) => [0, 1, 2].every((step) => numbers.has(number + first + step)));
  // A counter does not come back to a number, as the steps of a round do.
  const isPassed = (number: number) => inOrder.lastIndexOf(number) - inOrder.indexOf(number) < inOrder.length / 2;
  const counted = [...numbers].filter((number) => number > FEW_NUMBERS && isInRow(number) && isPassed(number));
  return { highest: counted.length > 0 ? Math.max(...counted) : undefined, others: numbers.size - counted.length };
}

/** In any language, a prompt that asks for a long sequence names its length or its last number. */
function namesCount(prompt: string, reached: number): boolean {
  for (const [digits] of prompt.matchAll(/(?<![\d.:/])\d{1,3}(?:[,. ]?\d{3})?(?![\d:/])/g)) {
    const number = Number(digits.replace(/\D/g, ""));
    const isYear = number > 1900 && number < 2100 && number !== 2000;
    if (number >= reached && !isYear) return true;
  }
  return false;
}

/** The share of a text's short windows that have not come before in it. */
function shareOfNew(text: string): number {
  const windows = Array.from({ length: text.length - WINDOW }, (_, at) => text.slice(at, at + WINDOW));
  return new Set(windows).size / windows.length;
}

/**
 * Healthy code and data may be all of one shape for a long stretch. So the stretch must be most of the text, or the tail
 * must be near copies; and the more digits it has, the likelier they are what it says, and the nearer the copies must be.
 */
function isStuckCode({ length, from, tail }: Stall): boolean {
  const text = tail.replace(LIST_NUMBER, "").replace(/ +/g, " ");
  if (length < ENOUGH.code || isBlankData(text)) return false;
  const digits = share(text, /\d/g);
  const isMostOfText = length > from * 1.25;
  if (counterIn(text).highest !== undefined) {
    const hasWords = share(text, /\p{L}/gu) > digits;
    return isMostOfText && length >= ENOUGH.countingCode && hasWords && shareOfNew(text.replace(/\d+/g, "0")) < 0.15;
  }
  if (!isMostOfText) return digits < 1 / 16 && shareOfNew(text) < 0.3 && !IS_LIST.test(text);
  if (digits < 1 / 100) return true;
  return shareOfNew(text) < (digits < 1 / 4 ? 0.3 : 0.1);
}

function wasMeant({ from, tail, wasCut }: Stall, highest: number | undefined, request: RequestFacts): boolean {
  const asksFor = (least: number) => request.promptMatches((prompt) => namesCount(prompt, least));
  const isWholeReply = from < LATE_START;
  if (isAskedFor(tail.slice(-64, -32), request)) return true;
  if (highest === undefined) return !wasCut && ((isWholeReply && isProse(tail)) || asksFor(MANY_COPIES));
  // A model that counted and then stopped by itself had reached the end of its list.
  const isRows = isWholeReply && !isProse(tail) && tail.includes("\n");
  return !wasCut || isRows || asksFor(highest);
}

export function isVaryingLoop(stall: Stall, request: RequestFacts): boolean {
  if (stall.length < (stall.wasCut ? ENOUGH.prose : ENOUGH.completed)) return false;
  const { highest, others } = counterIn(stall.tail);
  return others <= FEW_NUMBERS && (isProse(stall.tail) || isStuckCode(stall)) && !wasMeant(stall, highest, request);
}
