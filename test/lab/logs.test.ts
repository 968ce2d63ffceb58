// `scan` on logs that the real tools write. With RECORD=1 they also replace the copies that `npm test` reads.
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { deployment, startLitellm } from "../../lab/litellm/start.js";
import { promptIn, SCRIPTS, type ScriptName } from "../cli/logs-scripts.js";
import { expectHarVerdicts, expectLitellmVerdicts } from "../cli/logs-verdicts.js";
import { freePort, post, send, serve } from "../support/gateway.js";
import { APIS, DONE, data, every, PATHS, type Reply, wireOf } from "../support/replies.js";
import { harOf } from "./logs-chromium.js";

const LIMIT = 60;
/** LiteLLM sends its log every five seconds. */
const FLUSH_MS = 6000;
const OLLAMA_ERROR = '{"error":{"message":"unexpected end of JSON input","type":"api_error","param":null,"code":null}}';
const parameters = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };

function requestOf(api: string, model: string, script: ScriptName, stream: boolean, variant = "") {
  const prompt = `[[${script}]] ${api} ${model} ${stream ? "streamed" : "whole"} ${variant}`.trim();
  const messages = [{ role: "user", content: prompt }];
  const name = "get_weather";
  const [turns, tool] = {
    chat: [{ messages }, { type: "function", function: { name, parameters } }],
    ollama: [{ messages }, { type: "function", function: { name, parameters } }],
    messages: [{ messages }, { name, input_schema: parameters }],
    responses: [{ input: prompt }, { type: "function", name, parameters }],
  }[api];
  return {
    model,
    stream,
    ...turns,
    ...(variant !== "unlimited" && { [api === "responses" ? "max_output_tokens" : "max_tokens"]: LIMIT }),
    ...(variant === "usage" && { stream_options: { include_usage: true } }),
    ...(script.endsWith("call") && { tools: [tool] }),
    ...(script === "ignored-call" && { tool_choice: api === "messages" ? { type: "any" } : "required" }),
    ...(variant === "forced" && { tools: [tool], tool_choice: "required" }),
    ...(script === "json" && { response_format: { type: "json_schema", json_schema: { name, schema: parameters } } }),
  };
}

/** It speaks the API of the path. As real engines do, it names no charset. Some stream usage unasked. */
async function engine(req, res) {
  const api = APIS.find((one) => req.url.endsWith(PATHS[one].replace("/v1", "")));
  if (!api) return void res.end();
  const body = (await json(req)) as { stream: boolean; tools?: object; stream_options?: { include_usage: true } };
  const { script, prompt } = promptIn(body);
  if (script === "unparsed") return void res.writeHead(500).end(OLLAMA_ERROR);
  let reply: Reply = SCRIPTS[script].reply;
  if (script === "json" && body.tools) reply = { calls: [{ name: "json_tool_call", arguments: reply.content }] };
  const wire = wireOf(api, reply, body.stream ? every(5) : undefined);
  const tokens = reply.finish === "length" ? LIMIT : 9;
  const usage = { prompt_tokens: 5, completion_tokens: tokens, total_tokens: 5 + tokens };
  if (api === "chat" && !body.stream)
    wire.frames = [JSON.stringify({ ...JSON.parse(wire.frames[0]), usage, created: 1, service_tier: "auto" })];
  if (api === "chat" && (body.stream_options?.include_usage || (prompt.endsWith("unasked") && body.stream)))
    wire.frames.splice(-1, 1, data({ id: "c1", object: "chat.completion.chunk", choices: [], usage }), DONE);
  if (api === "responses") {
    const known = `"object":"response","created_at":1,"usage":{"input_tokens":5,"output_tokens":${tokens},"total_tokens":${5 + tokens}}`;
    wire.frames = wire.frames.map((frame) => frame.replace('"object":"response"', known));
  }
  if (api === "messages")
    wire.frames = wire.frames.map((frame) => frame.replace(/"output_tokens":\d+/, `"output_tokens":${tokens}`));
  send(res, wire);
}

function record(name: string, text: string): void {
  if (process.env.RECORD) writeFileSync(`test/fixtures/logs/${name}.gz`, gzipSync(text));
}

test("LiteLLM's log gets the wire's verdicts", async () => {
  const payloads = [];
  const logger = await serve(async (req, res) => {
    payloads.push(...((await json(req)) as object[]));
    res.end();
  });
  const url = await serve(engine);
  const anthropic = { model: "anthropic/claude-3-haiku-20240307", api_base: url, api_key: "none" };
  const config = {
    model_list: [
      deployment("bridge", url),
      deployment("openai", url, "m", "openai"),
      deployment("groq", url, "m", "groq"),
      { model_name: "anthropic", litellm_params: anthropic },
    ],
    litellm_settings: { callbacks: ["generic_api"] },
    router_settings: { num_retries: 0, disable_cooldowns: true },
  };
  const litellm = await startLitellm(await freePort(), config, { GENERIC_LOGGER_ENDPOINT: logger });
  onTestFinished(litellm.stop);

  const common: ScriptName[] = ["healthy", "call", "cut", "misroute", "eos", "ignored-call"];
  const runs: [api: string, model: string, scripts: ScriptName[], variant?: string][] = [
    ["chat", "bridge", [...common, "cut-call", "hidden-call", "json", "unparsed"]],
    ["chat", "bridge", [...common, "cut-call"], "usage"],
    ["chat", "bridge", ["cut", "misroute"], "unlimited"],
    ["chat", "bridge", ["call", "cut", "misroute"], "unasked"],
    ["chat", "groq", ["json"]],
    ["chat", "anthropic", ["json"], "forced"],
    ["chat", "anthropic", [...common, "json"]],
    ["messages", "bridge", common],
    ["messages", "anthropic", common],
    ["responses", "bridge", [...common, "cut-call"]],
    ["responses", "bridge", ["healthy", "call", "cut", "cut-call", "misroute", "eos"], "unlimited"],
    ["responses", "openai", common],
  ];
  const requests = runs.flatMap(([api, model, scripts, variant]) =>
    scripts.flatMap((name) => [false, true].map((s) => ({ api, body: requestOf(api, model, name, s, variant) }))),
  );
  const payloadOf = ({ body }) => payloads.find(({ messages }) => promptIn(messages).prompt === promptIn(body).prompt);
  // LiteLLM loses the entries that arrive while it sends a batch, so those requests are made again.
  for (let round = 0; round < 5 && !requests.every(payloadOf); round++) {
    for (const { api, body } of requests.filter((request) => !payloadOf(request))) {
      const { status, text } = await post(litellm.url + PATHS[api], body);
      expect(status, text).toBe(promptIn(body).script === "unparsed" ? 500 : 200);
    }
    await sleep(FLUSH_MS);
  }
  // A failure's traceback would tie the recording to one machine.
  const lineOf = (request) => JSON.stringify(payloadOf(request), (key, value) => (key === "traceback" ? "" : value));
  const log = `${requests.map(lineOf).join("\n")}\n`;
  record("litellm.jsonl", log);
  await expectLitellmVerdicts(log);
});

test("Chromium's HAR file gets the wire's verdicts", async () => {
  const scripts: ScriptName[] = ["healthy", "call", "eos", "replaced"];
  const requests = ["chat", "messages", "ollama"].flatMap((api) =>
    scripts.flatMap((name) => [false, true].map((s) => ({ path: PATHS[api], body: requestOf(api, "m", name, s) }))),
  );
  const har = await harOf(await serve(engine), requests);
  record("chromium.har", har);
  await expectHarVerdicts(har);
});
