// Repair and retry before a real llama-server, read by the official clients.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { FORMS } from "../repair/engine.js";
import { firstTurn } from "../repair/turns.js";
import { observer, until } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { llamaServers } from "./llama.js";

const WEATHER = { type: "object" as const, properties: { city: { type: "string" } }, required: ["city"] };
const saying = (script: string) => [{ role: "user" as const, content: `[[${script}]]` }];

/** It shows no way to think or to call, so the server parses nothing. As Mistral's do, it refuses most call ids. */
const STRICT_TEMPLATE = String.raw`
{%- for m in messages %}
  {%- if m.role == 'tool' and m.tool_call_id | length != 9 %}{{ raise_exception('Bad call id') }}{% endif %}
  {{- '<|im_start|>' + m.role + '\n' + (m.content or '') + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`.trim();

describe.skipIf(lacks("llama-server"))("llama-server", () => {
  const engines = llamaServers({ first: ["--metrics"], spare: [], strict: ["--chat-template", STRICT_TEMPLATE] });

  const mended = (form, script: string) =>
    firstTurn(form, createRepairer(observer().options).fetch(), {
      url: engines.strict,
      model: "tiny",
      prompt: `[[${script}]]`,
    });
  const readable = FORMS.filter(({ api, stream }) => api !== "ollama" && !(api === "responses" && stream));

  test.each(readable)("$api, stream $stream: a moved thought and a made call can be sent back", async (form) => {
    const { reasoning, calls, next } = await mended(form, "tool");
    expect([reasoning, calls]).toEqual(["Two plus two makes four.", [["get_weather", { city: "Paris" }]]]);
    await next();
    const longIds = (items) => JSON.parse(JSON.stringify(items).replace(/id":"(?=\w{9}")/g, "$&call_"));
    await expect(next(longIds)).rejects.toThrow("Bad call id");
  });

  /** Each gives the reply's text, its calls, and whether it says that it made any. */
  const CLIENTS = {
    async chat(fetch, script, stream) {
      const { completions } = new OpenAI({ baseURL: `${engines.first}/v1`, apiKey: "k", maxRetries: 0, fetch }).chat;
      const tools = [{ type: "function" as const, function: { name: "get_weather", parameters: WEATHER } }];
      const request = { model: "tiny", messages: saying(script), tools, max_tokens: 3500 };
      const { choices } = await (stream
        ? completions.stream(request).finalChatCompletion()
        : completions.create(request));
      const { content, tool_calls = [] } = choices[0].message;
      return { text: content ?? "", calls: tool_calls.map((call) => JSON.parse(call.function.arguments)) };
    },
    async messages(fetch, script, stream) {
      const { messages } = new Anthropic({ baseURL: engines.first, apiKey: "k", maxRetries: 0, fetch });
      const tools = [{ name: "get_weather", input_schema: WEATHER }];
      const request = { model: "tiny", messages: saying(script), tools, max_tokens: 3500 };
      const { content } = await (stream ? messages.stream(request).finalMessage() : messages.create(request));
      return {
        text: content.map(({ text }) => text ?? "").join(""),
        calls: content.flatMap(({ input }) => input ?? []),
      };
    },
    // The client's `stream()` helper rejects even this server's healthy streams, which have no `output_index`.
    async responses(fetch, script, stream) {
      const { responses } = new OpenAI({ baseURL: `${engines.first}/v1`, apiKey: "k", maxRetries: 0, fetch });
      const tools = [{ type: "function" as const, name: "get_weather", parameters: WEATHER, strict: false }];
      let response = await responses.create({
        model: "tiny",
        input: saying(script),
        tools,
        max_output_tokens: 3500,
        stream,
      });
      const done = [];
      for await (const event of stream ? response : []) {
        if (event.type === "response.output_item.done") done.push(event.item);
        response = event.response;
      }
      if (stream) expect(done).toEqual(response.output);
      const text = response.output.map(({ type, content }) => (type === "message" ? content[0].text : "")).join("");
      return { text, calls: response.output.flatMap((item) => (item.call_id ? JSON.parse(item.arguments) : [])) };
    },
  };

  describe.each(Object.keys(CLIENTS))("%s", (api) => {
    test.each([true, false])("a call that is stuck in the reasoning becomes a real one, stream %s", async (stream) => {
      const fetch = createRepairer(observer().options).fetch();
      expect(await CLIENTS[api](fetch, "tool-in-think", stream)).toEqual({ text: "", calls: [{ city: "Paris" }] });
    });

    test("a loop is cut, and a second server answers", async () => {
      const figure = async (name: string) => {
        const page = await (await globalThis.fetch(`${engines.first}/metrics`)).text();
        return Number(new RegExp(`^llamacpp:${name} (.*)`, "m").exec(page)[1]);
      };
      // The model recites what its prompt names, so the healthy server is given another script.
      const fallback = async (request: Request) =>
        new Request(request.url.replace(engines.first, engines.spare), {
          method: "POST",
          body: (await request.text()).replace("[[loop]]", "[[healthy]]"),
        });
      const seen = observer();
      const fetch = createRepairer({ ...seen.options, retry: { times: 1, fallback } }).fetch();
      const before = await figure("n_decode_total");
      expect((await CLIENTS[api](fetch, "loop", true)).text).toBe("The answer is 4.");
      expect(await seen.total("retries_total", { kind: "repetition_loop", result: "recovered" })).toBe(1);
      await until(async () => (await figure("requests_processing")) === 0);
      expect(seen.reports[0].outcome).toBe("interrupted");
      expect((await figure("n_decode_total")) - before).toBeLessThan(3500);
    });
  });
});
