// What `npm run lab:record` asks of the engines, and what `npm test` expects of their recorded replies.
import type { Kind } from "../../src/index.js";
import { rightSetup } from "./check-setups.js";
import { MODEL, type Setup, say } from "./engine.js";
import { ANSWER, WEATHER_TOOL } from "./reports.js";

export const RECORDINGS_FILE = new URL("../fixtures/lab-recordings.jsonl.gz", import.meta.url);

export interface RecordedReply {
  id: string;
  setup: Setup;
  request: object;
  type: string;
  body: string;
}

const THOUGHT = "<think>\nLet me see.\n</think>\n\n";

const SCRIPTS: Record<string, { words: string; kinds: Kind[] }> = {
  answer: { words: THOUGHT + ANSWER, kinds: [] },
  call: {
    words: `${THOUGHT}<tool_call>\n{"name": "get_weather", "arguments": {"city": "Łódź"}}\n</tool_call>`,
    kinds: [],
  },
  "unclosed thought": { words: `<think>\n${ANSWER}`, kinds: ["misroute"] },
};

const REQUESTS = {
  chat: (content: string, stream: boolean) => ({
    messages: [{ role: "user", content }],
    tools: [{ type: "function", function: WEATHER_TOOL }],
    ...(stream && { stream_options: { include_usage: true } }),
  }),
  // Dynamo hides its reasoning unless a summary is asked for.
  responses: (input: string) => ({
    input,
    tools: [{ type: "function", ...WEATHER_TOOL }],
    reasoning: { summary: "auto" },
  }),
  messages: (content: string) => ({
    messages: [{ role: "user", content }],
    tools: [{ name: WEATHER_TOOL.name, input_schema: WEATHER_TOOL.parameters }],
    max_tokens: 200,
  }),
};

/** Where an older release has a fault of its own. */
export const OWN_FAULTS: Record<string, Kind[]> = {
  // Its Responses stream has no reasoning at all.
  "dynamo@1.3.1, responses, streamed: unclosed thought": ["empty_response"],
  "vllm@0.26.0, chat, streamed: unclosed thought": ["eos_leak", "misroute"],
  "vllm@0.26.0, messages, streamed: unclosed thought": ["eos_leak", "misroute"],
  // The deltas hold the end token, and the final response does not.
  "vllm@0.26.0, responses, streamed: answer": ["eos_leak", "protocol_violation"],
  "vllm@0.26.0, responses, streamed: unclosed thought": ["eos_leak", "misroute", "protocol_violation"],
};

const RELEASES = ["dynamo@1.3.1", "dynamo@1.6.1", "sglang@1.0.1", "vllm@0.26.0", "vllm@0.35.0"];

/** Each script in each API, whole and streamed, on each release with the right parsers. */
export const EXCHANGES = RELEASES.flatMap((engine) =>
  Object.entries(REQUESTS).flatMap(([api, requestOf]) =>
    Object.entries(SCRIPTS).flatMap(([name, { words, kinds }]) =>
      [false, true].map((stream) => ({
        id: `${engine}, ${api}, ${stream ? "streamed" : "whole"}: ${name}`,
        setup: rightSetup(engine, "qwen3"),
        api: api as keyof typeof REQUESTS,
        request: { model: MODEL, stream, ...requestOf(`Good morning. ${say(words)}`, stream) },
        kinds,
      })),
    ),
  ),
);
