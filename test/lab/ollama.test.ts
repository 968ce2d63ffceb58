// The official clients, through a watching gateway, on a real Ollama: directly, and with a real LiteLLM between.
import { isDeepStrictEqual } from "node:util";
import { createProxyMiddleware, fixRequestBody } from "http-proxy-middleware";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deployment, startLitellm } from "../../lab/litellm/start.js";
import { startOllama } from "../../lab/ollama/start.js";
import { TINY_MODEL as gguf } from "../engine/tiny-model.js";
import { ask } from "../repair/clients.js";
import { freePort, gateway, post } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { PATHS } from "../support/replies.js";

const ANSWER = { content: "The answer is 4.", calls: [] };
const CALL = { content: "", calls: [["get_weather", { city: "Paris" }]] };

const servers: Record<string, { url: string; stop(): Promise<void> }> = {};

beforeAll(async () => {
  // The model writes its call as JSON, and this parser wants XML.
  const ollama = await startOllama(await freePort(), { sound: { gguf }, wrong: { gguf, parser: "qwen3-coder" } });
  servers.ollama = ollama;
  const native = { model_name: "native", litellm_params: { model: "ollama_chat/wrong", api_base: ollama.url } };
  servers.litellm = await startLitellm(await freePort(), {
    model_list: [deployment("sound", ollama.url), deployment("wrong", ollama.url), native],
    router_settings: { num_retries: 0, disable_cooldowns: true },
  });
});

afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

function requestOf(api: string, model: string, script: string, stream: boolean) {
  const [name, content] = ["get_weather", `[[${script}]]`];
  const parameters = { type: "object", properties: { city: { type: "string" } } };
  const messages = [{ role: "user", content }];
  const tool = {
    messages: { name, input_schema: parameters },
    responses: { type: "function", name, parameters },
  }[api] ?? { type: "function", function: { name, parameters } };
  return {
    model,
    stream,
    ...(api === "responses" ? { input: content } : { messages }),
    ...(api === "messages" && { max_tokens: 200 }),
    ...(script === "tool" && { tools: [tool] }),
  };
}

async function watched(server: string, api: string) {
  const seen = await gateway({ upstream: server });
  const proxy = createProxyMiddleware({ target: servers[server].url, on: { proxyReq: fixRequestBody } });
  seen.answer((req, res) => proxy(req, res));
  async function play(model: string, script: string, stream: boolean) {
    const got = await ask({ api, stream } as never, fetch, requestOf(api, model, script, stream), seen.url).then(
      ({ content, calls }) => ({ content: content.trim(), calls }),
      (error) => error.message,
    );
    return { got, kinds: kindsOf(...(await seen.take())) };
  }
  return { ...seen, play };
}

describe.each([
  ["ollama", "chat"],
  ["ollama", "ollama"],
  ["ollama", "messages"],
  ["ollama", "responses"],
  ["litellm", "chat"],
  ["litellm", "messages"],
  ["litellm", "responses"],
])("%s, in the %s API", (server, api) => {
  const breaksStreams = api === "responses" || (server === "litellm" && api === "messages");

  test("whole replies reach the client, and only the misroute is counted", async () => {
    const { play, total } = await watched(server, api);
    expect(await play("sound", "healthy", false)).toEqual({ got: ANSWER, kinds: [] });
    expect(await play("sound", "tool", false)).toEqual({ got: CALL, kinds: [] });
    expect(await play("sound", "misrouted", false)).toEqual({ got: { content: "", calls: [] }, kinds: ["misroute"] });
    const labels = { upstream: server, api };
    expect([await total("responses_total", labels), await total("anomalies_total", labels)]).toEqual([3, 1]);
  });

  test(breaksStreams ? "its streams break the client, which is reported" : "healthy streams are clean", async () => {
    const { play, url, take } = await watched(server, api);
    const kinds = breaksStreams ? ["protocol_violation"] : [];
    const call = await play("sound", "tool", true);
    expect([isDeepStrictEqual(call.got, CALL), call.kinds]).toEqual([!breaksStreams, kinds]);
    expect((await play("sound", "healthy", true)).kinds).toEqual(kinds);
    // A client that throws hangs up before the end, where a misroute shows.
    await post(url + PATHS[api], requestOf(api, "sound", "misrouted", true));
    expect(kindsOf(...(await take()))).toEqual(["misroute", ...kinds]);
  });

  test("the parser's 500 is an engine_error", async () => {
    const { play, total } = await watched(server, api);
    const models = server === "litellm" ? ["wrong", "native"] : ["wrong"];
    for (const model of models)
      expect(await play(model, "tool", false)).toEqual({
        got: expect.stringContaining("EOF"),
        kinds: ["engine_error"],
      });
    expect(await total("anomalies_total", { kind: "engine_error" })).toBe(models.length);
  });
});

test.each(["chat", "ollama", "messages", "responses"])(
  "when Ollama's parser fails in mid-stream, only its own API says so: %s",
  async (api) => {
    const { play } = await watched("ollama", api);
    const kinds = [api === "ollama" ? "engine_error" : "stream_cut", "think_marker_leak"];
    expect(await play("wrong", "tool", true)).toEqual({ got: expect.any(String), kinds });
  },
);
