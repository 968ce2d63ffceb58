// Whether a text ends in token salad: tokens drawn as if at random. Every test here is cheap to fail, since nearly all
// texts are sound, and each has a healthy look-alike that it is there to rule out.
import type { RequestFacts } from "../../apis/request.js";
import { codeAt, isLetter } from "../text/characters.js";

const LEAST_WORDS = 80;
/** Just room for that many words. A salad that began late shows here, while the whole tail still starts with sense. */
const SHORT_TAIL = 700;
/** Words, and the parts of a name in camel case. */
const WORD = /[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])/g;
const GAP = /[^\p{L}\p{M}\d]+/gu;
const CLAUSE_END = /[^\s\d][.,;:!?][ \n]/g;
const LINE_OR_COLUMN = /\n\s*| {3,}/g;
const SPACE = / /g;

function hasMatches(text: string, pattern: RegExp, least: number): boolean {
  pattern.lastIndex = 0;
  for (let found = 0; found < least; found++) if (!pattern.test(text)) return false;
  return true;
}

/** What stands between the words, other than one space, and how often. */
function separators(text: string): number[] {
  const counts = new Map<string, number>();
  // Columns are padded to many widths, which are all one separator.
  const gaps = text.replace(/[ \t]+/g, " ").match(GAP) ?? [];
  for (const gap of gaps) if (gap !== " ") counts.set(gap, (counts.get(gap) ?? 0) + 1);
  return [...counts.values()];
}

/** A list of words has one style, but a vocabulary has them in small letters, with a capital and in capitals. */
function hasRandomCase(words: string[]): boolean {
  const capitals = words.filter((word) => /^[A-Z]/.test(word)).length;
  return capitals > words.length * 0.1 && capitals < words.length * 0.7;
}

/**
 * A list or a table has one or two separators, over and over. Salad has a few of every sort, from end to end. Where the
 * words' case is random too, fewer will do.
 */
function hasRandomSeparators(text: string, words: string[]): boolean {
  const all = separators(text);
  const inHalves = [text.slice(0, text.length / 2), text.slice(text.length / 2)].map((half) => separators(half).length);
  const most = Math.max(...all) / words.length;
  if (all.length >= 8 && most < 0.4 && Math.min(...inHalves) >= 3) return true;
  return all.length >= 3 && most < 0.1 && Math.min(...inHalves) >= 1 && hasRandomCase(words);
}

function isSorted(text: string): boolean {
  const items = text.toLowerCase().match(/[a-z]\S*/g) ?? [];
  return items.filter((item, at) => item >= (items[at - 1] ?? "")).length > items.length * 0.65;
}

/** Language and code both use their words again and again, and Base64 has none as long as these. */
function isWordSalad(text: string): boolean {
  if (text.length < LEAST_WORDS * 5) return false;
  // Sentences in any language have more commas and stops than this, and code, lists and tables have more layout.
  if (hasMatches(text, CLAUSE_END, text.length / 100) || hasMatches(text, LINE_OR_COLUMN, text.length / 56))
    return false;
  const words = text.match(WORD) ?? [];
  if (words.length < LEAST_WORDS || words.join("").length < words.length * 4.8) return false;
  if (new Set(words.map((word) => word.toLowerCase())).size < words.length * 0.92) return false;
  return hasMatches(text, SPACE, 6) && hasRandomSeparators(text, words) && !isSorted(text);
}

const LATIN = 0;
const THAI = 0xe00;
const CJK = 0x3040;
/** The scripts, other than Latin, that put spaces between words. */
const OTHER_SCRIPT = /[\u0400-\u06ff\u0900-\u0dff]/;
/** In source code, `\n` and `%s` touch the words of any script. */
const ESCAPE = /[\\%][a-z]+/gi;

/** The first character of each script's block. Greek is left out, since formulas glue it to Latin letters. */
function scriptOf(code: number): number | undefined {
  if (isLetter(code) || (code >= 0xc0 && code < 0x250)) return LATIN;
  if (code >= 0x400 && code < 0x700) return [0x600, 0x590, 0x530, 0x400].find((start) => code >= start);
  if (code >= 0x900 && code < 0xe80) return code & ~0x7f;
  return (code >= 0x3040 && code < 0xa000) || (code >= 0xac00 && code < 0xd7b0) ? CJK : undefined;
}

/** Scripts that are written without spaces rightly touch a foreign word, but no language glues two of the others. */
function isScriptSalad(text: string): boolean {
  if (!OTHER_SCRIPT.test(text)) return false;
  const plain = text.replace(ESCAPE, " ");
  const pairs = new Set<string>();
  const switches: number[] = [];
  let glued = 0;
  let previous: number | undefined;
  let runLength = 0;
  for (let at = 0; at < plain.length; at++) {
    const script = scriptOf(codeAt(plain, at));
    if (script !== previous && script !== undefined && previous !== undefined) {
      switches.push(at);
      pairs.add([script, previous].sort().join());
      // Single letters are more likely look-alikes, or a table of characters.
      const joinsWords = runLength > 1 && scriptOf(codeAt(plain, at + 1)) === script;
      if (joinsWords && script < THAI && previous < THAI) glued++;
    }
    runLength = script === previous ? runLength + 1 : 1;
    previous = script;
  }
  const isMixed = (pairs.size >= 3 && glued >= 4) || (pairs.size >= 4 && glued >= 1 && switches.length >= 40);
  return isMixed && plain.length - (switches.at(-1) as number) < 128;
}

const ASKS_FOR_SALAD = /gibberish|(?:word|token) salad|random (?:words|tokens|text|characters)/i;

export const isSalad = (tail: string) =>
  isWordSalad(tail) || isWordSalad(tail.slice(-SHORT_TAIL)) || isScriptSalad(tail);

/** Salad that the prompt holds or asks for does not count. */
export function endsInSalad(tail: string, request: RequestFacts): boolean {
  if (!isSalad(tail)) return false;
  return !request.promptHolds(tail.slice(-160, -128)) && !request.promptMatches((text) => ASKS_FOR_SALAD.test(text));
}
