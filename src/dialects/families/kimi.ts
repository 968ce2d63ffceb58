// Moonshot's models.
import type { Family } from "../dialect.js";
import { THINK } from "./common.js";

const KIMI = {
  ...THINK,
  startsInReasoning: true,
  toolOpen: ["<|tool_calls_section_begin|>", "<|tool_call_section_begin|>", "<|tool_call_begin|>"],
  toolOther: ["<|tool_call_argument_begin|>", "<|tool_call_end|>", "<|tool_calls_section_end|>"],
  eos: ["<|im_end|>", "[EOS]", "[EOT]"],
  control: ["<|im_user|>", "<|im_assistant|>", "<|im_system|>", "<|im_middle|>"],
  ambiguous: ["[EOS]", "[EOT]"],
};
const KIMI_K3_WRAPPERS = ["<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"];

export const KIMI_FAMILIES: readonly Family[] = [
  {
    id: "kimi-k2",
    ...KIMI,
    calls: ["kimi-k2"],
    reasoningParsers: { vllm: "kimi_k2", sglang: "kimi_k2", dynamo: "kimi_k2" },
    toolParsers: { vllm: "kimi_k2", sglang: "kimi_k2", dynamo: "kimi_k2" },
  },
  {
    id: "kimi-k2.5",
    names: /kimi-k2[._p][56]/,
    ...KIMI,
    thinkingDefault: "on",
    thinkingSwitches: ["thinking"],
    calls: ["kimi-k2"],
    reasoningParsers: { vllm: "kimi_k2", sglang: "kimi_k2", dynamo: "kimi_k25" },
    toolParsers: { vllm: "kimi_k2", sglang: "kimi_k2", dynamo: "kimi_k2" },
  },
  {
    id: "kimi-k3",
    thinkOpen: ["<|open|>think<|sep|>"],
    thinkClose: ["<|close|>think<|sep|>"],
    toolOpen: ["<|open|>tools<|sep|>", "<|open|>call"],
    toolOther: ["<|open|>argument", "<|close|>tools<|sep|>", "<|close|>call<|sep|>", "<|close|>argument<|sep|>"],
    eos: ["<|end_of_msg|>"],
    control: ["<|open|>", "<|close|>", "<|sep|>", ...KIMI_K3_WRAPPERS],
    wrappers: KIMI_K3_WRAPPERS,
    startsInReasoning: true,
    thinkingDefault: "on",
    thinkingSwitches: ["thinking"],
    calls: ["kimi-k3"],
    reasoningParsers: { vllm: "kimi_k3", sglang: "kimi_k3", dynamo: "kimi_k3" },
    toolParsers: { vllm: "kimi_k3", sglang: "kimi_k3", dynamo: "kimi_k3" },
  },
  {
    id: "kimi-vl-thinking",
    names: /kimi-(?:vl|dev)/,
    thinkOpen: ["◁think▷"],
    thinkClose: ["◁/think▷"],
    reasoningParsers: { sglang: "kimi", dynamo: "kimi" },
  },
];
