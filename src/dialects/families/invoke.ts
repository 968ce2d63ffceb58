// Families that write a call as an `invoke` element.
import type { Family } from "../dialect.js";
import { ALWAYS_OPEN, ENABLE_THINKING, THINK } from "./common.js";

const MINIMAX = { eos: ["[e~["], control: ["]~!b[", "]~b]"] };

export const INVOKE_FAMILIES: readonly Family[] = [
  {
    id: "minimax-m2",
    names: /minimax-m2/,
    ...MINIMAX,
    ...ALWAYS_OPEN,
    toolOpen: ["<minimax:tool_call>", "<invoke name="],
    toolOther: ["</minimax:tool_call>", "</invoke>", "</parameter>"],
    ambiguous: ["<invoke name=", "</invoke>", "</parameter>"],
    calls: ["minimax-m2"],
    parsers: {
      vllm: { reasoning: "minimax_m2", tools: "minimax_m2" },
      sglang: { reasoning: "minimax", tools: "minimax-m2" },
      dynamo: { reasoning: "minimax_m2", tools: "minimax_m2" },
    },
  },
  {
    id: "minimax-m3",
    ...MINIMAX,
    thinkOpen: ["<mm:think>"],
    thinkClose: ["</mm:think>"],
    toolOpen: ["]<]minimax[>[<tool_call>", "]<]minimax[>[<invoke name="],
    toolOther: ["]<]minimax[>[</tool_call>", "]<]minimax[>[</invoke>", "]<]minimax[>["],
    control: [...MINIMAX.control, "]<]image[>[", "]<]video[>["],
    startsInReasoning: true,
    thinkingSwitches: ["thinking_mode"],
    calls: ["minimax-m3"],
    parsers: {
      vllm: { reasoning: "minimax_m3", tools: "minimax_m3" },
      sglang: { reasoning: "minimax-m3", tools: "minimax-m3" },
      dynamo: { reasoning: "minimax_m3", tools: "minimax_m3" },
    },
  },
  {
    id: "step-3",
    ...ALWAYS_OPEN,
    toolOpen: ["<｜tool_calls_begin｜>", "<｜tool_call_begin｜>", "<steptml:invoke name="],
    toolOther: [
      "<｜tool_sep｜>",
      "<｜tool_call_end｜>",
      "<｜tool_calls_end｜>",
      "</steptml:invoke>",
      "<steptml:parameter name=",
      "</steptml:parameter>",
    ],
    eos: ["<|EOT|>"],
    control: ["<|BOT|>", "<im_patch>"],
    calls: ["step3"],
    parsers: {
      vllm: { reasoning: "step3", tools: "step3" },
      sglang: { reasoning: "step3", tools: "step3" },
      dynamo: { reasoning: "step3" },
    },
  },
  {
    id: "dots",
    ...THINK,
    ...ENABLE_THINKING,
    toolOpen: ["<dots_function_call>", "<invoke name="],
    toolOther: ["</dots_function_call>", "</invoke>", "</parameter>"],
    ambiguous: ["<invoke name=", "</invoke>", "</parameter>"],
    calls: ["dots"],
    parsers: { vllm: { tools: "dots" }, sglang: { reasoning: "dots", tools: "dots" } },
  },
  {
    id: "muse-glimmer",
    thinkOpen: ["to=self<|message|>", "<|start|>assistant to=self<|message|>"],
    thinkClose: ["<|eom|>"],
    toolOpen: ["<atem:function_calls>", "<atem:invoke name="],
    toolOther: ["</atem:function_calls>", "</atem:invoke>", "<atem:parameter name=", "</atem:parameter>"],
    eos: ["<|eot|>"],
    // The last is listed so that it is not taken for the start of a call in Harmony.
    control: ["<|start|>", "<|message|>", "<|start|>assistant to=user<|message|>"],
    wrappers: ["<|start|>assistant", "<|start|>assistant to=user<|message|>", "to=user<|message|>"],
    thinkingDefault: "always",
    calls: ["muse-atem"],
    parsers: {
      vllm: { reasoning: "muse_glimmer", tools: "muse_glimmer" },
      sglang: { reasoning: "muse", tools: "muse" },
      dynamo: { reasoning: "muse_glimmer", tools: "muse_glimmer" },
    },
  },
  {
    id: "ernie-5.5",
    toolOpen: ["<ernie:tool_call>", "<invoke name="],
    toolOther: ["</ernie:tool_call>", "</invoke>", "</parameter>"],
    ambiguous: ["<invoke name=", "</invoke>", "</parameter>"],
    calls: ["ernie-5.5"],
    parsers: { sglang: { tools: "ernie55" } },
  },
  {
    id: "gigachat3.5",
    ...ALWAYS_OPEN,
    toolOpen: ["<｜GCML｜tool_calls>", "<｜GCML｜invoke"],
    toolOther: ["</｜GCML｜tool_calls>", "</｜GCML｜invoke>", "<｜GCML｜parameter", "</｜GCML｜parameter>"],
    eos: ["<|message_sep|>", "</s>"],
    ambiguous: ["</s>"],
    calls: ["gcml"],
    parsers: { sglang: { reasoning: "gigachat35", tools: "gigachat35" } },
  },
];
