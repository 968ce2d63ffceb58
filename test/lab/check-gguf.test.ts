// `check` on the real llama-server, Ollama and LiteLLM. Rightly set up, they pass with no --ignore.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deployment, startLitellm } from "../../lab/litellm/start.js";
import { startOllama } from "../../lab/ollama/start.js";
import { llamaServers } from "../engine/llama.js";
import { lacks } from "../support/programs.js";
import { SOUND_MODEL } from "./check-model.js";
import { check } from "./check-setups.js";
import { somePort } from "./engine.js";

const APIS = ["chat", "responses", "messages"];
const BARE_TEMPLATE = `{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
`;

async function expectPass(name: string, url: string, ...args: string[]) {
  const result = await check(url, "-n", 1, ...args);
  expect(result).toMatchObject({ findings: [], status: 0, engine: { name, version: expect.any(String) } });
  expect(result.scenarios.filter(({ requests, completed }) => completed < requests)).toEqual([]);
}

describe.skipIf(lacks("llama-server"))("on a GGUF model", () => {
  const mistakes = { "--special": [], "--reasoning-format": ["none"], "--skip-chat-parsing": [] };
  const flags = Object.fromEntries(Object.entries(mistakes).map(([flag, value]) => [flag, [flag, ...value]]));
  const llama = llamaServers({ right: [], ...flags }, SOUND_MODEL);
  let ollama: Awaited<ReturnType<typeof startOllama>>;
  let litellm: Awaited<ReturnType<typeof startLitellm>>;
  beforeAll(async () => {
    const gguf = SOUND_MODEL;
    ollama = await startOllama(somePort(), { right: { gguf }, bare: { gguf, template: BARE_TEMPLATE } });
    const models = [deployment("llama", llama.right, "tiny"), deployment("ollama", ollama.url, "right")];
    litellm = await startLitellm(somePort(), { model_list: models });
  });
  afterAll(() => Promise.all([ollama?.stop(), litellm?.stop()]));

  test.each(APIS)("llama-server passes on %s", (api) => expectPass("llama.cpp", llama.right, "--api", api));

  test.each(Object.keys(mistakes))(
    "llama-server with %s fails, and the fix gives the flags that pass",
    async (flag) => {
      const { status, fix, findings } = await check(llama[flag], "-n", 1);
      expect([status, fix], JSON.stringify(findings)).toMatchObject([1, { set: {} }]);
      expect([...fix.remove, ...Object.keys(fix.set)]).toContain(flag);
      expect({ "--jinja": true, "--reasoning-format": "deepseek" }).toMatchObject(fix.set);
    },
  );

  test.each([...APIS, "ollama"])("Ollama passes on %s", (api) =>
    expectPass("ollama", ollama.url, "--model", "right", "--api", api),
  );

  test("Ollama with a template for plain chat fails, and is told what a Modelfile needs", async () => {
    const { kinds, findings } = await check(ollama.url, "--model", "bare", "-n", 1);
    const remedies = findings.map(({ remedy }) => remedy).join();
    expect(kinds).toEqual(["refused_request", "think_marker_leak", "missing_reasoning"]);
    expect(remedies).toMatch(/\.ToolCalls.*\.Thinking/);
    expect(remedies).not.toContain("--");
  });

  describe.each(["llama", "ollama"])("LiteLLM before %s", (model) => {
    test.each(["chat", "responses"])("passes on %s", (api) =>
      expectPass("litellm", litellm.url, "--model", model, "--api", api),
    );

    // LiteLLM 1.82 drops whatever part of the arguments comes in the chunk that names the call.
    test("fails on Messages, and no parser is blamed", async () => {
      expect(await check(litellm.url, "--model", model, "--api", "messages", "-n", 1)).toMatchObject({
        fix: null,
        findings: [{ kind: "malformed_tool_call", remedy: expect.stringContaining("sound on chat") }],
      });
    });
  });
});
