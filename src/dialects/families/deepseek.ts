// DeepSeek, and models built on it.
import type { Family } from "../dialect.js";
import { ALWAYS_OPEN, ENABLE_THINKING, THINK } from "./common.js";

// DeepSeek's bars are U+FF5C and its word gaps U+2581.
const DEEPSEEK = {
  toolOpen: ["<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>"],
  toolOther: ["<｜tool▁sep｜>", "<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>"],
  eos: ["<｜end▁of▁sentence｜>"],
  control: [
    "<｜begin▁of▁sentence｜>",
    "<｜User｜>",
    "<｜Assistant｜>",
    "<｜tool▁output▁begin｜>",
    "<｜tool▁output▁end｜>",
  ],
};
const DEEPSEEK_HYBRID = {
  ...DEEPSEEK,
  ...THINK,
  startsInReasoning: true,
  thinkingSwitches: ["thinking", "enable_thinking", "reasoning_effort"],
};
/** Only the core is a special token. The tag around it is ordinary text, which the model may misspell. */
const dsml = (block: string, gap = "") => ({
  toolOpen: [`<｜DSML｜${gap}${block}>`, `<｜DSML｜${gap}invoke`, "<｜DSML｜", "<｜｜DSML｜｜"],
  toolOther: [
    `</｜DSML｜${gap}${block}>`,
    `</｜DSML｜${gap}invoke>`,
    `</｜DSML｜${gap}parameter>`,
    "</｜DSML｜",
    "｜DSML｜",
    "< | DSML |",
  ],
});

export const DEEPSEEK_FAMILIES: readonly Family[] = [
  {
    id: "deepseek-r1",
    ...DEEPSEEK,
    ...ALWAYS_OPEN,
    calls: ["deepseek-v3"],
    reasoningParsers: { vllm: "deepseek_r1", sglang: "deepseek-r1", dynamo: "deepseek_r1" },
    toolParsers: { vllm: "deepseek_v3", sglang: "deepseekv3", dynamo: "deepseek_v3" },
    vllmTemplate: "examples/tool_chat_template_deepseekr1.jinja",
  },
  {
    id: "deepseek-v3",
    ...DEEPSEEK,
    calls: ["deepseek-v3"],
    toolParsers: { vllm: "deepseek_v3", sglang: "deepseekv3", dynamo: "deepseek_v3" },
    vllmTemplate: "examples/tool_chat_template_deepseekv3.jinja",
  },
  {
    id: "deepseek-v3.1",
    ...DEEPSEEK_HYBRID,
    calls: ["deepseek-v3.1"],
    reasoningParsers: { vllm: "deepseek_v3", sglang: "deepseek-v3", dynamo: "deepseek_v3_1" },
    toolParsers: { vllm: "deepseek_v31", sglang: "deepseekv31", dynamo: "deepseek_v3_1" },
    vllmTemplate: "examples/tool_chat_template_deepseekv31.jinja",
  },
  {
    id: "deepseek-v3.2",
    ...DEEPSEEK_HYBRID,
    ...dsml("function_calls"),
    control: [...DEEPSEEK.control, "<function_results>", "</function_results>"],
    calls: ["dsml"],
    reasoningParsers: { vllm: "deepseek_v3", sglang: "deepseek-v3", dynamo: "deepseek_v3_2" },
    toolParsers: { vllm: "deepseek_v32", sglang: "deepseekv32", dynamo: "deepseek_v3_2" },
  },
  {
    id: "deepseek-v4",
    ...DEEPSEEK_HYBRID,
    ...dsml("tool_calls"),
    thinkingDefault: "on",
    calls: ["dsml"],
    reasoningParsers: { vllm: "deepseek_v4", sglang: "deepseek-v4", dynamo: "deepseek_v4" },
    toolParsers: { vllm: "deepseek_v4", sglang: "deepseekv4", dynamo: "deepseek_v4" },
  },
  {
    id: "deepseek-v4.1",
    ...DEEPSEEK_HYBRID,
    ...dsml("calls", " "),
    thinkingDefault: "on",
    calls: ["dsml"],
    reasoningParsers: { vllm: "deepseek_v41", sglang: "deepseek-v41", dynamo: "deepseek_v41" },
    toolParsers: { vllm: "deepseek_v41", sglang: "deepseekv41", dynamo: "deepseek_v41" },
  },
  { id: "cogito", ...DEEPSEEK, ...THINK, ...ENABLE_THINKING, startsInReasoning: true, calls: ["deepseek-v3"] },
];
