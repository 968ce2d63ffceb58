// What repair must leave as the engine sent it.
import { describe, expect, test } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { observer } from "../support/gateway.js";
import { chunk, DONE, data, every } from "../support/replies.js";
import { ask, fetchFrom, receive } from "./clients.js";
import { engine, FORMS, type Form, framesOf, requestOf } from "./engine.js";
import { MARKED } from "./formats.js";
import { everyWay, planned } from "./plan.js";

const CALL = MARKED.hermes("read_log", { job: "7" });
const END = "<|im_end|>";
const [CHAT, WHOLE_CHAT] = FORMS as [Form, Form];
const RESPONSES: Form = { api: "responses", stream: true };
const MESSAGES: Form = { api: "messages", stream: true };

const mending = (form: Form, frames: string[], options = {}) =>
  createRepairer({ registry: observer().registry, ...options }).fetch(engine(form, () => frames).fetch);
const through = async (form: Form, frames: string[], request?: object) =>
  (await fetchFrom(form, mending(form, frames), request)).text();

describe("an end token", () => {
  test.each([
    `{{ m.content }}${END}\n{% endfor %}`,
    `-{{ a }}<|endoftext|>\n+{{ a }}${END}\n done`,
    `fix: strip trailing ${END}`,
    `It stops on:\n\n${END}`,
    `Stop on ${END} <|endoftext|>`,
    `Tokens:\n<|endoftext|>\n${END}`,
    `Hi${END}\n<|im_start|>`,
    "The header:\n<|start|>assistant<|channel|>final<|message|>\nThen the text.",
  ])("stays in %j", (content) => {
    for (const seen of everyWay({ content })) expect(seen).toMatchObject({ content, mended: [] });
  });

  test.each([
    [`Green. ${END}`, "Green. "],
    [`Green 🎉 ${END}`, "Green 🎉 "],
    [`Green${END}\n<|endoftext|>`, "Green\n"],
    [`It is ${END}${END}`, `It is ${END}`],
    [`A.${END}\nB.${END}`, `A.${END}\nB.`],
  ])("goes from the end of %j", (content, left) => {
    for (const seen of everyWay({ content })) expect(seen.content).toBe(left);
  });

  test("inside the answer is counted as refused, though another one went", () => {
    expect(planned({ content: `A.${END}\nB.${END}` })).toMatchObject({
      mended: ["eos_leak"],
      refused: { eos_leak: "quoted" },
    });
  });
});

test.each([
  ["<think>Hm.</think>", "The header is\n<|start|>assistant<|channel|>final<|message|>\nand then the text."],
  ["<think>Hm.</think>", "Template:\n{{ a }}<|START_RESPONSE|>{{ b }}<|END_RESPONSE|>\n{% endfor %}"],
  ["<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>", "So:\nhi<|end|>\nand on."],
  ["", "--- a/t\n+++ b/t\n-</think>\n+</thinking>"],
  ["", "id,token\n151668,</think>\n"],
])("framing inside an answer stays: %s%j", (thought, answer) => {
  for (const seen of everyWay({ content: thought + answer })) expect(seen.content).toBe(answer);
});

describe("a thought is not the answer", () => {
  test.each(["\n\n", "\n \n", `\n\n${END}`, END, "</think>"])("if the content is %j", (content) => {
    for (const seen of everyWay({ reasoning: "Private.", content }))
      expect([seen.reasoning, seen.content.trim()]).toEqual(["Private.", ""]);
  });

  test.each([
    [5, false],
    [4, true],
  ])("by the usage after the finish: %i more tokens, shown %s", async (more, isShown) => {
    const usage = { completion_tokens: 9 + more, completion_tokens_details: { reasoning_tokens: 9 } };
    const frames = [
      chunk({ reasoning: "Private." }),
      chunk({}, { finish_reason: "stop" }),
      data({ choices: [], usage }),
      DONE,
    ];
    expect((await through(CHAT, frames)).includes('"content":"Private."')).toBe(isShown);
  });

  test("if a stop string may have cut it", () => {
    for (const seen of everyWay({ content: "<think>Private" }, { stop: ["\nObservation"] }))
      expect(seen.content).toBe("");
  });

  test("if it ends in a loop", () => {
    const seen = planned({ reasoning: "Wait, let me check once more. ".repeat(600) });
    expect(seen).toMatchObject({ content: "", refused: { misroute: "incomplete" } });
  });

  test("if misroutes are not mended", () => {
    expect(planned({ content: "<think>Private." }, {}, undefined, { kinds: ["think_marker_leak"] }).content).toBe("");
  });
});

