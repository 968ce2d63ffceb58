import { dynamo } from "./dynamo.js";
import type { Engine } from "./engine.js";
import { litellm } from "./litellm.js";
import { llamaCpp } from "./llama-cpp.js";
import { ollama } from "./ollama.js";
import { sglang } from "./sglang.js";
import { vllm } from "./vllm.js";

export const ENGINES: readonly Engine[] = [vllm, sglang, dynamo, llamaCpp, ollama, litellm];

export const UNKNOWN_ENGINE: Engine = { name: "unknown", title: "an unknown engine", describe: async () => ({}) };

/** The server's own engine, and the one behind it if it is a gateway that passes on the replies' fingerprint. */
export const enginesAt = (own: Engine, fingerprint: string): Engine[] =>
  ENGINES.filter((engine) => engine === own || engine.fingerprint?.test(fingerprint));
