import { CALL_ID, COMMON, type Composer, limited, type Prompt, schemaFormat } from "./spelling.js";
import { switching } from "./thinking.js";

function earlierItems({ earlier }: Prompt) {
  if (!earlier) return [];
  return [
    { type: "function_call", call_id: CALL_ID, name: earlier.name, arguments: JSON.stringify(earlier.arguments) },
    { type: "function_call_output", call_id: CALL_ID, output: earlier.result },
  ];
}

export const responses: Composer = {
  ...COMMON,
  path: "/v1/responses",
  modelsPath: "/v1/models",
  withThinking: switching({
    // Dynamo hides the thought unless a summary is asked for, and OpenAI refuses one to some accounts.
    on: [{ reasoning: { effort: "low", summary: "auto" } }, { reasoning: { effort: "low" } }],
    off: { reasoning: { effort: "none" } },
  }),
  withLimit: (body, maxTokens) => limited(body, ["max_output_tokens"], maxTokens),
  compose(prompt, maxTokens) {
    const { system, user, tools, toolChoice, json } = prompt;
    const format = json === "any" ? { type: "json_object" } : json && { type: "json_schema", ...schemaFormat(json) };
    return [
      {
        instructions: system,
        input: [{ role: "user", content: user }, ...earlierItems(prompt)],
        // This API makes a tool strict by default, and a grammar would then hide the parser's faults.
        tools: tools?.map((tool) => ({ type: "function", ...tool, strict: false })),
        tool_choice: typeof toolChoice === "object" ? { type: "function", ...toolChoice } : toolChoice,
        text: format && { format },
        max_output_tokens: maxTokens,
        store: false,
      },
    ];
  },
};
