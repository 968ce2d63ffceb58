// A real Ollama, from conda-forge, on GGUF files that the caller gives it.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { mustRun, startServer } from "../background.js";
import { installOnce } from "../install.js";

const VERSION = "0.24.0";
const PACKAGE = `ollama=${VERSION}=cpu*`;

/** Ollama parses thoughts and calls only if the template mentions `.Thinking`, `.Tools` and `.ToolCalls`. */
const CHATML = `{{- if .Tools }}<|im_start|>system
{{ range .Tools }}{{ .Function }}{{ end }}<|im_end|>
{{ end }}
{{- range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
{{ if and .IsThinkSet (not .Think) }}<think></think>

{{ end }}`;

/** A Modelfile's FROM, TEMPLATE and PARSER. */
export interface OllamaModel {
  gguf: Uint8Array<ArrayBuffer>;
  template?: string;
  parser?: string;
}

async function post(url: string, body: string | Uint8Array<ArrayBuffer>): Promise<void> {
  const response = await fetch(url, { method: "POST", body });
  const text = await response.text();
  if (!response.ok) throw new Error(`Ollama answered ${response.status}: ${text}`);
}

async function create(url: string, model: string, { gguf, template = CHATML, parser }: OllamaModel): Promise<void> {
  const digest = `sha256:${createHash("sha256").update(gguf).digest("hex")}`;
  await post(`${url}/api/blobs/${digest}`, gguf);
  const parameters = { temperature: 0, repeat_penalty: 1, num_thread: 1, num_ctx: 8192 };
  const files = { "model.gguf": digest };
  await post(`${url}/api/create`, JSON.stringify({ model, files, template, parser, parameters, stream: false }));
}

export async function startOllama(port: number, models: Record<string, OllamaModel>) {
  const folder = await installOnce(`engines/ollama@${VERSION}`, (prefix) =>
    mustRun("micromamba", "create", "--yes", "--prefix", join(prefix, "env"), "-c", "conda-forge", PACKAGE),
  );
  const url = `http://127.0.0.1:${port}`;
  const server = await startServer(`${url}/api/version`, (scratch) => ({
    command: [join(folder, "env/bin/ollama"), "serve"],
    env: {
      HOME: scratch,
      OLLAMA_MODELS: join(scratch, "models"),
      OLLAMA_HOST: url,
      OLLAMA_NO_CLOUD: "1",
      // After a parser's error in an unstreamed reply, a model with one slot answers no further request.
      OLLAMA_NUM_PARALLEL: "16",
    },
  }));
  try {
    for (const [name, model] of Object.entries(models)) await create(url, name, model);
  } catch (error) {
    await server.stop();
    throw error;
  }
  return { url, ...server };
}
