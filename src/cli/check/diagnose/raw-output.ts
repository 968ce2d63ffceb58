// Reading a model's own text: where its thought ends, the call that it made, and what the engine lost of it.
import type { Family } from "../../../dialects/dialect.js";
import { FAMILIES } from "../../../dialects/families.js";
import { Markup } from "../../../repair/forms/markup.js";
import type { Transcript } from "../evidence.js";

type MarkerList = "thinkOpen" | "thinkClose" | "toolOpen" | "toolOther" | "eos" | "control" | "wrappers";

/** Longest first, so that a marker is found before one that is part of it. */
export const markersOf = (families: readonly Family[], ...lists: MarkerList[]): string[] =>
  [...new Set(families.flatMap((family) => lists.flatMap((list) => family[list] ?? [])))].sort(
    (a, b) => b.length - a.length,
  );

export const EVERY_LIST: MarkerList[] = ["thinkOpen", "thinkClose", "toolOpen", "toolOther", "eos", "control"];
export const THINK_OPENERS = markersOf(FAMILIES, "thinkOpen");
export const THINK_CLOSERS = markersOf(FAMILIES, "thinkClose");
const CALL_OPENERS = markersOf(FAMILIES, "toolOpen");
const ALL_MARKERS = markersOf(FAMILIES, ...EVERY_LIST, "wrappers");

/** Letters that markers of an unknown family could account for. */
const SLACK = 12;

export const holdsAny = (text: string, markers: string[]) => markers.some((marker) => text.includes(marker));

/** What follows the last close of a thought, or undefined if none closes. */
export function afterThought(raw: string): string | undefined {
  const ends = THINK_CLOSERS.filter((marker) => raw.includes(marker)).map((one) => raw.lastIndexOf(one) + one.length);
  return ends.length > 0 ? raw.slice(Math.max(...ends)) : undefined;
}

/** The first block of whole calls in any family's form, with the tools' names. */
export function callsIn(text: string): { markup: string; names: string[] } | undefined {
  const starts = [0, ...CALL_OPENERS.map((marker) => text.indexOf(marker)).filter((at) => at > 0)];
  for (const start of starts.sort((a, b) => a - b)) {
    const { calls, end } = new Markup(text.slice(start), start === 0);
    if (calls.length > 0)
      return { markup: text.slice(start, start + end).trim(), names: calls.map(({ name }) => name) };
  }
  return undefined;
}

/** Parsers trim spaces and strip tokens, and a raw token may be half a character. Only what survives all that is compared. */
function lettersOf(text: string): string {
  const bare = ALL_MARKERS.reduce((rest, marker) => rest.replaceAll(marker, ""), text);
  return bare.replace(/<[^<>\s]{1,40}>|bytes:|\\x\w\w|[^a-z\d]/gi, "");
}

const occurrences = (text: string, word: string) => text.split(word).length - 1;

/** The call or the answer that the raw output holds, and that no field of the reply does. */
export function droppedFrom({ raw, reasoning, content, calls }: Transcript): string | undefined {
  const afterClose = afterThought(raw);
  const answer = afterClose ?? raw;
  const written = callsIn(answer);
  if (written) {
    // A thought may name the tool too, so it counts only if the call is there in full.
    const isInThought = afterClose === undefined || lettersOf(reasoning).endsWith(lettersOf(answer));
    const shown = `${calls} ${content} ${isInThought ? reasoning : ""}`;
    const isLost = (name: string) => occurrences(shown, name) < written.names.filter((one) => one === name).length;
    return written.names.some(isLost) ? written.markup : undefined;
  }
  const said = lettersOf(answer);
  if (calls !== "" || lettersOf(reasoning + content).includes(said)) return undefined;
  const arrived = lettersOf(afterClose === undefined ? reasoning + content : content).length;
  return said.length > arrived + SLACK || (afterClose !== undefined && content.trim() === "")
    ? answer.trim()
    : undefined;
}
