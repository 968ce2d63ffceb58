import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createWatcher } from "../../src/index.js";
import { createRepairer } from "../../src/repair/index.js";
import { budget } from "../../src/wire/budget.js";
import { observer } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { anyCut, hostileText, runs, sizes, slices } from "../support/property.js";
import { chunk, DONE, data, EOS, every, tool } from "../support/replies.js";
import { auditResponses, fetchFrom, receive } from "./clients.js";
import { engine, FORMS, type Form, framesOf, playing, requestOf } from "./engine.js";

const CALL = '<tool_call>{"name":"read_log","arguments":{"job":"7"}}</tool_call>';
const CALLED = { calls: [["read_log", { job: "7" }]], finish: "tool_calls" };
const THOUGHT = "The walrus build has been green since Monday morning.";
const CHAT: Form = { api: "chat", stream: true };
const ALL = [
  "misroute",
  "eos_leak",
  "think_marker_leak",
  "tool_markup_in_content",
  "tool_markup_in_reasoning",
] as const;

const repairer = (options = {}) => createRepairer({ registry: observer().registry, ...options });

async function textThrough(form: Form, frames: string[], options = {}, request?: object): Promise<string> {
  const response = await fetchFrom(form, repairer(options).fetch(engine(form, () => frames).fetch), request);
  return Buffer.from(await response.arrayBuffer()).toString();
}

const documentsIn = (text: string) => [...text.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));

describe.each(FORMS)("$api, stream $stream", (form) => {
  test.each([
    ["a misroute", { reasoning: THOUGHT + EOS }, { content: THOUGHT, calls: [], finish: "stop" }],
    ["a token at the end", { reasoning: "Hm.", content: `Green.${EOS}` }, { reasoning: "Hm.", content: "Green." }],
    ["a thought in the answer", { content: "<think>Hm.</think>Green." }, { reasoning: "Hm.", content: "Green." }],
    ["a call in the thought", { reasoning: `Look.${CALL}` }, { reasoning: "Look.", content: "", ...CALLED }],
    ["a call as the answer", { reasoning: "Look.", content: CALL }, { content: "", ...CALLED }],
    [
      "a thought, an answer and two calls",
      { content: `<think>Hm.</think>Wait.${CALL}${CALL.replace("7", "8")}` },
      { reasoning: "Hm.", content: "Wait.", calls: [...CALLED.calls, ["read_log", { job: "8" }]] },
    ],
  ])("%s is mended, and is clean when watched again", async (_name, turn, expected) => {
    for (const size of [1, 5, 1000]) {
      const [first, again] = [observer(), observer()];
      const mending = createRepairer(first.options).fetch(playing(form, [turn], every(size)).fetch);
      expect(await receive(form, createWatcher(again.options).fetch(mending))).toMatchObject(expected);
      expect(kindsOf(...(await again.take()))).toEqual([]);
      expect(await first.take()).toHaveLength(1);
      expect(await first.total("repairs_total")).toBeGreaterThan(0);
    }
  });

  test("an engine's own call gets its mended arguments, and the call beside it stays", async () => {
    const tools = [tool("read_logs", { jobs: { type: "array" } })];
    const calls = ['{"jobs":"[1, 2]"}', '{"jobs":[3]}'].map((json) => ({ name: "read_logs", arguments: json }));
    const fetch = repairer({ kinds: ["invalid_tool_arguments"] }).fetch(playing(form, [{ calls }]).fetch);
    expect((await receive(form, fetch, requestOf(form, tools))).calls.map(([, input]) => input)).toEqual([
      { jobs: [1, 2] },
      { jobs: [3] },
    ]);
  });

  test("a long number keeps its digits, in a call and beside it", async () => {
    const big = "12345678901234567890123";
    const content = `<tool_call>{"name":"f","arguments":{"id":${big}}}</tool_call>`;
    const frames = framesOf(form, { content }, every(1000)).map((frame) =>
      frame.replace(/\}(\s*)$/, `,"seed":${big}}$1`),
    );
    const text = await textThrough(form, frames, {}, requestOf(form, [tool("f", { id: { type: "integer" } })]));
    expect(text).toMatch(new RegExp(`"id\\\\?":${big}`));
    expect(text).toContain(`"seed":${big}`);
    expect(text).not.toMatch(/e\+22|tool_call>/);
  });

  test("property: any reply stays valid, and one with no anomaly keeps its bytes", async () => {
    const text = fc
      .tuple(fc.constantFrom("", "", "<think>"), hostileText, fc.constantFrom("", "</think>Yes.", CALL, EOS))
      .map((parts) => parts.join("").toWellFormed());
    await fc.assert(
      fc.asyncProperty(
        fc.option(text),
        fc.option(text),
        anyCut,
        sizes(900),
        async (reasoning, content, cut, writes) => {
          const frames = framesOf(form, { reasoning: reasoning ?? "", content: content ?? "" }, cut);
          const seen = observer();
          const fetch = createRepairer({ ...seen.options, kinds: ALL }).fetch(engine(form, () => frames).fetch);
          await receive(form, fetch);
          const isHealthy = kindsOf(...(await seen.take())).length === 0;
          const body = frames.join("");
          if (isHealthy && body.isWellFormed() && !/[\ud800-\udfff]/.test(body))
            expect(await textThrough(form, slices(body, writes))).toBe(body);
          expect(await seen.total("internal_errors_total")).toBe(0);
        },
      ),
      runs(40),
    );
    expect(budget.used).toBe(0);
  });
});

