// Llama, and models built on it.
import type { Family } from "../dialect.js";

export const LLAMA_FAMILIES: readonly Family[] = [
  {
    id: "llama-3",
    names: /llama-?v?3/,
    toolOpen: ["<|python_tag|>"],
    eos: ["<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"],
    control: ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>"],
    calls: ["llama3-python-tag", "llama3-json", "llama3-function", "pythonic"],
    toolParsers: { vllm: "llama3_json", sglang: "llama3", dynamo: "llama3_json" },
  },
  {
    id: "llama-4",
    toolOpen: ["<|python_start|>"],
    toolOther: ["<|python_end|>"],
    eos: ["<|eot|>", "<|eom|>", "<|end_of_text|>"],
    control: ["<|header_start|>", "<|header_end|>"],
    calls: ["llama4-pythonic", "pythonic", "llama3-json"],
    toolParsers: { vllm: "llama4_pythonic", sglang: "pythonic", dynamo: "pythonic" },
    vllmTemplate: "examples/tool_chat_template_llama4_pythonic.jinja",
  },
  { id: "xlam", eos: ["<|eot_id|>", "<|im_end|>"], calls: ["xlam"], toolParsers: { vllm: "xlam" } },
];
