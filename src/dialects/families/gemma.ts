// Google's open models.
import type { Family } from "../dialect.js";
import { ENABLE_THINKING } from "./common.js";

export const GEMMA_FAMILIES: readonly Family[] = [
  {
    id: "gemma-3",
    eos: ["<end_of_turn>"],
    control: ["<start_of_turn>", "<start_of_image>", "<end_of_image>", "<image_soft_token>", "[multimodal]"],
    ambiguous: ["[multimodal]"],
  },
  {
    id: "gemma-4",
    ...ENABLE_THINKING,
    thinkOpen: ["<|channel>thought\n", "<|channel>"],
    thinkClose: ["<channel|>"],
    toolOpen: ["<|tool_call>"],
    toolOther: ["<tool_call|>", '<|"|>'],
    eos: ["<turn|>", "<eos>", "<|tool_response>"],
    control: ["<|turn>", "<|think|>", "<|tool>", "<tool|>", "<tool_response|>", "<bos>", "<pad>", "<unk>"],
    ambiguous: ["<eos>", "<bos>", "<pad>", "<unk>"],
    calls: ["gemma4"],
    reasoningParsers: { vllm: "gemma4", sglang: "gemma4", dynamo: "gemma4" },
    toolParsers: { vllm: "gemma4", sglang: "gemma4", dynamo: "gemma4" },
  },
  {
    id: "functiongemma",
    toolOpen: ["<start_function_call>"],
    toolOther: ["<end_function_call>"],
    eos: ["<end_of_turn>", "<start_function_response>"],
    control: [
      "<start_of_turn>",
      "<end_function_response>",
      "<start_function_declaration>",
      "<end_function_declaration>",
    ],
    calls: ["functiongemma"],
    toolParsers: { vllm: "functiongemma" },
  },
];
