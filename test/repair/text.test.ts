import { describe, expect, test } from "vitest";
import { kindsOf } from "../support/judge.js";
import { bodyOf, chunk, DONE, EOS, MISROUTED, REQUEST, sse, streamed, TOOLS, wireOf } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";
import { assemble, mender } from "./mend.js";

const ANSWER = "Yes, the walrus build is green.";

describe("a misroute", () => {
  test("is sent as content, without its EOS token", async () => {
    await (await mender()).expectMended(MISROUTED, { content: ANSWER, finish: "stop" });
  });

  test("counts as the engine's fault and as a repair", async () => {
    const { named } = startSdk();
    const { play, total } = await mender();
    expect(kindsOf((await play(streamed(MISROUTED))).report)).toEqual(["eos_leak", "misroute"]);
    for (const kind of ["misroute", "eos_leak"]) expect(await total("repairs_total", { kind })).toBe(1);
    expect(named("parsewatch.response")[0].attributes["parsewatch.repairs"]).toEqual(["eos_leak", "misroute"]);
  });

  test("gives only what follows a closer that was left in the reasoning", async () => {
    await (await mender()).expectMended({ reasoning: "Private thought.</think>Green." }, { content: "Green." });
  });

  test.each([
    ["was truncated", { reasoning: "Hm, perhaps", finish: "length" }, {}],
    ["ended for a reason that is not known", { reasoning: "Hm, perhaps", finish: "other" }, {}],
    [
      "holds a call in an open fence",
      { reasoning: '```\nls\n<tool_call>{"name":"get_time"}</tool_call>' },
      { tools: TOOLS },
    ],
    ["was filtered", { reasoning: "Hm, perhaps", finish: "content_filter" }, {}],
    ["met a stop string", { reasoning: "Hm,", choice: { stop_reason: "END" } }, { stop: ["END"] }],
    ["holds tool markup", { reasoning: 'Hm. <tool_call>{"name":' }, { tools: TOOLS }],
    ["had to be a call", { reasoning: "Hm." }, { tools: TOOLS, tool_choice: "required" }],
  ])("is not promoted if it %s", async (_why, reply, request) => {
    await (await mender()).expectUntouched(reply, request);
  });

  test("in one choice leaves the other alone", async () => {
    const second = (delta: object, finish_reason: string | null = null) => chunk(delta, { index: 1, finish_reason });
    const healthy = [second({ content: "Fine." }), second({}, "stop")];
    const wire = sse(
      chunk({ reasoning_content: "Green." }),
      healthy[0],
      chunk({}, { finish_reason: "stop" }),
      healthy[1],
      DONE,
    );
    const { text } = await (await mender()).play(wire);
    for (const frame of healthy) expect(text).toContain(frame);
    expect(assemble(text).content).toBe("Fine.Green.");
  });
});

test.each([
  ["an EOS token", { content: "Green.<|im_end|>" }, { content: "Green." }],
  ["several", { content: "Green.</s></s>" }, { content: "Green." }],
  ["an opener in reasoning", { reasoning: "<think>Hm.", content: "Green." }, { reasoning: "Hm.", content: "Green." }],
  ["a think block in content", { content: "<think>Hm.</think>Green." }, { reasoning: "Hm.", content: "Green." }],
  ["a think block and nothing else", { content: "<think>Hm.</think>" }, { reasoning: "Hm.", content: "" }],
  [
    "a think block that quotes its own tags",
    { content: "<think>Strip `<think>...</think>` first.</think>Green." },
    { reasoning: "Strip `<think>...</think>` first.", content: "Green." },
  ],
  ["a think block that never closes", { content: "<think>Green." }, { content: "Green." }],
])("%s", async (_name, reply, expected) => {
  await (await mender()).expectMended(reply, expected);
});

test("thought before a lone closer is moved only while it has not been sent", async () => {
  const { play } = await mender();
  const reply = { content: "Let me look at it.</think>Green." };
  expect(assemble((await play(wireOf("chat", reply), { ...REQUEST, stream: false })).text)).toMatchObject({
    reasoning: "Let me look at it.",
    content: "Green.",
  });
  expect((await play(streamed(reply))).text).toBe(bodyOf(streamed(reply)));
});

test.each([
  ["that the answer talks about", { content: "R1 thinks in <think>...</think> tags, then answers." }, {}],
  ["in bold", { content: "It ends with **</think>** as a rule." }, {}],
  ["after reasoning that was already split off", { reasoning: "Hm.", content: "Green.</think>Yes." }, {}],
  ["in code", { content: "It ends in `<|im_end|>` or\n```\n</think>\n```\nand <s>so</s>" }, {}],
  [
    "that the prompt holds",
    { content: "Yes, <think> opens it." },
    { messages: [{ role: "user", content: "<think>?" }] },
  ],
  [
    "that the request asked for",
    { content: `<think>Hm.</think>Green.${EOS}` },
    { reasoning_format: "raw", ignore_eos: true },
  ],
])("a marker %s stays", async (_name, reply, request) => {
  await (await mender()).expectUntouched(reply, request);
});

test("it is chosen by kind and by model, and respects `ignore`", async () => {
  await (await mender({ kinds: ["eos_leak"] })).expectMended(MISROUTED, { reasoning: ANSWER, content: "" });
  await (await mender({ ignore: ["misroute", "eos_leak"] })).expectUntouched(MISROUTED);
  const { expectMended, expectUntouched } = await mender({ models: ["deepseek-*"] });
  await expectUntouched(MISROUTED);
  await expectMended(MISROUTED, { content: ANSWER }, { model: "deepseek-v4" });
});
