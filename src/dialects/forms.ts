// How tool calls are written: the exact forms that families name in `calls`, and then looser signs of a call.
import type { Argument, Form, Syntax, Tag } from "./form.js";

const element = (name: string) => ({ open: `<${name}>`, close: `</${name}>` });
const one = (syntax: Syntax): Form => ({ calls: [syntax] });

const json = (open: Tag = "", close: Tag = ""): Syntax => ({ shape: "json", open, close });
const jsonIn = (name: string) => json(`<${name}>`, `</${name}>`);
const header = (open: Tag, close: Tag = ""): Syntax => ({ shape: "header", open, close });
const gemma = (openers: string[], close: Tag, quote: string) =>
  one({ shape: "gemma", open: openers.map((open) => `${open} call:$name`), close, quote });
const PYTHON: Syntax = { shape: "python", open: "$name(", close: "" };

const list = (call: Syntax, open = "", closers = [""]): Form => ({
  open: `${open} [`,
  calls: [call],
  between: ",",
  close: closers.map((close) => `] ${close}`.trim()),
});
const bare = (form: Form): Form => ({ ...form, bare: true });
const mistral = (form: Form): Form => ({ ...form, ids: /^[a-z\d]{9}$/i });
/** A model may skip a section's opener, or a parser may eat it. Each call still has its own. */
const orUnopened = (form: Form): Form[] => [form, { ...form, open: "" }];

const JAMBA = list(json(), "<tool_calls>", ["</tool_calls> </answer>", "</tool_calls>"]);

const named = (tag: string, slot: string) => [`"${slot}"`, `'${slot}'`, slot].map((value) => `<${tag} name=${value}>`);

function invoke(prefix = "", call = "invoke", parameter = "parameter", more: Partial<Argument> = {}) {
  const argument = { open: named(prefix + parameter, "$key"), close: `</${prefix}${parameter}>`, ...more };
  return { shape: "elements", open: named(prefix + call, "$name"), close: `</${prefix}${call}>`, argument } as const;
}

/** GLM's tags, each as `spell` writes it. */
function keyValue(spell = (tag: string) => tag): Syntax {
  const key = `<${spell("arg_key")}>$key</${spell("arg_key")}>`;
  const type = `<${spell("arg_type")}>$type</${spell("arg_type")}>`;
  const value = element(spell("arg_value"));
  const { open, close } = element(spell("tool_call"));
  return {
    shape: "elements",
    open: [`${open} $name <${spell("tool_sep")}>`, `${open} $name`],
    argument: { open: [`${key} ${value.open}`, `${key} ${type} ${value.open}`], close: value.close },
    close,
  };
}

const keyValueSection = (spell = (tag: string) => tag): Form => ({
  ...element(spell("tool_calls")),
  calls: [keyValue(spell), jsonIn(spell("tool_call"))],
});
const HUNYUAN = [keyValueSection(), keyValueSection((tag) => `${tag}:opensource`)];

const QWEN: Syntax = {
  shape: "elements",
  open: "<function=$name>",
  argument: { open: "<parameter=$key>", close: "</parameter>", padded: true, stray: "<function=" },
  close: "</function>",
};

/** DeepSeek's markup, with a token before each tag's name: in each of its sections, and in none. */
function dsml(token: string): Form[] {
  const prefix = token && `${token} `;
  const open = [`<${prefix}parameter name="$key" string="$type">`, `<${prefix}parameter name="$key">`];
  const call = invoke(prefix, "invoke", "parameter", { open, stray: token || "<invoke name=" });
  const calls = [call, header(call.open, call.close)];
  const sections = ["tool_calls", "function_calls", "calls"].map((name) => ({ ...element(prefix + name), calls }));
  return token === "" ? sections : [...sections, { calls, close: [...sections.map(({ close }) => close), ""] }];
}

const deepseek = (open: string, close = ""): Form => ({
  open: "<｜tool▁calls▁begin｜>",
  calls: [header(`<｜tool▁call▁begin｜> ${open}`, `${close} <｜tool▁call▁end｜>`)],
  close: "<｜tool▁calls▁end｜>",
});

