// A real LiteLLM proxy, from PyPI.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { NEVER, startServer } from "../background.js";
import { installPython } from "../install.js";

/** Without these it fetches tables from GitHub as it starts. */
const OFFLINE = {
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
  LITELLM_LOCAL_BLOG_POSTS: "True",
};

/**
 * An entry of `model_list` for a Chat Completions engine at `url`. Entries of one name are a pool. The `llamafile`
 * provider makes LiteLLM translate Messages and Responses to chat, where `openai` would pass Responses through.
 */
export const deployment = (name: string, url: string, model = name, provider = "llamafile") => ({
  model_name: name,
  litellm_params: { model: `${provider}/${model}`, api_base: `${url}/v1`, api_key: "none" },
});

/** `config` is the content of its config.yaml. */
export async function startLitellm(port: number, config: object, env: Record<string, string> = {}) {
  const python = await installPython("litellm@1.82.6", 1, NEVER);
  const url = `http://127.0.0.1:${port}`;
  const server = await startServer(`${url}/health/liveliness`, (scratch) => {
    const file = join(scratch, "config.yaml");
    writeFileSync(file, JSON.stringify(config));
    const flags = ["--config", file, "--host", "127.0.0.1", "--port", `${port}`, "--telemetry", "False"];
    return {
      command: [join(dirname(python), "litellm"), ...flags],
      env: { ...OFFLINE, PYTHONUNBUFFERED: "1", ...env },
    };
  });
  return { url, ...server };
}