test.each(FORMS)("$api, stream $stream: markup calls only the tools that are listed", async (form) => {
  const callsUnder = async (tools) =>
    (await receive(form, mending(form, framesOf(form, { content: CALL }), { tools }))).calls;
  expect([await callsUnder(["read_*"]), await callsUnder(["get_*"])]).toEqual([[["read_log", { job: "7" }]], []]);
});

test.each([
  ['[TOOL_CALLS]read_log[CALL_ID]aB3dE6gH9[ARGS]{"job":"7"}', /^aB3dE6gH9$/],
  ['[TOOL_CALLS][{"name":"read_log","arguments":{"job":"7"},"id":"aB3dE6gH9"}]', /^aB3dE6gH9$/],
  ['[TOOL_CALLS][{"name":"read_log","arguments":{"job":"7"},"id":"call_1"}]', /^[a-z\d]{9}$/i],
  [MARKED["kimi-k2"]("read_log", { job: "7" }), /^functions\.read_log:0$/],
  [CALL, /^[a-z\d]{9}$/i],
])("%s gets an id that its template accepts", async (content, id) => {
  const { reply } = await receive(CHAT, mending(CHAT, framesOf(CHAT, { content })));
  expect(reply.choices[0].message.tool_calls[0].id).toMatch(id);
});

describe.each(FORMS.filter(({ api }) => api === "messages" || api === "responses"))(
  "signed reasoning in $api, stream $stream",
  (form) => {
    const request = {
      ...requestOf(form),
      ...(form.api === "responses" && { include: ["reasoning.encrypted_content"] }),
    };
    const withId = (turn, id = "msg_01XFDUDYJgAACzvnptvVoYEL") =>
      framesOf(form, turn).map((frame) => frame.replace("m1-1", id));

    test.each([
      [{ reasoning: `Hm.${END}`, content: `Green.${END}` }, { content: "Green." }],
      [{ reasoning: `Look.${CALL}` }, { calls: [["read_log", { job: "7" }]] }],
      [{ reasoning: "Hm.", content: "<think>More.</think>Green." }, { content: "<think>More.</think>Green." }],
      [{ reasoning: `Green.${END}` }, { content: form.api === "messages" ? "" : "Green." }],
    ])("stays as it is in %j", async (turn, expected) => {
      expect(await receive(form, mending(form, withId(turn)), request)).toMatchObject({
        ...expected,
        reasoning: turn.reasoning,
      });
    });

    test("is not assumed of an engine's own reply", async () => {
      const frames = withId({ reasoning: `Hm.${END}`, content: "Green." }, `msg_01${"ab".repeat(11)}`);
      expect((await receive(form, mending(form, frames))).reasoning).toBe("Hm.");
    });
  },
);

test.each(FORMS.filter(({ api }) => api === "responses"))("OpenAI is known by its id, stream $stream", async (form) => {
  const turn = { reasoning: `Private.${END}` };
  const frames = framesOf(form, turn).map((frame) => frame.replace(/resp_\d+/, `resp_${"0a".repeat(25)}`));
  expect(await receive(form, mending(form, frames))).toMatchObject({ ...turn, content: "" });
});

test("an item that is announced with no number is known by its position", async () => {
  const frames = framesOf(RESPONSES, { reasoning: "Hm.", content: `Green.${END}` }).map((frame) =>
    frame.includes("output_item.added") ? frame.replace(/"output_index":\d,/, "") : frame,
  );
  expect(await ask(RESPONSES, mending(RESPONSES, frames))).toMatchObject({ reasoning: "Hm.", content: "Green." });
});

