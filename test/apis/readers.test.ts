import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import type { Api } from "../../src/apis/index.js";
import { gateway } from "../support/gateway.js";
import { judgeWire, kindsOf, pathOf } from "../support/judge.js";
import { APIS, chunk, data, every, HEALTHY, MISROUTED, REQUEST, sse, TOOLS, wireOf } from "../support/replies.js";

const ask = { model: "m", messages: [{ role: "user" as const, content: "Green?" }] };

const CLIENTS: Record<Api, (url: string, stream: boolean) => Promise<unknown>> = {
  chat: (url, stream) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" }).chat.completions.create({ ...ask, stream }),
  responses: (url, stream) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey: "none" }).responses.create({ model: "m", input: "Green?", stream }),
  messages: (url, stream) =>
    new Anthropic({ baseURL: url, apiKey: "none" }).messages.create({ ...ask, max_tokens: 99, stream }),
  ollama: (url, stream) => new Ollama({ host: url }).chat({ ...ask, stream } as never),
  gemini(url, stream) {
    const { models } = new GoogleGenAI({ apiKey: "none", vertexai: false, httpOptions: { baseUrl: url } });
    return models[stream ? "generateContentStream" : "generateContent"]({ model: "m", contents: "Green?" });
  },
};

describe.each(APIS.flatMap((api) => [true, false].map((stream) => ({ api, stream }))))(
  "$api, stream $stream",
  ({ api, stream }) => {
    test.each([
      [HEALTHY, [], "start reasoning content end"],
      [MISROUTED, ["eos_leak", "misroute"], "start reasoning end"],
    ])("the maker's client reads reply %#, and so does the watcher", async (reply, kinds, path) => {
      const gw = await gateway();
      gw.answer(wireOf(api, reply, stream ? every(1000) : undefined));
      const result = await CLIENTS[api](gw.url, stream);
      const received = [];
      for await (const part of stream ? (result as AsyncIterable<unknown>) : [result]) received.push(part);
      expect(JSON.stringify(received)).toContain("the walrus build is green");
      const [report] = await gw.take();
      expect(report).toMatchObject({ api, stream, model: "m", outcome: "completed" });
      expect([kindsOf(report), pathOf(report)]).toEqual([kinds, path]);
    });
  },
);

/** The documents are only those that matter, so the stream's protocol is not judged. */
const verdict = (api: Api, ...documents: object[]) => {
  const [report] = judgeWire({ ...sse(...documents.map(data)), api }, { ...REQUEST, tools: TOOLS });
  const kinds = kindsOf(report).filter((kind) => kind !== "protocol_violation");
  return [report.outcome, pathOf(report), ...kinds].join(", ");
};
const chat = (...deltas: object[]) =>
  verdict("chat", ...deltas.map((delta) => ({ choices: [{ delta }] })), {
    choices: [{ delta: {}, finish_reason: "stop" }],
  });

test.each([
  { reasoning: "Hm" },
  { reasoning_text: "Hm" },
  { thinking: "Hm" },
  { reasoning_details: [{ type: "reasoning.summary", summary: "Hm" }] },
  { thinking_blocks: [{ type: "thinking", thinking: "Hm" }] },
  { content: [{ type: "thinking", thinking: [{ type: "text", text: "Hm" }] }] },
  { content: [{ type: "reasoning", summary: [{ type: "summary_text", text: "Hm" }] }] },
])("chat reasoning spelled %j", (delta) => {
  expect(chat(delta)).toBe("completed, start reasoning end, misroute");
});

test("chat's empty placeholders are no output", () => {
  const empty = {
    audio: { data: "", id: "" },
    function_call: { name: "", arguments: "" },
    tool_calls: [],
    refusal: "",
    error: null,
  };
  expect(chat({ reasoning: "Hm", ...empty })).toBe("completed, start reasoning end, misroute");
});

test("a name that every delta repeats is one name", () => {
  const piece = (json: string) =>
    chunk({ tool_calls: [{ index: 3, id: "a", function: { name: "read_log", arguments: json } }] });
  const reports = judgeWire(sse(piece('{"job"'), piece(':"1"}'), chunk({}, { finish_reason: "tool_calls" })), {
    tools: TOOLS,
  });
  expect([kindsOf(...reports), pathOf(reports[0])]).toEqual([[], "start tool_call end"]);
});

test("Responses: text that only the last event holds, built-in items, and a reply that is still queued", () => {
  const completed = (...output: object[]) => ({
    type: "response.completed",
    response: { status: "completed", output },
  });
  const thought = { type: "response.reasoning_summary_text.delta", output_index: 0, delta: "Hm" };
  expect(
    verdict(
      "responses",
      thought,
      completed({ type: "reasoning" }, { type: "message", content: [{ type: "output_text", text: "Two" }] }),
    ),
  ).toBe("completed, start reasoning content end");
  expect(
    verdict("responses", thought, completed({ type: "message", content: [{ type: "output_text", text: "Two" }] })),
  ).toBe("completed, start reasoning content end");
  expect(verdict("responses", completed({ type: "message", content: [{ type: "refusal", refusal: "No" }] }))).toBe(
    "completed, start content end",
  );
  expect(verdict("responses", completed({ type: "local_shell_call" }))).toBe("completed, start tool_call end");
  expect(verdict("responses", { object: "response", status: "queued", output: [] })).toBe("interrupted, start end");
  expect(verdict("responses", thought, { type: "response.failed", response: {} })).toBe(
    "interrupted, start reasoning end, engine_error",
  );
});

test("Messages: a server's own tool, a refusal and an error", () => {
  const stop = (stop_reason: string) => ({ type: "message_delta", delta: { stop_reason } });
  const search = {
    type: "content_block_start",
    index: 0,
    content_block: { type: "server_tool_use", name: "web_search" },
  };
  const json = { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: "{" } };
  expect(verdict("messages", search, json, stop("pause_turn"))).toBe("completed, start tool_call end");
  expect(verdict("messages", stop("refusal"))).toBe("filtered, start end");
  expect(verdict("messages", { type: "error", error: { type: "overloaded_error" } })).toBe(
    "interrupted, start end, engine_error",
  );
});

test("Ollama: /api/generate, loading a model, and an error", () => {
  expect(verdict("ollama", { thinking: "Hm", response: "", done: false }, { response: "Two", done: true })).toBe(
    "completed, start reasoning content end",
  );
  expect(verdict("ollama", { response: "", done: true, done_reason: "load" })).not.toContain("empty_response");
  expect(verdict("ollama", { thinking: "Hm", done: false }, { error: "oom" })).toBe(
    "interrupted, start reasoning end, engine_error",
  );
});

test("Responses: parallel calls with no output_index, which end together", () => {
  const items = ["a", "b"].map((job) => ({
    type: "function_call",
    call_id: job,
    name: "read_log",
    arguments: `{"job":"${job}"}`,
  }));
  const documents = [
    ...items.flatMap((item) => [
      { type: "response.output_item.added", item: { ...item, arguments: "" } },
      { type: "response.function_call_arguments.delta", delta: item.arguments },
    ]),
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { status: "completed", output: items } },
  ];
  expect(verdict("responses", ...documents)).toBe("completed, start tool_call end");
});
