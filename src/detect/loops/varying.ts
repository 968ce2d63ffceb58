// Whether a text that has long said nothing new is in a loop. Tables, lists and code repeat their wording too, so the
// text's last lines decide how much it takes.
import type { RequestFacts } from "../../apis/request.js";
import { isAskedFor, namesCount } from "./asked-for.js";
import { isBlankData } from "./exact.js";
import type { Repeat } from "./probe.js";

export interface StaleStretch {
  /** How many characters have said nothing new, and how many came before them. */
  length: number;
  from: number;
  /** The text's last characters. */
  tail: string;
}

/** How long a stretch must be, in characters. `exact` is for one that ends in a few exact copies. */
const ENOUGH = { exact: 1200, least: 1900, late: 3000, countingCode: 3600 };
/** A list that was asked for starts before this offset, after at most a line about it. Loops tend to start later. */
const LATE_START = 512;
/** Past this, a number in the prompt excuses nothing. An agent's prompt is full of numbers. */
const AFTER_INTRODUCTION = 2048;
/** Labels and answer keys have lines shorter than this, and little to choose from. */
const SHORT_LINE = 36;
/** Numbers that are no counter are data, once there are more than this many different ones. */
const FEW_NUMBERS = 12;
const MANY_COPIES = 50;
const WINDOW = 16;
const CODE_SYMBOL = /[_{}[\]<>|;\\$@&\t]|\w\(|\)(?=;)|"(?=[,:])|[a-z]\.[a-z]/gi;
/** Chinese and Japanese put no space between words. */
const WORD_GAP = /[\p{L}\d] \p{L}|[\u3040-\u9fff]{2}/gu;
const JSON_FIELD = /"[,:] /g;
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

/** The share of a text's short windows that have not come before in it. */
function shareOfNew(text: string): number {
  const windows = Array.from({ length: text.length - WINDOW }, (_, at) => text.slice(at, at + WINDOW));
  return new Set(windows).size / windows.length;
}

/**
 * Healthy code and data may be all of one shape for a long stretch. So the stretch must be most of the text, or the tail
 * must be near copies; and the more digits it has, the likelier they are what it says, and the nearer the copies must be.
 */
function isStuckCode({ length, from, tail }: StaleStretch): boolean {
  const text = tail.replace(LIST_NUMBER, "").replace(/ +/g, " ");
  if (isBlankData(text) || share(text, JSON_FIELD) > 1 / 60) return false;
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

/** Whether a text that counts is a list that the user wanted. */
function isMeantList({ from, tail }: StaleStretch, highest: number, request: RequestFacts): boolean {
  if (from >= AFTER_INTRODUCTION) return false;
  const isRows = isProse(tail) ? share(tail, /\n+/g) > 1 / SHORT_LINE : from < LATE_START && tail.includes("\n");
  return isRows || namesCount(request, highest);
}

/** For a text that something other than the model ended. */
export function isCutInLoop(stretch: StaleStretch, runs: Repeat[], request: RequestFacts): boolean {
  const { length, from, tail } = stretch;
  // A long text has more to say again, as when its parts share a heading or a comment.
  const enough = runs.length > 0 ? ENOUGH.exact : Math.max(ENOUGH.least, Math.min(from / 4, ENOUGH.late));
  if (length < enough) return false;
  const { highest, others } = counterIn(tail);
  if (others > FEW_NUMBERS || !(isProse(tail) || isStuckCode(stretch))) return false;
  if (highest !== undefined && isMeantList(stretch, highest, request)) return false;
  return !isAskedFor(tail.slice(-64, -32), request);
}

/**
 * For an answer that is said to be complete. A list, a song or a puzzle's moves may rightly end after pages of the same
 * words, so this takes an answer that fell into exact copies and ends in them.
 */
export function endsInLoop({ length, from, tail }: StaleStretch, run: Repeat, request: RequestFacts): boolean {
  if (length < ENOUGH.least || isBlankData(run.sample) || (from < LATE_START && isProse(tail))) return false;
  // A closing fence or remark may be shorter than the unit, and so go unnoticed by the search for copies.
  const text = tail.trimEnd();
  if (run.period < text.length / 2 && !text.slice(0, -1).includes(text.slice(-WINDOW))) return false;
  const mayBeAskedFor = from < AFTER_INTRODUCTION && namesCount(request, MANY_COPIES);
  return !mayBeAskedFor && !isAskedFor(run.sample, request);
}
