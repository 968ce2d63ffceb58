// How a real llama-server's replies end when a limit or a loop ends them.
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { createWatcher } from "../../src/index.js";
import { observer } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { lacks } from "../support/programs.js";
import { PATHS } from "../support/replies.js";
import { llamaServers } from "./llama.js";

const say = (script: string) => [{ role: "user", content: `[[${script}]]` }];

describe.skipIf(lacks("llama-server"))("llama-server", () => {
  const engines = llamaServers({ plain: [] });

  describe.each([true, false])("stream %s", (stream) => {
    test.each([
      ["a thought at the token limit", PATHS.responses, { input: "[[loop]]", max_output_tokens: 8 }, []],
      ["a thought at a stop sequence", PATHS.messages, { messages: say("misrouted"), stop_sequences: ["answer"] }, []],
      ["a loop", PATHS.chat, { messages: say("loop"), max_tokens: 600 }, ["repetition_loop"]],
    ])("%s is truncated", async (_name, path, request, kinds) => {
      const { options, take } = observer();
      const body = JSON.stringify({ model: "tiny", stream, ...request });
      const reply = await createWatcher(options).fetch()(engines.plain + path, { method: "POST", body });
      const text = await reply.text();
      const [report] = await take();
      const broken = stream && path === PATHS.responses ? ["protocol_violation"] : [];
      expect([report.outcome, kindsOf(report)], text.slice(-600)).toEqual(["truncated", [...kinds, ...broken]]);
    });
  });

  test("its Responses stream is a protocol violation, since the official client throws on it", async () => {
    const { responses } = new OpenAI({ baseURL: `${engines.plain}/v1`, apiKey: "none", maxRetries: 0 });
    const stream = responses.stream({ model: "tiny", input: "[[loop]]", max_output_tokens: 8 });
    await expect(stream.finalResponse()).rejects.toThrow("output is not iterable");
  });
});
