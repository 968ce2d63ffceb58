import { listOf, objectOf, parseJson, stringOf } from "../wire/json.js";
import { errorMessage } from "./fields.js";

/** An engine's word on its own parser is short, even with the output that it quotes. */
export const MAX_ERROR_BYTES = 64 * 1024;

/** Each says that what the model wrote could not be parsed, and none that the client's own JSON could not. */
const MESSAGES = [
  /Failed to parse input at pos \d/, // llama.cpp
  /model produced output that does not match the expected/,
  /Invalid diff: /,
  /Failed to parse tool call/, // llama.cpp, Groq and LM Studio
  /error parsing tool call|tool call parsing failed/i, // Ollama
  /incomplete GLM tool call|mismatched arg_key and arg_value|failed to parse Laguna JSON tool call/,
  /(?:empty|undeclared) (?:Laguna|Glimmer) (?:tool|function)|parse Glimmer call to |does not match ATEM invoke/,
  /XML syntax error on line \d|expected element type <\w+> but have </,
  /HarmonyError|unexpected tokens remaining in message header/, // gpt-oss on vLLM and SGLang
  /Unexpected token \d+ while expecting start token|Unexpected EOS while waiting for message header/,
  /Failed to call a function\. Please adjust/, // Groq
  /Failed to parse (?:fc related info|reasoning content)/, // SGLang
  /Model produced invalid sequence as part of ToolUse/, // Bedrock
  /tool_use_failed|output_parse_failed|json_validate_failed/, // Groq's codes
];

/** Ollama's parsers pass on Go's bare errors, with a 500. For a bad request it says some of the same, with a 400. */
const BARE_MESSAGES = [
  /^failed to parse (?:JSON|XML): /,
  /^invalid character '|^unexpected end of JSON input|^Value looks like \w+, but can't find closing/,
  /^json: cannot unmarshal \w+ into Go (?:struct field |value of type api\.)ToolCallFunction/,
  /^tool '.*' not found$|^empty function name$/,
];

/** vLLM answers 400, as for a bad request, when its model's forced call is no JSON. */
const FORCED_CALL = /^1 validation error for list\[(?:function-wrap|FunctionDefinition).*\s+Invalid JSON/;

/** A refusal of the request may quote it, and a prompt may be about these very errors. */
const ownWords = (text: string) => text.split(/\d validation error|'input': /, 1)[0] as string;

/** llama.cpp answers 500 in the same words when a call in the client's own history is no JSON. */
function holdsBrokenCall(request: unknown): boolean {
  const { messages, input } = objectOf(request);
  const turns = listOf(messages ?? input).map(objectOf);
  const calls = turns.flatMap((turn) => [
    turn,
    ...listOf(turn.tool_calls).map((call) => objectOf(objectOf(call).function)),
  ]);
  return calls.some(({ arguments: json }) => typeof json === "string" && parseJson(json) === undefined);
}

const LITELLM_PREFIX = /^litellm\.\w+: .{0,200}?(?:Exception|Error) - /;
const LITELLM_SUFFIX = /\.? Received Model Group=|No fallback model group found| LiteLLM Retried: /;

/** LiteLLM wraps the engine's message, or its whole body, in words of its own. One LiteLLM may stand behind another. */
function unwrapped(text: string, depth = 3): string {
  const prefix = LITELLM_PREFIX.exec(text)?.[0];
  if (prefix === undefined || depth === 0) return text;
  const inner = (text.slice(prefix.length).split(LITELLM_SUFFIX, 1)[0] as string).trim();
  return unwrapped(errorMessage(parseJson(inner)) || inner, depth - 1);
}

function isBareFailure(message: string, request: unknown): boolean {
  // Go also says "EOF" of a connection. Its XML reader says it of a call that holds no XML.
  if (message === "EOF") return listOf(objectOf(request).tools).length > 0;
  return BARE_MESSAGES.some((words) => words.test(message));
}

/** The engine's message, if an error response's body says that it could not parse what the model wrote. */
export function parseFailureIn(body: string, request?: unknown, status?: number): string | undefined {
  const document = parseJson(body) ?? body;
  const message = unwrapped(errorMessage(document));
  const { code, type, metadata } = objectOf(objectOf(document).error ?? document);
  // Gateways written in Go use the same bare words for faults of their own, but add a code that names the fault.
  const mayBeBare = (status === undefined ? type === "api_error" : status === 500) && !/\D/.test(stringOf(code));
  if (mayBeBare && isBareFailure(message, request)) return holdsBrokenCall(request) ? undefined : message;
  // OpenRouter keeps the engine's words in `metadata.raw`, and SGLang has put them in `type`.
  const places = [message, objectOf(metadata).raw, type, code].map(stringOf);
  const telling = places.find((text) => FORCED_CALL.test(text) || MESSAGES.some((words) => words.test(ownWords(text))));
  if (telling?.includes("tool call arguments") && holdsBrokenCall(request)) return undefined;
  return telling !== undefined && telling === code ? message : telling;
}
