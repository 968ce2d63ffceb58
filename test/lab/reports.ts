// The five public reports that the project began from, each on a release that has it and on what fixes it.
import type { Kind } from "../../src/index.js";
import { flagsOf, type Parsers } from "./check-setups.js";
import { MODEL, type Setup, say } from "./engine.js";

export interface EngineReport {
  id: string;
  setup: Setup;
  request: Record<string, unknown>;
  /** Every kind that the engine's reply shows. None, if the fault is fixed. */
  kinds: Kind[];
  /** What the model meant the client to get. */
  meant: { content: string; calls: [string, object][] };
}

export const ANSWER = "Good morning! The build is green.";
export const WEATHER_TOOL = {
  name: "get_weather",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};
const DSML_CALL = `<｜DSML｜tool_calls>
<｜DSML｜invoke name="get_weather">
<｜DSML｜parameter name="city" string="true">Oslo</｜DSML｜parameter>
</｜DSML｜invoke>
</｜DSML｜tool_calls>`;

function exchange(
  words: string | string[],
  fields: object,
  meant: EngineReport["meant"] = { content: ANSWER, calls: [] },
) {
  const messages = [{ role: "user", content: `Good morning. ${say(words)}` }];
  return { request: { model: MODEL, messages, ...fields }, meant };
}

const thinking = (on: boolean) => ({ chat_template_kwargs: { thinking: on, enable_thinking: on } });

const UNCLOSED_THOUGHT = exchange(ANSWER, { ...thinking(true), stream: true });
const THINKING_OFF = exchange(ANSWER, thinking(false));
const CALL_IN_THOUGHT = exchange(
  `I need the weather.\n\n${DSML_CALL}`,
  { ...thinking(true), stream: true, tools: [{ type: "function", function: WEATHER_TOOL }] },
  { content: "", calls: [["get_weather", { city: "Oslo" }]] },
);
/** Speculative decoding gives several tokens in one step. */
const GROUPED_TOKENS = exchange(["<think>\nLet me", " see.\n", "</think>", "\n\n", ANSWER], { stream: true });

const V4: Parsers = ["deepseek_v4", "deepseek_v4"];
const only = (reasoning: string): Parsers => [reasoning, undefined];

const report = (
  id: string,
  [engine, family, parsers]: [string, string, Parsers],
  asked: ReturnType<typeof exchange>,
  kinds: Kind[],
): EngineReport => ({ id, setup: { engine, family, flags: flagsOf(engine, parsers) }, ...asked, kinds });

export const REPORTS = [
  report("vllm#48645", ["vllm@0.26.0", "deepseek-v4", V4], UNCLOSED_THOUGHT, ["eos_leak", "misroute"]),
  report("vllm#48645, half fixed", ["vllm@0.35.0", "deepseek-v4", V4], UNCLOSED_THOUGHT, ["misroute"]),

  report("vllm#25589", ["vllm@0.26.0", "deepseek-v3.1", only("deepseek_r1")], THINKING_OFF, [
    "misroute",
    "unexpected_reasoning",
  ]),
  report("vllm#25589, fixed", ["vllm@0.26.0", "deepseek-v3.1", only("deepseek_v3")], THINKING_OFF, []),

  // TensorRT-LLM cannot be installed from PyPI, so its report is shown on vLLM, which has the same fault.
  report("TensorRT-LLM#14502 on vLLM", ["vllm@0.35.0", "nemotron-3", only("deepseek_r1")], THINKING_OFF, [
    "misroute",
    "unexpected_reasoning",
  ]),
  report("TensorRT-LLM#14502 on vLLM, fixed", ["vllm@0.35.0", "nemotron-3", only("nemotron_v3")], THINKING_OFF, []),

  report("frontend-crates#144", ["dynamo@1.3.1", "deepseek-v4", V4], CALL_IN_THOUGHT, [
    "misroute",
    "tool_markup_in_reasoning",
  ]),
  report("frontend-crates#144, fixed", ["dynamo@1.6.1", "deepseek-v4", V4], CALL_IN_THOUGHT, []),

  report("vllm#40348", ["vllm@0.35.0", "qwen3", only("deepseek_r1")], GROUPED_TOKENS, ["think_marker_leak"]),
  report("vllm#40348, fixed", ["vllm@0.35.0", "qwen3", only("qwen3")], GROUPED_TOKENS, []),
  report("vllm#40348, not in SGLang", ["sglang@1.0.1", "qwen3", only("qwen3")], GROUPED_TOKENS, []),
];
