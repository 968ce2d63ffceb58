import { stringOf } from "../../../wire/json.js";
import { type Engine, setting } from "./engine.js";

export const llamaCpp: Engine = {
  name: "llama.cpp",
  title: "llama.cpp",
  owner: /^llamacpp$/,
  fingerprint: /^b\d+-\w+$/,
  async describe(server) {
    const { build_info, model_path } = await server.json("/props");
    return { version: stringOf(build_info), modelPath: stringOf(model_path) };
  },
  render: async (server, request) => stringOf((await server.json("/apply-template", request)).prompt),
  showsRawOutput: (stream) => !stream,
  lacks: (api) => ["tool-choice-named", "json-object", ...(api === "chat" ? [] : ["json-schema"])],
  remedies: {
    reasoning: {
      advice: "Start it with `--jinja --reasoning-format deepseek`, not `none` or `deepseek-legacy`.",
      fix: setting({ "--jinja": true, "--reasoning-format": "deepseek" }, "--no-jinja", "--skip-chat-parsing"),
    },
    tools: {
      advice: "Start it with `--jinja` and the model's own chat template, and without `--skip-chat-parsing`.",
      fix: setting({ "--jinja": true }, "--no-jinja", "--skip-chat-parsing"),
    },
    "special-tokens": {
      advice: "Remove `--special`, which prints special tokens and so also breaks its parser.",
      fix: setting({}, "--special"),
    },
  },
};