const START = "<|start|>assistant";
const HARMONY_HEADERS = ["commentary", "analysis"]
  .flatMap((channel) => [
    `${START} <|channel|>${channel} to=functions.$name`,
    `${START} to=functions.$name <|channel|>${channel}`,
    `<|channel|>${channel} to=functions.$name`,
    `to=functions.$name <|channel|>${channel}`,
  ])
  .flatMap((head) =>
    ["<|constrain|> json", "json", "code", ""].map((constraint) => `${head} ${constraint} <|message|>`),
  );

const plamo = (part: string) => ({
  open: `<|plamo:begin_tool_${part}:plamo|>`,
  close: `<|plamo:end_tool_${part}:plamo|>`,
});
const PLAMO_ARGUMENTS = `${plamo("arguments").open} <|plamo:constrain|> json <|plamo:msg|>`;

const STEP = invoke("steptml:");
const ATEM = element("atem:function_calls");
const M3 = "]<]minimax[>[";
const K3 = (tag: string, ...attributes: string[]) => ({
  open: attributes.map((each) => `<|open|>${tag} ${each} <|sep|>`),
  close: `<|close|>${tag} <|sep|>`,
});

export const FORMS: Readonly<Record<string, readonly Form[]>> = {
  // JSON that holds the name and the arguments
  hermes: [one(jsonIn("tool_call"))],
  longcat: [one(jsonIn("longcat_tool_call")), one(keyValue((tag) => `longcat_${tag}`))],
  jamba: [JAMBA],
  "hunyuan-a13b": [list(json(), "<answer> <tool_calls>", ["</tool_calls> </answer>"]), JAMBA],
  "nemotron-toolcall": [list(json(), "<TOOLCALL>", ["</TOOLCALL>"])],
  "mistral-array": [mistral(list(json(), "[TOOL_CALLS]"))],
  "granite-3": [list(json(), "<|tool_call|>"), list(json(), "<tool_call>", ["</tool_call>", ""])],
  "granite-20b-fc": [one(json("<function_call>", ["</function_call>", ""]))],
  "minimax-m1": [{ ...element("tool_calls"), calls: [json()] }],
  pangu: [list(json(), "[unused11]", ["[unused12]"]), list(json(), "<|tool_call_start|>", ["<|tool_call_end|>"])],
  "phi4-mini": [bare(list(json(), "functools"))],
  "llama3-python-tag": [{ open: "<|python_tag|>", calls: [json()], between: ";" }, list(PYTHON, "<|python_tag|>")],
  "llama3-json": [bare({ calls: [json()], between: ";" })],
  xlam: [bare(list(json()))],
  internlm2: [one(json("<|action_start|> <|plugin|>", "<|action_end|>"))],
  gigachat3: [
    one(json(["<|message_sep|> function call<|role_sep|>", "function call<|role_sep|>", "<|function_call|>"])),
  ],
  cohere: [list(json(), "<|START_ACTION|>", ["<|END_ACTION|>"])],
  apertus: [list({ shape: "json", open: "", close: "", nameIsKey: true }, "<|tools_prefix|>", ["<|tools_suffix|>"])],
  inkling: [
    one(
      json(
        ["<|message_model|> $_", "<|message_model|>", ""].map((head) => `${head} <|content_invoke_tool_json|>`),
        "<|end_message|>",
      ),
    ),
  ],

  // The name in a header, then JSON arguments
  "kimi-k2": orUnopened({
    open: ["<|tool_calls_section_begin|>", "<|tool_call_section_begin|>"],
    calls: [header("<|tool_call_begin|> $id <|tool_call_argument_begin|>", "<|tool_call_end|>")],
    close: ["<|tool_calls_section_end|>", "<|tool_call_section_end|>"],
  }),
  "deepseek-v3.1": orUnopened(deepseek("$name <｜tool▁sep｜>")),
  "deepseek-v3": orUnopened(deepseek("function <｜tool▁sep｜> $name ```json", "```")),
  "mistral-v11": [
    mistral(one(header(["[CALL_ID] $id [ARGS]", "[ARGS]", ""].map((rest) => `[TOOL_CALLS] $name ${rest}`)))),
  ],
  // `<|call|>` is a stop token, which most engines take off.
  harmony: [one(header(HARMONY_HEADERS, ["<|call|>", ""]))],
  "laguna-json": [one(header("<tool_call> $name", "</tool_call>"))],
  "llama3-function": [one(header(QWEN.open, QWEN.close))],
  plamo: [
    {
      ...plamo("requests"),
      calls: [
        header(
          `${plamo("request").open} ${plamo("name").open} $name ${plamo("name").close} ${PLAMO_ARGUMENTS}`,
          `${plamo("arguments").close} ${plamo("request").close}`,
        ),
      ],
    },
  ],

  // One element for each argument
  "qwen-xml": [
    { ...element("tool_call"), calls: [QWEN] },
    { calls: [QWEN], close: ["</tool_call>", ""] },
  ],
  "seed-oss": [{ ...element("seed:tool_call"), calls: [QWEN] }],
  glm: [one(keyValue())],
  iquest: [one(keyValue((tag) => tag.replace("tool_", "iquest_tool_")))],
  telechat: [one(keyValue((tag) => tag.replace("arg_", "param_")))],
  solar: [
    one({
      shape: "elements",
      open: "<|tool_call:start|> $name",
      argument: {
        open: "<|tool_arg:start|>$key<|tool_arg:value|>",
        close: "<|tool_arg:end|>",
        stray: "<|tool_call:end|>",
      },
      close: "<|tool_call:end|>",
    }),
  ],
  beam: [
    one({
      shape: "elements",
      open: [START, ""].map((start) => `${start} to=$name <|channel|>analysis <|constrain|>xml <|message|>`),
      argument: { ...invoke("rfl:").argument, padded: true },
      close: ["<|call|>", "<|end|>"],
    }),
  ],
  "hunyuan-v3": HUNYUAN,
  "hunyuan-v4": HUNYUAN,
  "k2-horizon": [keyValueSection((tag) => `ifm|${tag}`)],
  // The model may double the token's bars, and an engine may strip the token.
  dsml: ["｜DSML｜", "｜｜DSML｜｜", ""].flatMap(dsml),
  gcml: dsml("｜GCML｜"),
  "ernie-5.5": [{ ...element("ernie:tool_call"), calls: [invoke()] }],
  "minimax-m2": orUnopened({ ...element("minimax:tool_call"), calls: [invoke()] }),
  dots: [{ ...element("dots_function_call"), calls: [invoke(), json()] }],
  step3: [
    {
      open: "<｜tool_calls_begin｜>",
      calls: [
        {
          ...STEP,
          open: ["function <｜tool_sep｜>", ""].map((type) => `<｜tool_call_begin｜> ${type} ${STEP.open[0]}`),
          close: `${STEP.close} <｜tool_call_end｜>`,
        },
      ],
      between: "<｜tool_sep｜>",
      close: "<｜tool_calls_end｜>",
    },
  ],
  "muse-atem": [
    {
      open: [`${START} to=$name <|message|> ${ATEM.open}`, `to=$name <|message|> ${ATEM.open}`, ATEM.open],
      calls: [invoke("atem:")],
      close: [`${ATEM.close} <|eom|>`, ATEM.close],
    },
  ],
  minicpm5: [one(invoke("", "function", "param", { cdata: true }))],
  "kimi-k3": [
    {
      ...K3("tools", ""),
      calls: [
        {
          shape: "elements",
          ...K3("call", 'tool="$name" index="$_"', 'tool="$name"'),
          argument: K3("argument", 'key="$key" type="$type"', 'key="$key"'),
        },
      ],
    },
  ],
  "minimax-m3": [
    {
      open: `${M3}<tool_call>`,
      calls: [
        {
          shape: "elements",
          open: `${M3}<invoke name="$name">`,
          argument: { open: `${M3}<$key>`, close: `${M3}</$key>`, nests: true },
          close: `${M3}</invoke>`,
        },
      ],
      close: `${M3}</tool_call>`,
    },
  ],

  // Python-like calls
  pythonic: [bare(list(PYTHON))],
  "llama4-pythonic": [list(PYTHON, "<|python_start|>", ["<|python_end|>", ""])],
  lfm2: [
    list(PYTHON, "<|tool_call_start|>", ["<|tool_call_end|>"]),
    { open: "<|tool_call_start|>", calls: [PYTHON], between: ",", close: "<|tool_call_end|>" },
  ],
  olmo3: [{ ...element("function_calls"), calls: [PYTHON] }],

  // Gemma's object notation
  gemma4: [gemma(["<|tool_call>", "<|tool_call|>"], ["<tool_call|>", "<|tool_call|>"], '<|"|>')],
  functiongemma: [gemma(["<start_function_call>"], "<end_function_call>", "<escape>")],
};

