// Repair before the real engines, read by the official clients.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { FORMS, type Form } from "../repair/engine.js";
import { firstTurn } from "../repair/turns.js";
import { observer } from "../support/gateway.js";
import { flagsOf, type Parsers } from "./check-setups.js";
import { MODEL, say, startEngine } from "./engine.js";

const THOUGHT = "<think>\nThe secret is walrus.\n</think>\n\n";
const HERMES = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Oslo"}}\n</tool_call>';
/** No parser below knows this form, so each engine leaves it in the text. */
const MISTRAL = '[TOOL_CALLS]get_weather[ARGS]{"city": "Oslo"}';
const CALLS = [["get_weather", { city: "Oslo" }]];
const SERVED = FORMS.filter(({ api }) => api !== "ollama");

/** Starts an engine for the enclosing suite. The result makes its model say a text, and gives the mended reply. */
function engineWith(engine: string, parsers: Parsers) {
  let running: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    running = await startEngine({ engine, family: "qwen3", flags: flagsOf(engine, parsers) });
  });
  afterAll(() => running?.stop());
  return (form: Form, words: string, options = {}) => {
    const fetch = createRepairer({ registry: observer().registry, ...options }).fetch();
    const more = {
      ...(form.api === "chat" && form.stream && { stream_options: { include_usage: true } }),
      // Dynamo hides its reasoning otherwise.
      ...(form.api === "responses" && { reasoning: { summary: "auto" } }),
    };
    return firstTurn(form, fetch, { url: running.url, model: MODEL, prompt: say(words), more });
  };
}

describe.each(["vllm@0.35.0", "sglang@1.0.1", "dynamo@1.6.1"])("%s, with the wrong tool parser", (engine) => {
  const mended = engineWith(engine, ["qwen3", "qwen3_coder"]);

  describe.each(SERVED)("$api, stream $stream", (form) => {
    // Messages does not count reasoning tokens, so there only a thought that names its tool is sure to stay private.
    test("the thought before a deleted call is not the answer", async () => {
      const thought = form.api === "messages" ? THOUGHT.replace("walrus.", "walrus. Call get_weather.") : THOUGHT;
      expect((await mended(form, thought + HERMES)).content).not.toContain("walrus");
    });

    test("a thought that never closed is the answer, and the next turn works", async () => {
      const { content, next } = await mended(form, "<think>\nIt is sunny.");
      expect(content.trim()).toBe("It is sunny.");
      await next();
    });

    test.each([`${THOUGHT}One moment.\n${MISTRAL}`, `<think>\nI need it.\n${MISTRAL}`])(
      "%j becomes a call, and the next turn works",
      async (words) => {
        const { content, calls, finish, next } = await mended(form, words);
        expect({ calls, finish }).toEqual({ calls: CALLS, finish: "tool_calls" });
        expect(content).not.toContain("TOOL_CALLS");
        await next();
      },
    );

    test.each([
      ["follows a question", `要我查一下吗？\n${MISTRAL}`, {}],
      ["calls a tool that is not listed", MISTRAL, { tools: ["read_*"] }],
      ["is a template", "{{ a }}<|eot_id|>\n{{ b }}", {}],
    ])("text stays if it %s", async (_why, answer, options) => {
      const { content, calls } = await mended(form, THOUGHT + answer, options);
      expect([content.trim(), calls]).toEqual([answer, []]);
    });
  });
});

describe("vllm@0.35.0, with no reasoning parser", () => {
  const mended = engineWith("vllm@0.35.0", [undefined, "hermes"]);

  test.each(SERVED)("$api, stream $stream: the thought leaves the answer, and the next turn works", async (form) => {
    const { content, reasoning, reply, next } = await mended(form, `${THOUGHT}It is sunny.`);
    expect(content.trim()).toBe("It is sunny.");
    // On chat, the test's client reads `reasoning_content`, which vLLM does not write.
    if (form.api === "chat") expect([reasoning, "reasoning" in reply.choices[0].message]).toEqual(["", true]);
    else expect(reasoning).toContain("walrus");
    await next();
  });
});
