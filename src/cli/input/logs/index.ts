import { isObject } from "../../../wire/json.js";
import type { Parse } from "../open-json.js";
import { capture } from "./capture.js";
import type { LogFormat, SavedExchange } from "./exchange.js";
import { har } from "./har.js";
import { litellm } from "./litellm.js";
import { batchInput, pair } from "./pairs.js";

/** A record may fit several formats, so the stricter ones are tried first. */
const FORMATS = [har, litellm, batchInput, capture, pair];

/** Returns undefined if the value is not a record of a known log. */
export function exchangeIn(value: unknown, parse: Parse, only?: LogFormat): SavedExchange | undefined {
  if (!isObject(value)) return undefined;
  for (const format of only ? [only] : FORMATS) {
    const exchange = format(value, parse);
    if (exchange) return exchange;
  }
  return undefined;
}
