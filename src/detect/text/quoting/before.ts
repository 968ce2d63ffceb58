// Whether a marker is quoted, judged by the text before it alone. Repair asks this where no closing mark can come,
// or where it cannot wait for one as tracker.ts does. Watching never loads this file.
import type { Vocabulary } from "../vocabulary.js";

const FENCE = /^[\s>*+\-\d.)]*(`{3,}|~{3,})(.*)/s;
const BLOCK_QUOTE = /^[\s*+\-\d.)]*>/;
/** A nested list is no code, and reasoning often ends in one. */
const INDENTED = /^(?: {4}| {0,3}\t)(?!\s*(?:[-*+]|\d+[.)]) +\S)/;
/** A table's row, a comment, a footnote, a turn of a transcript, or text that is struck through. */
const SET_OFF_LINE = /^\s*(?:\||#+\s*$|\/\/|\[[^\]]+\]: |assistant:)|^[^~]*~~[^~]*$/i;
const TAG = /<(\/?)([a-z][\w:-]*)(?=[\s>])|<!--|-->|<!\[CDATA\[|\]\]>/gi;
/** These quote wherever they open. Prose names other tags too, so those count only at the start of a line. */
const QUOTING = /^(?:pre|code|samp|kbd|tt|xmp|listing|plaintext|textarea|blockquote|q|cite|del|s|comment|cdata)$/;
const EMPTY = /^(?:br|hr|img)$/;
const CODE_SPAN = /`[^`\n]*`/g;
/** An escape, a link, emphasis or a single quote that has just opened. */
const JUST_OPENED = /(?:\\|\[|\]\(|(?:^|[\s:(])(?:[*_~]{1,3}|['‘`]\s*))$/;
const OPENING_TAG = /<[\w:-]+(?:\s[^<>]*)?(?<!\/)>$/;

/** The lines outside code fences, or undefined if the last fence is open. */
function outsideFences(text: string): string[] | undefined {
  const lines: string[] = [];
  let open: string | undefined;
  for (const line of text.split(/\r\n?|\n/)) {
    const [, fence = "", rest = ""] = FENCE.exec(line) ?? [];
    if (open !== undefined) open = fence.startsWith(open) && rest.trim() === "" ? undefined : open;
    else if (fence !== "" && !rest.includes(fence.charAt(0).repeat(3))) open = fence;
    lines.push(open === undefined && fence === "" ? line : "");
  }
  return open === undefined ? lines : undefined;
}

function isInElement(prose: string, vocabulary: Vocabulary): boolean {
  const text = prose.replace(CODE_SPAN, "x");
  const depths = new Map<string, number>();
  for (const { 0: tag, 1: slash, 2: element, index } of text.matchAll(TAG)) {
    const name = element?.toLowerCase() ?? (tag.includes("-") ? "comment" : "cdata");
    const closes = slash === "/" || tag.endsWith(">");
    const startsBlock = (text[index - 1] ?? "\n") === "\n" && !EMPTY.test(name) && !vocabulary.find(`${tag}>`)?.opens;
    if (!closes && !startsBlock && !QUOTING.test(name)) continue;
    depths.set(name, Math.max(0, (depths.get(name) ?? 0) + (closes ? -1 : 1)));
  }
  return [...depths.values()].some((depth) => depth > 0);
}

function isInQuotes(paragraph: string): boolean {
  const text = paragraph.replace(CODE_SPAN, "x");
  const marks = [...text.matchAll(/["“”„«»‹›「」『』]/g)];
  const last = marks.at(-1);
  if (last?.[0] !== '"') return /[“„«‹「『]/.test(last?.[0] ?? "");
  return marks.filter(([mark]) => mark === '"').length % 2 === 1 && /^[\s:(=]?$/.test(text.charAt(last.index - 1));
}

/** For a block that ends the reply, and would become a call. A wrong "yes" costs only a repair, so any doubt is one. */
export function isQuoted(before: string, vocabulary: Vocabulary): boolean {
  const lines = outsideFences(before);
  if (lines === undefined) return true;
  const line = lines.at(-1) ?? "";
  if (INDENTED.test(line) || SET_OFF_LINE.test(line) || JUST_OPENED.test(before.slice(-64))) return true;
  // A block quote goes on to the next blank line, with or without its mark.
  const paragraph = lines.slice(lines.findLastIndex((one, at) => at < lines.length - 1 && one.trim() === "") + 1);
  if (paragraph.some((one) => BLOCK_QUOTE.test(one)) || isInQuotes(paragraph.join("\n"))) return true;
  const [tag] = OPENING_TAG.exec(before.trimEnd().slice(-256)) ?? [];
  const isFraming = tag === undefined || /^<br/i.test(tag) || vocabulary.find(tag)?.opens;
  return !isFraming || isInElement(lines.join("\n"), vocabulary);
}

/** How much text before a marker `opensQuote` needs. */
export const QUOTE_REACH = 64;

/**
 * Whether a marker after this text is being quoted: right after an opening quote, or in a short quotation that starts
 * with another tag. Reasoning gets only this narrow test: it is full of stray quotes and open fences, and overlooking
 * its real closer would lose the answer.
 */
export const opensQuote = (before: string) => /(?:^|[\s([:,=])([`"'])(?:<[^\s<>]+>(?:(?!\1).){0,40})?$/.test(before);