test("signed copies of a thought in a chat reply stay as they are", async () => {
  const copies = {
    thinking_blocks: [{ thinking: `Hm.${END}` }],
    reasoning_details: [{ text: `Hm.${END}`, format: "anthropic-claude-v1" }],
  };
  const frames = [
    chunk({ reasoning: `Hm.${END}`, ...copies }),
    chunk({ content: "Green." }, { finish_reason: "stop" }),
    DONE,
  ];
  expect(await through(CHAT, frames)).toContain(JSON.stringify({ reasoning: "Hm.", ...copies }));
});

test("a later try keeps its role if the first was cut before it sent one", async () => {
  const tries = [[chunk({ reasoning_content: "Hm." })], framesOf(CHAT, { content: "Green." })];
  const { fetch } = engine(CHAT, (index) => tries[index]);
  const retrying = createRepairer({ registry: observer().registry, retry: { times: 1 } }).fetch(fetch);
  expect((await receive(CHAT, retrying)).content).toBe("Green.");
});

test("tries that use the same item ids stay apart", async () => {
  const turns = [{ reasoning: "First." }, { reasoning: "Second.", content: "Green." }];
  const { fetch } = engine(RESPONSES, (index) => framesOf(RESPONSES, turns[index]));
  const retrying = createRepairer({ registry: observer().registry, retry: { times: 1 } }).fetch(fetch);
  expect(await receive(RESPONSES, retrying)).toMatchObject({ reasoning: "First.Second.", content: "Green." });
});

test.each([
  ["vLLM's stream", { role: "assistant" }, { prompt_token_ids: null }, "reasoning"],
  ["a key that is there and empty", { reasoning: null }, {}, "reasoning"],
  ["SGLang's stream", { reasoning_content: null }, {}, "reasoning_content"],
  ["an engine that gives no sign", { role: "assistant" }, {}, "reasoning_content"],
])("a moved thought goes to the field that is known from %s", async (_name, delta, more, key) => {
  const frames = [
    chunk(delta, {}, more),
    chunk({ content: "<think>Hm.</think>Green." }, { finish_reason: "stop" }),
    DONE,
  ];
  expect(await through(CHAT, frames)).toContain(`"${key}":"Hm."`);
});

test("a whole reply is mended in its message, beside an empty delta", async () => {
  const choice = {
    message: { content: "<think>Hm.</think>Green." },
    delta: { role: "assistant", content: "" },
    finish_reason: "stop",
  };
  const text = await through(WHOLE_CHAT, [JSON.stringify({ object: "chat.completion", choices: [choice] })]);
  expect(JSON.parse(text).choices[0].message).toEqual({ content: "Green.", reasoning_content: "Hm." });
});

test.each([
  ["<think>Hm.</think>", ""],
  [CALL, null],
])("a whole reply that loses all of %j has the content %j", async (content, left) => {
  const text = await through(WHOLE_CHAT, framesOf(WHOLE_CHAT, { content }));
  expect(JSON.parse(text).choices[0].message.content).toBe(left);
});

describe.each([MESSAGES, RESPONSES])("a $api stream with one event dropped, repeated or moved", (form) => {
  const answer = (fetch) =>
    ask(form, fetch).then(
      ({ content, calls }) => JSON.stringify([content, calls]),
      () => undefined,
    );

  test.each([
    { reasoning: `Private.${END}`, content: `It is green.${END}` },
    { reasoning: "Private.", content: `One moment.${CALL}` },
  ])("gives the client the right answer or the engine's: %j", async (turn) => {
    const sound = framesOf(form, turn, every(form === MESSAGES ? 1000 : 30));
    const right = await answer(mending(form, sound));
    for (const [at, frame] of sound.slice(0, -1).entries()) {
      for (const frames of [
        sound.toSpliced(at, 1),
        sound.toSpliced(at, 0, frame),
        sound.toSpliced(at, 2, sound[at + 1], frame),
      ]) {
        // Nothing in Messages shows that a delta is missing or repeated.
        if (form === MESSAGES && frame.includes("content_block_delta") && frames.length !== sound.length) continue;
        const [before, after] = [await answer(engine(form, () => frames).fetch), await answer(mending(form, frames))];
        if (before !== undefined) expect([right, before], frames.join("")).toContain(after);
      }
    }
  });
});
