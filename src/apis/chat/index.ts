// OpenAI Chat Completions, and the many servers that imitate it.
import { type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import type { ApiSpec } from "../api.js";
import { answerSchemaOf, hasRoles, toolChoiceOf } from "../asking.js";
import { VARYING_KEYS } from "../fields.js";
import { readChat } from "./reader.js";

/** A message can offer tools too, as at Moonshot. */
function toolsOf({ tools, functions, messages }: Json): unknown[] {
  const offered = [...listOf(tools), ...listOf(functions)];
  for (const message of listOf(messages)) for (const tool of listOf(objectOf(message).tools)) offered.push(tool);
  return offered;
}

export const chat: ApiSpec<"chat"> = {
  id: "chat",
  route: /\/chat\/completions\/?$/i,
  ask: (body) => ({
    shaped: hasRoles(body.messages) || "model" in body,
    model: body.model,
    stream: body.stream === true,
    tools: toolsOf(body),
    legacyTools: !Array.isArray(body.tools),
    toolChoice: toolChoiceOf(body.tool_choice ?? body.function_call),
    parallelCalls: body.parallel_tool_calls !== false,
    stop: body.stop,
    maxTokens: body.max_completion_tokens ?? body.max_tokens,
    choices: body.n,
    answerSchema: answerSchemaOf(body.response_format),
    preamble: [body.system, body.prompt],
    turns: () => listOf(body.messages ?? body.input),
  }),
  recognises: ({ choices }) => Array.isArray(choices),
  isWhole: ({ object, choices }) =>
    object === "chat.completion" || (!stringOf(object).endsWith(".chunk") && "message" in objectOf(listOf(choices)[0])),
  reader: readChat,
  keys: {
    text: /^(?:content|reasoning|reasoning_content|reasoning_text|thinking|text|summary|arguments)$/,
    ...VARYING_KEYS,
  },
  announcesCalls: true,
};
