// Lines that hold a request, a response or both, each bare or as `{ body, … }`. OpenAI's batch files are such lines.
import { apiOfUrl } from "../../../apis/index.js";
import { isObject, type Json, objectOf, stringOf } from "../../../wire/json.js";
import type { Parse } from "../open-json.js";
import { attributesOf, decoded, hostOf, isRequest, type LogFormat, type SavedExchange, statusOf } from "./exchange.js";

function exchangeOf(record: Json, sent: unknown, received: unknown, parse: Parse): SavedExchange {
  const asked = decoded(sent, parse);
  const request = objectOf(asked);
  const response = objectOf(received);
  const url = stringOf(request.url ?? request.path ?? record.url ?? record.path);
  const statuses = [response, record].flatMap(({ status, status_code, statusCode }) => [
    status,
    status_code,
    statusCode,
  ]);
  return {
    id: record.custom_id ?? record.id,
    api: apiOfUrl(url),
    url,
    upstream: stringOf(record.upstream) || hostOf(url),
    request: decoded(request.body, parse) ?? asked,
    status: statuses.map(statusOf).find(Boolean),
    attributes: attributesOf(record.attributes),
    reply: response.body ?? received,
    skipped: received === undefined || received === null ? (record.error ? "failed request" : "no reply") : undefined,
  };
}

export const batchInput: LogFormat = (record, parse) =>
  "custom_id" in record && isRequest(record.body)
    ? { ...exchangeOf(record, record, undefined, parse), skipped: undefined }
    : undefined;

export const pair: LogFormat = (record, parse) =>
  "response" in record && ("request" in record || "custom_id" in record)
    ? exchangeOf(record, record.request, record.response, parse)
    : undefined;

/** A key may hold dots itself, and a value on the way may be JSON as text. */
function valueAt(holder: unknown, keys: string[], parse: Parse): unknown {
  if (keys.length === 0) return holder;
  const fields = decoded(holder, parse);
  if (!isObject(fields) && !Array.isArray(fields)) return undefined;
  for (let count = keys.length; count > 0; count--) {
    const key = keys.slice(0, count).join(".");
    if (Object.hasOwn(fields, key)) return valueAt((fields as Json)[key], keys.slice(count), parse);
  }
  return undefined;
}

/** Any log, by the dotted keys under which it holds the reply and the request. */
export function atPaths(replyAt: string, requestAt: string | undefined): LogFormat {
  return (record, parse) => {
    const at = (path: string) => valueAt(record, path.replace(/^\./, "").split("."), parse);
    const exchange = exchangeOf(record, requestAt === undefined ? undefined : at(requestAt), at(replyAt), parse);
    if (requestAt === undefined || exchange.skipped || isObject(exchange.request)) return exchange;
    return { ...exchange, problem: `this line has a reply, but no request at ${requestAt}` };
  };
}
