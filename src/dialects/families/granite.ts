// IBM's models.
import type { Family } from "../dialect.js";
import { HERMES_TOOLS, RESPONSE_TAGS, THINK, XML_TOOLS } from "./common.js";

const GRANITE = { eos: ["<|end_of_text|>"], control: ["<|start_of_role|>", "<|end_of_role|>"] };
const GRANITE_PHRASES = {
  thinkOpen: ["Here is my thought process:", "Here's my thought process:"],
  thinkClose: ["Here is my response:", "Here's my response:"],
};

export const GRANITE_FAMILIES: readonly Family[] = [
  {
    id: "granite-20b-fc",
    names: /granite-20b-f/,
    toolOpen: ["<function_call>"],
    eos: ["<|endoftext|>"],
    ambiguous: ["<function_call>"],
    calls: ["granite-20b-fc"],
    toolParsers: { vllm: "granite-20b-fc" },
  },
  {
    id: "granite-3.2",
    ...GRANITE,
    ...GRANITE_PHRASES,
    toolOpen: ["<|tool_call|>"],
    ambiguous: [...GRANITE_PHRASES.thinkOpen, ...GRANITE_PHRASES.thinkClose],
    thinkingSwitches: ["thinking"],
    calls: ["granite-3"],
    reasoningParsers: { vllm: "granite", dynamo: "granite" },
    toolParsers: { vllm: "granite" },
  },
  {
    id: "granite-3.3",
    names: /granite-?3[._p][13]/,
    ...GRANITE,
    ...THINK,
    ...RESPONSE_TAGS,
    toolOpen: ["<|tool_call|>"],
    thinkingSwitches: ["thinking"],
    calls: ["granite-3"],
    toolParsers: { vllm: "granite" },
  },
  {
    id: "granite-4",
    names: /granite-?4(?![._p][2-9])/,
    ...GRANITE,
    ...HERMES_TOOLS,
    calls: ["hermes"],
    toolParsers: { vllm: "granite4" },
  },
  {
    id: "granite-4.2",
    ...THINK,
    ...XML_TOOLS,
    calls: ["qwen-xml"],
    reasoningParsers: { vllm: "granite_thinking_parser", sglang: "granite_thinking_parser" },
    toolParsers: { vllm: "granite_toolcall_parser", sglang: "granite_toolcall_parser" },
  },
];
