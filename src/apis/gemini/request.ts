import { isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import type { Asked, ToolChoice } from "../api.js";

/** Google takes each key in either case, and a lone value for a list. */
function get(holder: unknown, key: string): unknown {
  const fields = objectOf(holder);
  return fields[key] ?? fields[key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)];
}
const several = (value: unknown): readonly unknown[] => (isObject(value) ? [value] : listOf(value));

function toolsOf(tool: unknown): unknown[] {
  const declarations = get(tool, "functionDeclarations");
  if (declarations === undefined) return [tool];
  return several(declarations).map((one) => ({
    name: get(one, "name"),
    parameters: get(one, "parametersJsonSchema") ?? get(one, "parameters"),
  }));
}

function toolChoiceOf(config: unknown): ToolChoice {
  const given = get(config, "mode");
  const word = typeof given === "number" ? ["", "AUTO", "ANY", "NONE"][given] : stringOf(given).toUpperCase();
  const only = listOf(get(config, "allowedFunctionNames")).map(stringOf);
  const mode = word === "ANY" ? "required" : word === "NONE" ? "none" : "auto";
  return only.length > 0 ? { mode, only } : { mode };
}

function turnOf(content: unknown): Json {
  const parts = several(get(content, "parts")).map((part) => {
    const result = get(part, "functionResponse");
    return result === undefined ? part : { type: "tool_result", content: JSON.stringify(result) };
  });
  return { role: get(content, "role") === "model" ? "assistant" : "user", content: parts };
}

/** `responseFormat` replaces the older keys. Vertex AI takes a list of formats. */
function answerSchemaOf(config: unknown): Json | undefined {
  const text = several(get(config, "responseFormat"))
    .map((format) => get(format, "text"))
    .find(isObject);
  const type = text ? get(text, "mimeType") : get(config, "responseMimeType");
  if (!/^application[/_]json$/i.test(stringOf(type))) return undefined;
  return objectOf(text?.schema ?? get(config, "responseJsonSchema") ?? get(config, "responseSchema"));
}

export function askGemini(body: Json, url: string): Asked {
  const config = get(body, "generationConfig");
  const thinking = get(config, "thinkingConfig");
  return {
    shaped: "contents" in body,
    model: /\/models\/([^/:?%]+)/.exec(url)?.[1] ?? body.model,
    stream: /streamGenerateContent/i.test(url),
    tools: several(body.tools).flatMap(toolsOf),
    toolChoice: toolChoiceOf(get(get(body, "toolConfig"), "functionCallingConfig")),
    parallelCalls: true,
    stop: get(config, "stopSequences"),
    maxTokens: get(config, "maxOutputTokens"),
    choices: get(config, "candidateCount"),
    answerSchema: answerSchemaOf(config),
    switches: { reasoning_effort: get(thinking, "thinkingLevel"), thinking_budget: get(thinking, "thinkingBudget") },
    preamble: several(get(get(body, "systemInstruction"), "parts")),
    turns: () => several(body.contents).map(turnOf),
  };
}
