import { asFunction, CALL_ID, COMMON, type Composer, limited, type Prompt, schemaFormat, turnsOf } from "./spelling.js";
import { switching } from "./thinking.js";

function earlierTurns({ earlier }: Prompt) {
  if (!earlier) return [];
  const call = { name: earlier.name, arguments: JSON.stringify(earlier.arguments) };
  return [
    { role: "assistant", content: "", tool_calls: [{ id: CALL_ID, type: "function", function: call }] },
    { role: "tool", tool_call_id: CALL_ID, content: earlier.result },
  ];
}

export const chat: Composer = {
  ...COMMON,
  path: "/v1/chat/completions",
  modelsPath: "/v1/models",
  withThinking: switching({ on: [{}], off: { reasoning_effort: "none" } }),
  withLimit: (body, maxTokens) => limited(body, ["max_tokens", "max_completion_tokens"], maxTokens),
  compose(prompt, maxTokens) {
    const { tools, toolChoice, json } = prompt;
    const body = {
      messages: [...turnsOf(prompt), ...earlierTurns(prompt)],
      tools: tools?.map(asFunction),
      tool_choice: typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice,
      response_format:
        json === "any" ? { type: "json_object" } : json && { type: "json_schema", json_schema: schemaFormat(json) },
    };
    // Every engine knows the first, and OpenAI's reasoning models take only the second.
    return [
      { ...body, max_tokens: maxTokens },
      { ...body, max_completion_tokens: maxTokens },
    ];
  },
};
