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
  /XML syntax error on line \d|expected element type <\w+> but have </,
  /HarmonyError|unexpected tokens remaining in message header/, // gpt-oss on vLLM and SGLang
  /Unexpected token \d+ while expecting start token|Unexpected EOS while waiting for message header/,
  /Failed to call a function\. Please adjust/, // Groq
  /Failed to parse fc related info/, // SGLang
  /Model produced invalid sequence as part of ToolUse/, // Bedrock
  /tool_use_failed|output_parse_failed|json_validate_failed/, // Groq's codes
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

/** The engine's message, if an error response's body says that it could not parse what the model wrote. */
export function parseFailureIn(body: string, request?: unknown, _status?: number): string | undefined {
  const document = parseJson(body) ?? body;
  const message = errorMessage(document);
  const { code, type, metadata } = objectOf(objectOf(document).error ?? document);
  // OpenRouter keeps the engine's words in `metadata.raw`, and SGLang has put them in `type`.
  const places = [message, objectOf(metadata).raw, type, code].map(stringOf);
  const telling = places.find((text) => FORCED_CALL.test(text) || MESSAGES.some((words) => words.test(ownWords(text))));
  if (telling?.includes("tool call arguments") && holdsBrokenCall(request)) return undefined;
  return telling !== undefined && telling === code ? message : telling;
}