test("a rewritten event keeps its name, its id and its comment", async () => {
  const frames = framesOf(CHAT, { content: `Green.${EOS}` }, every(1000)).map(
    (frame, at) => `id: ${at}\r\nevent: chunk\r\n: note\r\n${frame.replaceAll("\n", "\r\n")}`,
  );
  expect(await textThrough(CHAT, frames)).toMatch(/id: 1\nevent: chunk\n: note\ndata: .*"content":"Green\."/);
});

test("a stream that starts with a byte-order mark is mended", async () => {
  const text = await textThrough(CHAT, ["\ufeff", ...framesOf(CHAT, { content: `Green.${EOS}` }, every(1000))]);
  expect([text[0], text.includes(EOS)]).toEqual(["\ufeff", false]);
});

test.each([
  ["reasoning_details alone", (text) => ({ reasoning_details: [{ type: "reasoning.text", text }] })],
  [
    "reasoning with its details",
    (text) => ({ reasoning: text, reasoning_details: [{ text: text.slice(0, 5) }, { text: text.slice(5) }] }),
  ],
  ["thinking parts", (text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] })],
])("a token in %s is removed", async (_name, spell) => {
  const text = await textThrough(CHAT, [
    chunk(spell("Hm.<|im_end|>")),
    chunk({ content: "Green." }, { finish_reason: "stop" }),
    DONE,
  ]);
  expect([text.includes("Hm."), /im_end|<\|/.test(text)]).toEqual([true, false]);
});

test("moved text goes under the name that the engine uses for reasoning", async () => {
  const frames = [
    chunk({ reasoning: "A." }),
    chunk({ content: "<think>B.</think>Green." }, { finish_reason: "stop" }),
    DONE,
  ];
  expect(documentsIn(await textThrough(CHAT, frames))[1].choices[0].delta).toEqual({
    reasoning: "B.",
    content: "Green.",
  });
});

test("usage in the last chunk is sent once, after what is added, and a repeated finish agrees", async () => {
  const usage = { completion_tokens: 3 };
  const frames = [
    chunk({ reasoning_content: `Look.${CALL}` }, { finish_reason: "stop" }, { usage }),
    chunk({}, { finish_reason: "stop" }),
    DONE,
  ];
  const sent = documentsIn(await textThrough(CHAT, frames)).map(({ choices: [{ delta, finish_reason }], usage }) => [
    Object.keys(delta),
    finish_reason,
    usage,
  ]);
  expect(sent).toEqual([
    [["reasoning_content"], null, undefined],
    [["tool_calls"], null, undefined],
    [[], "tool_calls", usage],
    [[], "tool_calls", undefined],
  ]);
});

test("usage after the finish can show that the token limit cut the thought", async () => {
  const frames = [
    chunk({ reasoning_content: "Private" }),
    chunk({}, { finish_reason: "stop" }),
    data({ choices: [], usage: { completion_tokens: 5 } }),
    DONE,
  ];
  expect(await textThrough(CHAT, frames, {}, { ...requestOf(CHAT), max_tokens: 5 })).toBe(frames.join(""));
});

test.each([
  [
    "an answer came before it",
    [chunk({ content: "Green." }), chunk({ reasoning_content: CALL }, { finish_reason: "stop" })],
  ],
  ["a stop string ended the reply", [chunk({ content: CALL }, { finish_reason: "stop", stop_reason: "END" })]],
])("markup makes no call if %s", async (_why, frames) => {
  expect(await textThrough(CHAT, [...frames, DONE], {}, { ...requestOf(CHAT), stop: ["END"] })).toBe(
    [...frames, DONE].join(""),
  );
});

test("each choice is mended as it finishes", async () => {
  const frames = [
    chunk({ reasoning_content: "Zero." }, { finish_reason: "stop" }),
    chunk({ content: "One." }, { index: 1 }),
    chunk({ content: EOS }, { index: 1, finish_reason: "stop" }),
    DONE,
  ];
  const choices = documentsIn(await textThrough(CHAT, frames, {}, { ...requestOf(CHAT), n: 2 })).flatMap(
    ({ choices }) => choices,
  );
  expect([0, 1].map((at) => choices.map(({ index, delta }) => (index === at && delta.content) || "").join(""))).toEqual(
    ["Zero.", "One."],
  );
});

test.each(FORMS.filter(({ stream }) => stream))(
  "$api: nothing is made of a reply that ends in an error",
  async (form) => {
    const frames = framesOf(form, { reasoning: `Look.${CALL}`, error: "Out of memory" });
    expect(await textThrough(form, frames)).toBe(frames.join(""));
  },
);

test("a Responses stream that has its text only in the last event is mended there", async () => {
  const form: Form = { api: "responses", stream: true };
  const frames = framesOf(form, { content: `<think>Hm.</think>Wait.${CALL}` });
  const last = frames.at(-1).replace(/"sequence_number":\d+/, '"sequence_number":1');
  const events = documentsIn(await textThrough(form, [frames[0], last]));
  auditResponses(events);
  expect(events.at(-1).response.output.map(({ type }) => type)).toEqual(["reasoning", "message", "function_call"]);
});

test("Ollama's /api/generate and Gemini are watched, not mended", async () => {
  const seen = observer();
  const bodies = {
    "/api/generate": { model: "m", response: `Green.${EOS}`, done: true, done_reason: "stop" },
    "/models/m:generateContent": {
      candidates: [{ content: { parts: [{ text: `Green.${EOS}` }] }, finishReason: "STOP" }],
    },
  };
  for (const [path, body] of Object.entries(bodies)) {
    const fetch = createRepairer(seen.options).fetch(async () => Response.json(body));
    expect(
      await (await fetch(`http://127.0.0.1:9${path}`, { method: "POST", body: '{"model":"m","prompt":"Hi"}' })).json(),
    ).toEqual(body);
    expect(kindsOf(...(await seen.take()))).toEqual(["eos_leak"]);
  }
});
