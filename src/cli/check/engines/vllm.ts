import { type Json, stringOf } from "../../../wire/json.js";
import { type Endpoints, type Engine, isOlder, setting } from "./engine.js";

/** SGLang has the same two routes, under a prefix. */
export async function renderByTokenizing(server: Endpoints, request: Json, prefix = ""): Promise<string> {
  const { model, messages, tools, chat_template_kwargs } = request;
  const { tokens } = await server.json(`${prefix}/tokenize`, { model, messages, tools, chat_template_kwargs });
  if (!Array.isArray(tokens)) return "";
  const { prompt, text } = await server.json(`${prefix}/detokenize`, { model, tokens, skip_special_tokens: false });
  return stringOf(prompt ?? text);
}

export const vllm: Engine = {
  name: "vllm",
  title: "vLLM",
  owner: /^vllm/,
  fingerprint: /^vllm-/,
  describe: async (server) => ({ version: stringOf((await server.json("/version")).version) }),
  render: renderByTokenizing,
  force(text, version) {
    // 0.26 answers 500 to a choice that holds a newline, and 0.35 does not.
    const needsGrammar = text.includes("\n") && isOlder(version, "0.35.0");
    return { structured_outputs: needsGrammar ? { grammar: `root ::= ${JSON.stringify(text)}` } : { choice: [text] } };
  },
  showsRawOutput: (stream, version) => !stream || !isOlder(version, "0.35.0"),
  reasoningField: "reasoning",
  parserFlags: {
    key: "vllm",
    reasoning: "--reasoning-parser",
    tools: "--tool-call-parser",
    template: "--chat-template",
    withTools: { "--enable-auto-tool-choice": true },
  },
  remedies: {
    "tools-under-none": {
      advice: "Start it with `--exclude-tools-when-tool-choice-none`.",
      fix: setting({ "--exclude-tools-when-tool-choice-none": true }),
    },
  },
  eosFixedIn: "0.27.0",
};
