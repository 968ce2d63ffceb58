import { objectOf, parseJson, stringOf } from "../../../wire/json.js";
import { type Engine, setting } from "./engine.js";

export const dynamo: Engine = {
  name: "dynamo",
  title: "Dynamo",
  owner: /^nvidia$/,
  describe: async (server) => ({ version: stringOf(objectOf((await server.json("/openapi.json")).info).version) }),
  async render(server, request) {
    const asked = { ...request, stream: true, max_tokens: 1, nvext: { annotations: ["formatted_prompt"] } };
    const events = (await server.text("/v1/chat/completions", asked)).split("\n\n");
    // The prompt comes as a JSON string in the event's comment line.
    const event = events.find((one) => one.includes("event: formatted_prompt")) ?? "";
    return stringOf(parseJson(/^: (".*")$/m.exec(event)?.[1] ?? ""));
  },
  force: (text) => ({ guided_choice: [text] }),
  remedies: {
    "forced-call": {
      advice: "Remove `--dyn-structural-tag false`: only that grammar leaves room for a thought.",
      fix: setting({}, "--dyn-structural-tag"),
      since: "1.6.0",
    },
  },
  parserFlags: {
    key: "dynamo",
    reasoning: "--dyn-reasoning-parser",
    tools: "--dyn-tool-call-parser",
    template: "--custom-jinja-template",
  },
};
