// What the readers share.
import type { ReplyEvents, TextField } from "../wire/events.js";
import { stringifyExact } from "../wire/exact-json.js";
import { indexOf, isObject, type Json, objectOf, stringOf } from "../wire/json.js";
import { Unreadable } from "../wire/limits.js";

/** What servers that descend from OpenAI's format vary from frame to frame. */
export const VARYING_KEYS = {
  ignored:
    /^(?:obfuscation|p|nonce|created|created_at|sequence_number|item_id|logprobs|token_ids|\w+_(?:tokens|ms|n|second))$/,
  steady: /^(?:created|item_id|prompt_tokens)$/,
};

/** Repair marks a document with this key, and the choices' indexes, when it sends reasoning again as the answer. */
export const REPEAT_MARK = "parsewatch_repeats_reasoning";

/** Servers written in Go send an error with every field empty when there is none. */
export const isError = (value: unknown) => (isObject(value) ? Object.values(value).some(Boolean) : Boolean(value));

/** The message of an error, or of a document that holds one. */
export function errorMessage(value: unknown): string {
  const { error = value, message, detail } = objectOf(value);
  return stringOf(error) || stringOf(objectOf(error).message ?? message ?? detail);
}

/** Passing over text of the wrong type would make a healthy reply look blank, so it is unreadable instead. */
export function emitText(events: ReplyEvents, choice: number, field: TextField, value: unknown): boolean {
  if (value === undefined || value === null || value === "") return false;
  if (typeof value !== "string") throw new Unreadable(`the reply's ${field} is not text`);
  events.text(choice, field, value);
  return true;
}

/** Arguments come as JSON text, or already parsed. */
export function emitArguments(events: ReplyEvents, choice: number, call: number, value: unknown): boolean {
  if (value === undefined || value === null || value === "") return false;
  events.callArguments(choice, call, typeof value === "string" ? value : stringify(value));
  return true;
}

/** For an API that wants arguments as JSON text. */
export function emitArgumentText(events: ReplyEvents, choice: number, call: number, value: unknown): boolean {
  const emitted = emitArguments(events, choice, call, value);
  if (emitted && typeof value !== "string") events.violation(choice, "tool_call");
  return emitted;
}

export function emitUsage(events: ReplyEvents, outputTokens: unknown, reasoningTokens?: unknown): void {
  if (typeof outputTokens === "number" && outputTokens > 0) events.usage(outputTokens, indexOf(reasoningTokens, 0));
}

export function stringify(value: unknown): string {
  try {
    return stringifyExact(value);
  } catch {
    throw new Unreadable("the reply's JSON is nested too deeply", "limit");
  }
}

/** Announces the reply's id, model and fingerprint once each: the first chunk may have none of them. */
export function identifier(events: ReplyEvents): (document: Json) => void {
  let hasId = false;
  let hasModel = false;
  let hasFingerprint = false;
  return (document) => {
    const id = hasId ? "" : stringOf(document.id);
    const model = hasModel ? "" : stringOf(document.model);
    const fingerprint = hasFingerprint ? "" : stringOf(document.system_fingerprint);
    if (id === "" && model === "" && fingerprint === "") return;
    hasId ||= id !== "";
    hasModel ||= model !== "";
    hasFingerprint ||= fingerprint !== "";
    events.identify(id, model, fingerprint);
  };
}

/** A reader's memory of items or calls must not grow with whatever a server sends. */
export const MAX_ITEMS = 4096;

export const tooManyItems = () => new Unreadable(`the reply has more than ${MAX_ITEMS} items`, "limit");
