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
    parsers: {
      vllm: {
        reasoning: "deepseek_r1",
        tools: "deepseek_v3",
        template: "examples/tool_chat_template_deepseekr1.jinja",
      },
      sglang: { reasoning: "deepseek-r1", tools: "deepseekv3" },
      dynamo: { reasoning: "deepseek_r1", tools: "deepseek_v3" },
    },
  },
  {
    id: "deepseek-v3",
    ...DEEPSEEK,
    calls: ["deepseek-v3"],
    parsers: {
      vllm: { tools: "deepseek_v3", template: "examples/tool_chat_template_deepseekv3.jinja" },
      sglang: { tools: "deepseekv3" },
      dynamo: { tools: "deepseek_v3" },
    },
  },
  {
    id: "deepseek-v3.1",
    ...DEEPSEEK_HYBRID,
    calls: ["deepseek-v3.1"],
    parsers: {
      vllm: {
        reasoning: "deepseek_v3",
        tools: "deepseek_v31",
        template: "examples/tool_chat_template_deepseekv31.jinja",
      },
      sglang: { reasoning: "deepseek-v3", tools: "deepseekv31" },
      dynamo: { reasoning: "deepseek_v3_1", tools: "deepseek_v3_1" },
    },
  },
  {
    id: "deepseek-v3.2",
    ...DEEPSEEK_HYBRID,
    ...dsml("function_calls"),
    control: [...DEEPSEEK.control, "<function_results>", "</function_results>"],
    calls: ["dsml"],
    parsers: {
      vllm: { reasoning: "deepseek_v3", tools: "deepseek_v32" },
      sglang: { reasoning: "deepseek-v3", tools: "deepseekv32" },
      dynamo: { reasoning: "deepseek_v3_2", tools: "deepseek_v3_2" },
    },
  },
  {
    id: "deepseek-v4",
    ...DEEPSEEK_HYBRID,
    ...dsml("tool_calls"),
    thinkingDefault: "on",
    calls: ["dsml"],
    parsers: {
      vllm: { reasoning: "deepseek_v4", tools: "deepseek_v4" },
      sglang: { reasoning: "deepseek-v4", tools: "deepseekv4" },
      dynamo: { reasoning: "deepseek_v4", tools: "deepseek_v4" },
    },
  },
  {
    id: "deepseek-v4.1",
    ...DEEPSEEK_HYBRID,
    ...dsml("calls", " "),
    thinkingDefault: "on",
    calls: ["dsml"],
    parsers: {
      vllm: { reasoning: "deepseek_v41", tools: "deepseek_v41" },
      sglang: { reasoning: "deepseek-v41", tools: "deepseekv41" },
      dynamo: { reasoning: "deepseek_v41", tools: "deepseek_v41" },
    },
  },
  { id: "cogito", ...DEEPSEEK, ...THINK, ...ENABLE_THINKING, startsInReasoning: true, calls: ["deepseek-v3"] },
];
