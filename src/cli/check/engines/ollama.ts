import { stringOf } from "../../../wire/json.js";
import type { Engine } from "./engine.js";

const advise = (fields: string) => ({
  advice: `Give the model a \`PARSER\` in its Modelfile, or a \`TEMPLATE\` that mentions ${fields}.`,
});

export const ollama: Engine = {
  name: "ollama",
  title: "Ollama",
  fingerprint: /^fp_ollama$/,
  describe: async (server) => ({ version: stringOf((await server.json("/api/version")).version) }),
  showsRawOutput: () => false,
  lacks: (api) => [
    "tool-choice-required",
    "tool-choice-named",
    "tool-choice-none",
    ...(api === "responses" ? ["json-object"] : []),
    ...(api === "messages" ? ["json-schema"] : []),
  ],
  remedies: {
    reasoning: advise("`.Thinking`"),
    tools: advise("`.Tools` and `.ToolCalls`"),
    "special-tokens": { advice: "Add the token to the Modelfile, as `PARAMETER stop`." },
  },
};
