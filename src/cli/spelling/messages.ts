import { CALL_ID, COMMON, type Composer, limited, type Prompt } from "./spelling.js";
import { switching } from "./thinking.js";

const CHOICES = { required: { type: "any" }, none: { type: "none" } };

function earlierTurns({ earlier }: Prompt) {
  if (!earlier) return [];
  return [
    { role: "assistant", content: [{ type: "tool_use", id: CALL_ID, name: earlier.name, input: earlier.arguments }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: CALL_ID, content: earlier.result }] },
  ];
}

export const messages: Composer = {
  ...COMMON,
  path: "/v1/messages",
  modelsPath: "/v1/models",
  headers: (key) => ({ ...COMMON.headers(key), "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),
  withThinking: switching({
    // Anthropic's newer models take only the second.
    on: [{ thinking: { type: "enabled", budget_tokens: 1024 } }, { thinking: { type: "adaptive" } }],
    off: { thinking: { type: "disabled" } },
  }),
  withLimit: (body, maxTokens) => limited(body, ["max_tokens"], maxTokens),
  compose(prompt, maxTokens) {
    const { system, user, tools, toolChoice, json } = prompt;
    if (json === "any") return [];
    return [
      {
        system,
        messages: [{ role: "user", content: user }, ...earlierTurns(prompt)],
        tools: tools?.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters })),
        tool_choice:
          typeof toolChoice === "object" ? { type: "tool", ...toolChoice } : toolChoice && CHOICES[toolChoice],
        output_config: json && { format: { type: "json_schema", schema: json } },
        max_tokens: maxTokens,
      },
    ];
  },
};
