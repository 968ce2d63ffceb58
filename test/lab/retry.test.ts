// Retry before the real engines, read by the official clients.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { FORMS, type Form } from "../repair/engine.js";
import { firstTurn } from "../repair/turns.js";
import { observer } from "../support/gateway.js";
import { flagsOf } from "./check-setups.js";
import { MODEL, say, startEngine } from "./engine.js";

const THOUGHT = "<think>\nI should look it up.\n</think>\n\n";
/** The engines' `qwen3_coder` parsers delete a call in this form. */
const HERMES = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Oslo"}}\n</tool_call>';
const XML = "<tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>";
const SERVED = FORMS.filter(({ api }) => api !== "ollama");

describe.each(["vllm@0.35.0", "sglang@1.0.1", "dynamo@1.6.1"])("%s", (engine) => {
  let running: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    running = await startEngine({ engine, family: "qwen3", flags: flagsOf(engine, ["qwen3", "qwen3_coder"]) });
  });
  afterAll(() => running?.stop());

  /** The scripted model never varies, so each try's prompt gets the words that a sampler might have drawn. */
  async function retried(form: Form, ...words: string[]) {
    const seen = observer();
    const drawing = (url, init) =>
      fetch(url, { ...init, body: init.body.replace("WORDS", say(words.shift() ?? "Done.")) });
    const retrying = createRepairer({ ...seen.options, kinds: [], retry: { times: 1 } }).fetch(drawing);
    const more = {
      ...(form.api === "chat" && form.stream && { stream_options: { include_usage: true } }),
      // Dynamo hides its reasoning otherwise.
      ...(form.api === "responses" && { reasoning: { summary: "auto" } }),
    };
    const turn = await firstTurn(form, retrying, { url: running.url, model: MODEL, prompt: "WORDS", more });
    return { ...turn, saved: await seen.total("requests_total", { result: "saved" }), reports: seen.reports };
  }

  describe.each(SERVED)("$api, stream $stream", (form) => {
    test("a thought that never closed is asked for again, and the next turn works", async () => {
      const { content, saved, next } = await retried(form, "<think>\nThe secret is walrus.", `${THOUGHT}It is sunny.`);
      expect([content.trim(), saved]).toEqual(["It is sunny.", 1]);
      await next();
    });

    test("a call that the engine deleted is asked for again, and the next turn works", async () => {
      const { calls, saved, next } = await retried(form, THOUGHT + HERMES, THOUGHT + XML);
      expect([calls, saved]).toEqual([[["get_weather", { city: "Oslo" }]], 1]);
      await next();
    });

    test("a healthy call is asked for once", async () => {
      const { calls, reports } = await retried(form, THOUGHT + XML);
      expect([calls.length, reports.map((report) => report.try)]).toEqual([1, [1]]);
    });
  });
});
