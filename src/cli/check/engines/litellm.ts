import { stringOf } from "../../../wire/json.js";
import type { Engine } from "./engine.js";

/** A gateway: the parsers belong to the engine behind it, so it has no flags to fix. */
export const litellm: Engine = {
  name: "litellm",
  title: "LiteLLM",
  describe: async (server) => ({ version: stringOf((await server.json("/health/readiness")).litellm_version) }),
  lacks: (api) => (api === "messages" ? ["tool-choice-none"] : []),
};
