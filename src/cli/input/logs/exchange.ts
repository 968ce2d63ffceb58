import type { Api } from "../../../apis/index.js";
import type { Report } from "../../../detect/report.js";
import { isObject, type Json } from "../../../wire/json.js";
import type { Parse } from "../open-json.js";

/** One request and its reply, whatever log they came from. */
export interface SavedExchange {
  id?: unknown;
  api?: Api;
  url?: string;
  upstream?: string;
  request?: unknown;
  status?: number;
  contentType?: string;
  /** The body as text or bytes, its parsed JSON, or a list of its parsed chunks. Undefined for a request alone. */
  reply?: unknown;
  /** The kinds that were found when it was captured. */
  kinds?: unknown[];
  /** What the gateway said of the request, such as its tenant. */
  attributes?: Report["attributes"];
  traceId?: string;
  /** Why it cannot be read. */
  problem?: string;
  /** Why there is nothing to judge, though nothing is wrong with the log. */
  skipped?: string;
  /** Nothing shows for sure that it went to a model, so a reply in no known API is no problem. */
  mayBeUnrelated?: boolean;
  /** The log has lost the finish reason, so a reply that looks complete may have met a token limit. */
  mayBeCut?: boolean;
}

/** Reads a record, or gives undefined if it is not of this format. */
export type LogFormat = (record: Json, parse: Parse) => SavedExchange | undefined;

export const isRequest = (value: unknown): value is Json =>
  isObject(value) && ["messages", "input", "prompt", "contents"].some((key) => key in value);

/** Logs hold JSON as it is, or as text. */
export const decoded = (value: unknown, parse: Parse) => (typeof value === "string" ? parse(value) : value);

export function statusOf(value: unknown): number | undefined {
  const status = typeof value === "string" || typeof value === "number" ? Number(value) : 0;
  return status >= 100 && status < 600 ? status : undefined;
}

export function attributesOf(value: unknown): Report["attributes"] {
  if (!isObject(value)) return undefined;
  const plain = Object.entries(value).filter(([, member]) => typeof member !== "object");
  return Object.fromEntries(plain) as Report["attributes"];
}

export const hostOf = (url: string) => (URL.canParse(url) ? new URL(url).host : undefined);
