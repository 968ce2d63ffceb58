// Explains why some JSON is not a reply, and suggests the flag that would read it.
import { apiOfDocument } from "../../apis/index.js";
import { objectOf, parseJson } from "../../wire/json.js";
import { isRequest, type SavedExchange } from "../input/logs/exchange.js";

export const A_REQUEST = "this is a request, not a reply; pass it with --request";

/** The dotted keys under which a value holds a reply. */
function pathToReply(value: unknown, depth = 4): string | undefined {
  for (const [key, member] of depth > 0 ? Object.entries(objectOf(value)) : []) {
    const inner = typeof member === "string" ? parseJson(member.replace(/^data: ([^\n]*).*/s, "$1")) : member;
    if (apiOfDocument(objectOf(inner))) return key;
    const rest = pathToReply(inner, depth - 1);
    if (rest !== undefined) return `${key}.${rest}`;
  }
  return undefined;
}

export function whyUnknown(value: unknown, exchange: SavedExchange | undefined): string {
  const path = pathToReply(value);
  if (path !== undefined) return `this log's format is not known; try --reply-at ${path.slice(0, 100)}`;
  if (isRequest(exchange?.request ?? value)) return A_REQUEST;
  return "this JSON is neither a capture line nor a reply in a known API; for another log, give --reply-at";
}
