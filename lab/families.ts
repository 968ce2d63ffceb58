// The model families: what goes into a model folder, and how the scripted model speaks.
import { type CallForm, DEEPSEEK_V3, DSML, HERMES, QWEN_XML } from "./scripted/forms.js";

export interface LabFamily {
  /** `model_type` in the real model's config. */
  modelType: string;
  /** A file in `templates/`, or one of the originals that `trl` ships. The engines render DeepSeek V4 in code. */
  template?: string;
  startToken?: string;
  endToken: string;
  /** Single tokens that are not special, so an engine does not strip them from the output. */
  markers: string[];
  /** What begins a turn that is not the model's own. */
  userTurn: string;
  /** It writes `<think>` itself. Any family thinks when the prompt ends in that tag. */
  opensThought?: true;
  /** What it writes after `</think>`. */
  afterThought: string;
  calls: CallForm;
}

const THINK = ["<think>", "</think>"];

const CHATML = {
  endToken: "<|im_end|>",
  markers: [...THINK, "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"],
  userTurn: "<|im_start|>user",
  afterThought: "\n\n",
};

const DEEPSEEK = {
  startToken: "<｜begin▁of▁sentence｜>",
  endToken: "<｜end▁of▁sentence｜>",
  markers: [
    ...THINK,
    ...["<｜User｜>", "<｜Assistant｜>", "｜DSML｜", "<｜tool▁sep｜>"],
    ...["calls", "call", "output"].flatMap((part) => [`<｜tool▁${part}▁begin｜>`, `<｜tool▁${part}▁end｜>`]),
  ],
  userTurn: "<｜User｜>",
  afterThought: "",
};

export const FAMILIES = {
  qwen3: { ...CHATML, modelType: "qwen3", template: "qwen3.jinja", opensThought: true, calls: HERMES },
  "qwen3.5": { ...CHATML, modelType: "qwen3_5", template: "qwen3_5_think.jinja", calls: QWEN_XML },
  "qwen3-instruct": { ...CHATML, modelType: "qwen3", template: "qwen3_instruct_2507.jinja", calls: HERMES },
  "deepseek-v3.1": { ...DEEPSEEK, modelType: "deepseek_v3", template: "deepseek-v3.1.jinja", calls: DEEPSEEK_V3 },
  "deepseek-v4": { ...DEEPSEEK, modelType: "deepseek_v4", calls: DSML },
  "nemotron-3": {
    ...CHATML,
    modelType: "nemotron_h",
    template: "nemotron_3_super.jinja",
    afterThought: "\n",
    calls: QWEN_XML,
  },
} satisfies Record<string, LabFamily>;

/** The family that speaks as a model with this config and chat template does. */
export function recogniseFamily(modelType: unknown, template: string): LabFamily | undefined {
  if (modelType === "deepseek_v4") return FAMILIES["deepseek-v4"];
  if (modelType === "nemotron_h") return FAMILIES["nemotron-3"];
  if (template.includes(DEEPSEEK.userTurn)) return FAMILIES["deepseek-v3.1"];
  if (!template.includes("<|im_start|>")) return undefined;
  if (template.includes("<function=")) return FAMILIES["qwen3.5"];
  return template.includes("enable_thinking") ? FAMILIES.qwen3 : FAMILIES["qwen3-instruct"];
}
