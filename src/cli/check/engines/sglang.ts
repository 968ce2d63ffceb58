import { stringOf } from "../../../wire/json.js";
import type { Engine } from "./engine.js";
import { renderByTokenizing } from "./vllm.js";

export const sglang: Engine = {
  name: "sglang",
  title: "SGLang",
  owner: /^sglang/,
  async describe(server) {
    const { version } = await server.json("/server_info");
    const info = await server.json("/model_info");
    const parsers = { reasoning: stringOf(info.reasoning_parser), tools: stringOf(info.tool_call_parser) };
    return {
      version: stringOf(version),
      modelPath: stringOf(info.model_path),
      parsers: "tool_call_parser" in info ? parsers : undefined,
    };
  },
  render: (server, request) => renderByTokenizing(server, request, "/v1"),
  force: (text) => ({ ebnf: `root ::= ${JSON.stringify(text)}` }),
  parserFlags: {
    key: "sglang",
    reasoning: "--reasoning-parser",
    tools: "--tool-call-parser",
    template: "--chat-template",
  },
};
