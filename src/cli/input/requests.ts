// Requests to send again, from a file of requests, a capture file or a log. Their numbers keep every digit.
import { parseExact, stringifyExact } from "../../wire/exact-json.js";
import type { Json } from "../../wire/json.js";
import { UsageError } from "../errors.js";
import { complaintOf, itemsIn, placeOf } from "./documents.js";
import { isRequest, type SavedExchange } from "./logs/exchange.js";
import { exchangeIn } from "./logs/index.js";

export type SavedRequest = SavedExchange & { line: number; request: Json };

/** A line that holds no request is `{ line, complaint }`, for the caller to refuse or to pass over. */
type Entry = (SavedRequest | { line: number; complaint: string }) & { within?: number };

const EXPECTED = 'expected "messages", "input", "prompt" or "contents", or a capture line with them';

function canBeWritten(request: Json): boolean {
  try {
    return stringifyExact(request) !== "";
  } catch {
    return false;
  }
}

export async function* requestsIn(file: string): AsyncIterable<Entry> {
  for await (const items of itemsIn(file, { parse: parseExact })) {
    for (const item of items) {
      const { line, within } = item;
      if (item.type !== "json") {
        yield { line, complaint: complaintOf(file, item) };
        continue;
      }
      const exchange = exchangeIn(item.value, parseExact) ?? { request: item.value };
      const { request } = exchange;
      if (isRequest(request) && !canBeWritten(request))
        yield { line, complaint: `${placeOf(file, line)}: the request is nested too deeply` };
      else if (isRequest(request)) yield { ...exchange, request, line, within };
      else if (exchange.skipped !== "unrelated")
        yield { line, complaint: `${placeOf(file, line)}: no request here; ${EXPECTED}` };
    }
  }
}

export const noRequestIn = (file: string) => new UsageError(`${placeOf(file, 0)}: no request in this file`);

export async function firstRequestIn(file: string): Promise<SavedRequest> {
  for await (const entry of requestsIn(file)) {
    if ("complaint" in entry) throw new UsageError(entry.complaint);
    return entry;
  }
  throw noRequestIn(file);
}

/** With its numbers as `JSON.parse` gives them, which is how the rules read a request. */
export const plain = <T>(value: T): T => (value === undefined ? value : JSON.parse(JSON.stringify(value)));
