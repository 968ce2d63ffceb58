import { THINKING_KEYS } from "../../apis/thinking.js";
import { objectOf } from "../../wire/json.js";
import { asFunction, COMMON, type Composer, limited, type Prompt, turnsOf, without } from "./spelling.js";

function earlierTurns({ earlier }: Prompt) {
  if (!earlier) return [];
  const { result, ...call } = earlier;
  return [
    { role: "assistant", content: "", tool_calls: [{ function: call }] },
    { role: "tool", tool_name: call.name, content: result },
  ];
}

export const ollama: Composer = {
  ...COMMON,
  path: "/api/chat",
  modelsPath: "/api/tags",
  withThinking(body, on) {
    const bare = without(body, THINKING_KEYS);
    // Ollama refuses `think: true` for a model that cannot think.
    return on ? [{ ...bare, think: true }, bare] : [{ ...bare, think: false }];
  },
  withLimit: (body, maxTokens) => ({ ...body, options: limited(objectOf(body.options), ["num_predict"], maxTokens) }),
  compose(prompt, maxTokens) {
    const { tools, toolChoice, json } = prompt;
    if (toolChoice) return [];
    return [
      {
        messages: [...turnsOf(prompt), ...earlierTurns(prompt)],
        tools: tools?.map(asFunction),
        format: json === "any" ? "json" : json,
        options: { num_predict: maxTokens },
      },
    ];
  },
};