// What the forms above, and ones that no family has, have in common around a tool's name.
export const AFTER_NAME = [
  /^\(\s*(?:[)'"{]|[\p{L}\p{N}_-]+\s*[=:])/u,
  /^\s*(?:[`"]+\w*\s*)?\{/,
  /^\s*\[(?:ARGS|CALL_ID)\]/i,
  /^\s*<[^<>\s]{0,24}(?:arg|param|tool|sep|message|constrain|channel)/i,
  /^["']\s*:\s*(?:\{|null)/,
  /^\s+(?:arguments|parameters|args|input|action input)\s*:/i,
];
export const BEFORE_NAME = /<$|(?:name|tool|function|action|to)(?:["']\s*:\s*["']|\s?=\s?["']?|>\s*)$/i;
/** The start of a call in JSON, whatever tool it names. */
export const NAMED_JSON = /\{\s*"name"\s*:\s*"[^"]*"\s*,\s*"(?:arguments|parameters)"\s*:/;

// The detector knows more calls than can be made safely. These are the keys of those in JSON.
export const NAME_KEYS = new Set(["name", "tool_name", "tool", "function", "function_name", "recipient_name"]);
export const ARGUMENT_KEYS = new Set(["arguments", "parameters", "args", "params", "input"]);
/** Their value holds the call, as in `{"tool_calls":[{"function":{…}}]}`. */
export const WRAPPER_KEYS = new Set(["function", "function_call", "tool_call", "tool_calls", "tool_uses"]);
export const OTHER_KEYS = new Set(["type", "id", "index", "tool_call_id", "role", "content"]);

/** Calls that are not JSON as a whole: how each starts, with the tool's name, and what its last character may be. */
export const UNMARKED_CALLS: [head: RegExp, last: RegExp][] = [
  [/^\[\s*([\w.-]+)\((?!.*\)\]\()\s*\w+ ?=/, /./], // Llama's Python, which prose may follow; not a link
  [/^\[\s*([\w.-]+)\(\)/, /]/],
  [/^([\w.-]+)\(\s*(?:\w+ ?=|\{")/, /\)/], // OLMo's, once its tokens are stripped
  [/^(?:```|<)tool_code>?\s*(?:print\()?(?:default_api\.)?([\w.-]+)\(/, /[`>]/], // Gemini's and Gemma 3's
  [/^\[(?:Calling tool|Tool call): ([\w.-]+)\(/i, /]/], // an earlier call, as some servers show it to the model
  [/^call:([\w.-]+)\{/, /}/], // Gemma's, likewise
  [/^function ?([\w.-]+)\n```json\n\{/, /`/], // DeepSeek V3's
  [/^\[\s*\{\s*"([\w.-]+)"\s*:\s*\{/, /]/], // Apertus's
  [/^(?:>>>)?([\w.-]+)(?::\d+)?\s?\{\s*["}]/, /}/], // Mistral's, Kimi's and Functionary's
  [/^function call\s*\{\s*"name"\s*:\s*"([\w.-]+)"/, /}/], // GigaChat's
  // JSON in a tag that the model made up.
  [/^[<[＜][\w|｜▁]+[>\]＞]\s*\{\s*(?:"id"\s*:\s*"[^"]*",\s*)?"name"\s*:\s*"([\w.-]+)"\s*,\s*"arguments"/, /[>\]}＞]/],
];
/** The start of a call whose JSON broke before its arguments began, or that has Python's quotes. */
export const BROKEN_JSON_CALL = /^[[\s]*\{\W*(?:type\W+function\W+)?name\W+?([\w.-]+)\W+(?:arguments|parameters)\b/;
