import type { Json } from "../../wire/json.js";

/** A request with its address, since Gemini keeps the model and the streaming there. */
export interface HttpRequest {
  url: URL;
  body: Json;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Json;
}

/** A conversation in no API's words. */
export interface Prompt {
  system?: string;
  user: string;
  /** A call that the model has made since, and its result. */
  earlier?: { name: string; arguments: Json; result: string };
  tools?: readonly ToolSpec[];
  toolChoice?: "required" | "none" | { name: string };
  /** The answer must be JSON: any object, or one that fits this schema. */
  json?: "any" | Json;
}

/** How `check` and `probe` spell things in one API. */
export interface Spelling {
  headers(key: string | undefined): Record<string, string>;
  withModel(call: HttpRequest, model: string): HttpRequest;
  withStream(call: HttpRequest, stream: boolean): HttpRequest;
  /** The ways to switch thinking, from the one that works on most engines to the one that strict servers take. */
  withThinking(body: Json, on: boolean): Json[];
  toolKeys: readonly string[];
  systemKeys: readonly string[];
}

/** An API in which `check` can write its scenarios. */
export interface Composer extends Spelling {
  /** What follows the server's base URL. */
  path: string;
  modelsPath: string;
  /** The ways to write the prompt, best first. None if the API cannot say it. */
  compose(prompt: Prompt, maxTokens: number): Json[];
  /** The same request, with a token limit no higher than this. */
  withLimit(body: Json, maxTokens: number): Json;
}

export const without = (fields: Json, keys: readonly string[]): Json =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));

/** Lowers each of these limits that is set, or else sets the first. */
export function limited(fields: Json, keys: readonly [string, ...string[]], maxTokens: number): Json {
  const lowered = (limit: unknown) => (Number(limit) > 0 ? Math.min(Number(limit), maxTokens) : maxTokens);
  const given = keys.filter((key) => key in fields);
  const limits = (given.length > 0 ? given : [keys[0]]).map((key) => [key, lowered(fields[key])]);
  return { ...fields, ...Object.fromEntries(limits) };
}

/** Nine letters and digits, because Mistral's templates refuse any other id. */
export const CALL_ID = "call00001";

export const turnsOf = ({ system, user }: Prompt): Json[] => [
  ...(system ? [{ role: "system", content: system }] : []),
  { role: "user", content: user },
];

export const asFunction = (tool: ToolSpec) => ({ type: "function", function: tool });

export const schemaFormat = (schema: Json) => ({ name: "answer", strict: true, schema });

/** What most APIs spell alike. */
export const COMMON = {
  headers: (key): Record<string, string> => (key ? { authorization: `Bearer ${key}` } : {}),
  withModel: ({ url, body }, model) => ({ url, body: { ...body, model } }),
  withStream: ({ url, body }, stream) => ({ url, body: { ...without(body, ["stream_options"]), stream } }),
  toolKeys: ["tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"],
  systemKeys: ["system", "instructions"],
} satisfies Partial<Spelling>;
