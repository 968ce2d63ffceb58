// Calls whose arguments are JSON.
import { jsonTypeOf } from "../../detect/schema/index.js";
import type { Json } from "../../wire/json.js";
import { Cursor } from "./cursor.js";
import { JSON_NOTATION, readParts, readValue, readWhole } from "./literals.js";
import type { CallStart, WrittenCall } from "./written.js";

const ROLES = new Map([
  ...["name", "tool_name"].map((key) => [key, "name"] as const),
  ...["arguments", "parameters", "args"].map((key) => [key, "arguments"] as const),
  ...["id", "tool_call_id", "type"].map((key) => [key, key] as const),
]);

const KIMI_ID = /^(?:functions\.)?(.+):\d+$/;

type Arguments = Pick<WrittenCall, "arguments" | "source">;

/** An object, a string that holds one, or null for none. */
export function readJsonArguments(cursor: Cursor): Arguments | undefined {
  const from = cursor.at;
  const written = readValue(cursor, JSON_NOTATION);
  if (written === null) return { arguments: {} };
  const source = typeof written === "string" ? written : cursor.text.slice(from, cursor.at);
  const value = typeof written === "string" ? readWhole(new Cursor(written), JSON_NOTATION) : written;
  return jsonTypeOf(value) === "object" ? { arguments: value as Json, source: source.trim() } : undefined;
}

/** It stops at the first key that no call has, so that an answer in JSON is not held for longer. */
export function readJsonCall({ cursor, begin }: CallStart, needsArguments: boolean): WrittenCall | undefined {
  const roles = new Set<string>();
  let name: string | undefined;
  let id: string | undefined;
  let written: Arguments | undefined;
  function readMember(): boolean {
    const key = JSON_NOTATION.key(cursor);
    if (key === undefined) return false;
    begin();
    const role = ROLES.get(key);
    if (role === undefined || roles.has(role) || !cursor.take(":")) return false;
    roles.add(role);
    if (role === "arguments") {
      written = readJsonArguments(cursor);
      return written !== undefined;
    }
    if (role === "type") return cursor.take('"function"') !== undefined;
    if (role !== "name") {
      id = cursor.take(['"$id"', "$id"])?.id;
      return id !== undefined;
    }
    name = JSON_NOTATION.string(cursor);
    if (name !== undefined) begin(name);
    return name !== undefined;
  }
  if (!cursor.take("{") || !readParts(cursor, JSON_NOTATION, "}", readMember)) return undefined;
  return name === undefined || (needsArguments && !written) ? undefined : { name, id, arguments: {}, ...written };
}

/** The name is the object's only key. */
export function readKeyedCall({ cursor, begin }: CallStart): WrittenCall | undefined {
  const name = cursor.take("{") && JSON_NOTATION.key(cursor);
  if (name === undefined || !cursor.take(":")) return undefined;
  begin(name);
  const written = readJsonArguments(cursor);
  return written && cursor.take("}") && { name, ...written };
}

/** The name is in a header before the arguments. Kimi's header has only an id, which holds the name. */
export function readHeadedCall(reading: CallStart): WrittenCall | undefined {
  const { cursor, id, begin } = reading;
  if (!cursor.take("{")) return undefined;
  cursor.at--;
  const name = reading.name || KIMI_ID.exec(id ?? "")?.[1];
  begin(name);
  const written = readJsonArguments(cursor);
  return name === undefined ? undefined : written && { name, id, ...written };
}
