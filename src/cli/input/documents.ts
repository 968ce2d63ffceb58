import { specOf } from "../../apis/index.js";
import { objectOf, parseJson } from "../../wire/json.js";
import { reasonOf, UsageError } from "../errors.js";
import { type Item, ItemReader } from "./items.js";
import { linesIn } from "./lines.js";
import type { Parse } from "./open-json.js";

interface ReadOptions {
  parse?: Parse;
  /** Called with the number of bytes read so far. */
  onRead?: (bytes: number) => void;
}

/** `within` is the line on which the list that holds it starts. */
type Member = Item & { within?: number };

/** Gemini streams one reply as a list, which is not a list of replies. */
function isOneStream(list: unknown[]): boolean {
  const { recognises, isWhole } = specOf("gemini");
  const pieces = list.map(objectOf);
  if (list.length === 0 || !pieces.every(recognises)) return false;
  const ids = new Set(pieces.map(({ responseId }) => responseId).filter(Boolean));
  return ids.size === 1 || (ids.size === 0 && pieces.filter(isWhole).length <= 1);
}

/** A list's members, or a HAR file's entries, one by one. */
function membersOf(item: Item): Member[] {
  if (item.type !== "json") return [item];
  const { line, value, memberLines = [] } = item;
  const list = Array.isArray(value) ? value : objectOf(objectOf(value).log).entries;
  if (!Array.isArray(list) || isOneStream(list)) return [item];
  const lines = memberLines.length === list.length ? memberLines : [];
  return list.map((member, at) => ({ line: lines[at] ?? line, within: line, type: "json", value: member }));
}

/** Everything in a file. A file that cannot be read gives an item on line 0. */
export async function* itemsIn(file: string, { parse = parseJson, onRead }: ReadOptions = {}): AsyncIterable<Member[]> {
  const reader = new ItemReader(parse);
  try {
    for await (const lines of linesIn(file, onRead))
      yield lines.flatMap((line) => reader.push(line)).flatMap(membersOf);
    yield reader.end();
  } catch (error) {
    const damaged = (error as NodeJS.ErrnoException).code?.startsWith("Z_") ? "the gzip data is damaged: " : "";
    yield [...reader.end(), { line: 0, type: "bad", problem: damaged + reasonOf(error) }];
  }
}

export const placeOf = (file: string, line: number) =>
  `${file === "-" ? "(standard input)" : file}${line > 0 ? `:${line}` : ""}`;

/** The error message for an item that should have been JSON. */
export const complaintOf = (file: string, item: Item) =>
  `${placeOf(file, item.line)}: ${item.type === "bad" ? item.problem : "this is a saved reply, not JSON"}`;

/** A file's JSON values. Anything else there is an error. */
export async function* documentsIn(file: string): AsyncIterable<unknown> {
  for await (const items of itemsIn(file)) {
    for (const item of items) {
      if (item.type !== "json") throw new UsageError(complaintOf(file, item));
      yield item.value;
    }
  }
}
