// Faults that only a reply's token counts give away.
import { describe, expect, test } from "vitest";
import { judgeWire, kindsOf } from "../support/judge.js";
import { data, every, REQUEST, type Reply, TOOLS, wireOf } from "../support/replies.js";

const THOUGHT = "I should read the log.";
const CALL = { name: "read_log", arguments: '{"job":"night"}' };

/** The kinds in a chat reply, which must be the same whole and with its usage after a stream's finish. */
function kindsWith(reply: Reply, tokens: number, reasoning_tokens: number, more: object = {}): string[] {
  const usage = { completion_tokens: tokens, completion_tokens_details: { reasoning_tokens } };
  const request = { ...REQUEST, tools: TOOLS, ...more };
  const [whole, stream] = [wireOf("chat", reply), wireOf("chat", reply, every(2))];
  whole.frames = [JSON.stringify({ ...JSON.parse(whole.frames[0]), usage })];
  stream.frames.splice(-1, 0, data({ choices: [], usage }));
  const kinds = kindsOf(...judgeWire(whole, request));
  expect(kindsOf(...judgeWire(stream, request))).toEqual(kinds);
  return kinds;
}

describe("dropped_output", () => {
  test("replaces misroute once more than 12 tokens outside the thought never arrived", () => {
    expect(kindsWith({ reasoning: THOUGHT }, 22, 10)).toEqual(["misroute"]);
    expect(kindsWith({ reasoning: THOUGHT }, 23, 10)).toEqual(["dropped_output"]);
  });

  test("is found after a sentence, with a quarter of the reasoning as slack", () => {
    const reply = { reasoning: THOUGHT, content: "One moment" };
    expect(kindsWith(reply, 100 + 25 + 10 + 12, 100)).toEqual([]);
    expect(kindsWith(reply, 100 + 25 + 10 + 13, 100)).toEqual(["dropped_output"]);
  });

  test("counts bytes, since one character can be several tokens", () => {
    expect(kindsWith({ reasoning: THOUGHT, content: "🦭".repeat(20) }, 90, 10)).toEqual([]);
  });

  test("needs no count of reasoning if thinking was off", () => {
    expect(kindsWith({ content: "Wait." }, 40, 0, { enable_thinking: false })).toEqual(["dropped_output"]);
  });

  test.each([
    ["no tool was offered", 40, 10, { tools: [] }],
    ["the reasoning was not counted", 40, 0, {}],
    ["the count may be OpenAI's rounded one", 120, 64, {}],
    ["the token limit was reached", 40, 10, { max_tokens: 40 }],
  ])("is not reported if %s", (_, tokens, reasoningTokens, more) => {
    expect(kindsWith({ reasoning: THOUGHT, content: "Wait." }, tokens, reasoningTokens, more)).toEqual([]);
  });

  test("is not reported beside a call", () => {
    expect(kindsWith({ reasoning: THOUGHT, calls: [CALL] }, 90, 10)).toEqual([]);
  });
});

test.each([
  ["claims a normal end at the token limit", 50, "tool_calls", ["finish_reason_mismatch"]],
  ["ends one token short of the limit", 49, "tool_calls", []],
  ["is far past a limit that did not apply", 90, "tool_calls", []],
  ["owns up to the limit", 50, "length", []],
])("a call that %s", (_, tokens, finish, kinds) => {
  expect(kindsWith({ calls: [CALL], finish }, tokens, 0, { max_tokens: 50 })).toEqual(kinds);
});
