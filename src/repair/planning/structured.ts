// An answer that had to be JSON, and is, but for a fence or a tag around it.
import { checkSchema } from "../../detect/schema/index.js";
import { type Json, parseJson } from "../../wire/json.js";
import type { Policy } from "./policy.js";

const OPENER = /^(?:(`{3,}|~{3,})\w*|(`)|<([\w-]+)>)\s*/;

/** Whether an answer that starts with this character has to wait until it is whole. */
export const mayWrapJson = (first: string, { request, mends }: Policy) =>
  /[`~<]/.test(first) && request.answerSchema !== undefined && mends("invalid_structured_output");

export function fitsAsJson(text: string, schema: Json): boolean {
  const value = parseJson(text);
  return value !== undefined && checkSchema(schema, value) === "fits";
}

/** Where the text inside starts and ends, if the answer is one fence or element and nothing else. */
export function insideOf(answer: string): { from: number; to: number } | undefined {
  const [opener, fence, tick, tag] = OPENER.exec(answer) ?? [];
  const closer = fence ?? tick ?? `</${tag}>`;
  if (opener === undefined || !answer.endsWith(closer)) return undefined;
  const to = answer.slice(0, -closer.length).trimEnd().length;
  return to > opener.length ? { from: opener.length, to } : undefined;
}
