// Faults that the real engines hide well, watched as a client's fetch sees them.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWatcher } from "../../src/index.js";
import { observer } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { PATHS } from "../support/replies.js";
import { rightSetup } from "./check-setups.js";
import { MODEL, say, startEngine } from "./engine.js";

const TOOL = {
  name: "delete_files",
  parameters: { type: "object", properties: { folder: { type: "string" }, filter: { type: "string" } } },
};
const FILTER = "older than a year, and neither a backup nor in use, ".repeat(4);

const REQUESTS = {
  chat: (content: string, max_tokens: number, stream: boolean) => ({
    messages: [{ role: "user", content }],
    tools: [{ type: "function", function: TOOL }],
    max_tokens,
    ...(stream && { stream_options: { include_usage: true } }),
  }),
  responses: (input: string, max_output_tokens: number) => ({
    input,
    tools: [{ type: "function", ...TOOL }],
    max_output_tokens,
    reasoning: { summary: "auto" },
  }),
  messages: (content: string, max_tokens: number) => ({
    messages: [{ role: "user", content }],
    tools: [{ name: TOOL.name, input_schema: TOOL.parameters }],
    max_tokens,
  }),
};
type Served = keyof typeof REQUESTS;
const SERVED = Object.keys(REQUESTS) as Served[];

/** Starts an engine, with the right parsers, for the enclosing suite. */
function engineFor(release: string, family: string) {
  let engine: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    engine = await startEngine(rightSetup(release, family));
  });
  afterAll(() => engine?.stop());
  const { options, take } = observer();
  const fetch = createWatcher(options).fetch();

  function ask(api: Served, words: string, { stream = true, limit = 2000, ...more } = {}): Promise<Response> {
    const body = JSON.stringify({ model: MODEL, stream, ...REQUESTS[api](say(words), limit, stream), ...more });
    return fetch(engine.url + PATHS[api], { method: "POST", headers: { "content-type": "application/json" }, body });
  }

  return {
    async kindsIn(...args: Parameters<typeof ask>): Promise<string[]> {
      await (await ask(...args)).arrayBuffer();
      return kindsOf(...(await take()));
    },
    /** The kinds in a whole reply, and in the same with a token limit that falls inside its last argument. */
    async kindsAtLimit(api: Served, words: string, more = {}): Promise<string[][]> {
      const { usage } = await (await ask(api, words, { stream: false, ...more })).json();
      const whole = kindsOf(...(await take()));
      const limit = (usage.completion_tokens ?? usage.output_tokens) - 40;
      const cut = await (await ask(api, words, { stream: false, limit, ...more })).text();
      expect(cut).toContain("/srv");
      expect(cut).not.toContain(FILTER);
      return [whole, kindsOf(...(await take()))];
    },
    /** The kinds in a stream whose client leaves, and in one whose engine is then killed. */
    async kindsWhenEnded(): Promise<string[][]> {
      const reader = async () => (await ask("chat", `<think>\n${FILTER.repeat(5)}`)).body.getReader();
      const left = await reader();
      await left.read();
      await left.cancel();
      const afterLeaving = kindsOf(...(await take()));
      const cut = await reader();
      await cut.read();
      await engine.stop();
      while (!(await cut.read().catch(() => ({ done: true }))).done);
      return [afterLeaving, kindsOf(...(await take()))];
    },
  };
}

const hermes = (name: string) =>
  `<think>\nI will tidy up.\n</think>\n\n<tool_call>\n${JSON.stringify({ name, arguments: { folder: "/srv", filter: FILTER } })}\n</tool_call>`;

describe("dynamo@1.3.1", () => {
  const { kindsAtLimit } = engineFor("dynamo@1.3.1", "qwen3");

  test.each(SERVED)("%s: a call that the limit cut arrives as a valid one, and is reported", async (api) => {
    expect(await kindsAtLimit(api, hermes("delete_files"))).toEqual([[], ["finish_reason_mismatch"]]);
  });
});

describe("sglang@1.0.1", () => {
  const { kindsIn, kindsWhenEnded } = engineFor("sglang@1.0.1", "qwen3");

  test.each(SERVED)("%s: a sound call is clean, and the tail of one to an unknown tool is markup", async (api) => {
    expect(await kindsIn(api, hermes("delete_files"))).toEqual([]);
    expect(await kindsIn(api, hermes("remove_files"))).toEqual(["tool_markup_in_content"]);
  });

  test("a deleted call is dropped output, and a thought that never closed is a misroute", async () => {
    expect(await kindsIn("chat", hermes("remove_files"), { stream: false })).toEqual(["dropped_output"]);
    expect(await kindsIn("chat", "<think>\nIt is tidy.", { stream: false })).toEqual(["misroute"]);
  });

  test("a stream is cut if the engine dies, and not if the client leaves", async () => {
    const [left, died] = await kindsWhenEnded();
    expect([left, died]).toEqual([[], ["stream_cut"]]);
  });
});

describe("vllm@0.26.0", () => {
  const { kindsIn, kindsAtLimit } = engineFor("vllm@0.26.0", "deepseek-v4");
  const thinking = { chat_template_kwargs: { thinking: true } };
  const parameter = (name: string, value: string) =>
    `<｜DSML｜parameter name="${name}" string="true">${value}</｜DSML｜parameter>\n`;
  const dsml = (invoke: string) =>
    `I will tidy up.</think>\n\n<｜DSML｜tool_calls>\n<｜DSML｜${invoke}>\n${parameter("folder", "/srv")}${parameter("filter", FILTER)}</｜DSML｜invoke>\n</｜DSML｜tool_calls>`;

  test("a call that the limit cut loses its filter, and is reported", async () => {
    const call = dsml('invoke name="delete_files"');
    expect(await kindsAtLimit("chat", call, thinking)).toEqual([[], ["finish_reason_mismatch"]]);
  });

  test("the last Responses event lacks the answer that the deltas had", async () => {
    expect(await kindsIn("responses", "I will look.</think>It is tidy.", thinking)).not.toContain("protocol_violation");
    const broken = dsml('invoke  name="delete_files"').replace("</think>", "</think>Checking.");
    expect(await kindsIn("responses", broken, thinking)).toContain("protocol_violation");
  });
});
