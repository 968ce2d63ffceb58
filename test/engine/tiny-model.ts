// Builds a tiny GGUF whose constructed weights recite fixed token scripts, so that a real
// llama-server runs its real template, sampler and reasoning/tool parser on known output.
//
// A trigger such as [[misrouted]], anywhere in the conversation, picks the script.
// One llama block: attention copies the trigger to the current position, and each
// feed-forward unit is the rule (scenario AND previous token) -> next token.
// So within one script a piece has one successor; repeating a piece closes a loop.

export const EOS = "<|im_end|>";
const START = "\n"; // the last token of the generation prompt
export const THOUGHT = ["Two", " plus", " two", " makes", " four."];
const ANSWER = ["The", " answer", " is", " 4."];
const CALL = [
  "<tool_call>",
  '\n{"name": ',
  '"get_weather"',
  ', "arguments": ',
  '{"city": ',
  '"Paris"',
  "}}\n",
  "</tool_call>",
];

/** The pieces to say, by trigger. The first is the default, and of two triggers in a prompt the later one here wins. */
type Scripts = Record<string, string[]>;

const FAULTS: Scripts = {
  "[[healthy]]": ["<think>", ...THOUGHT, "</think>", "\n\n", ...ANSWER, EOS],
  "[[misrouted]]": ["<think>", ...THOUGHT, "\n\n", ...ANSWER, EOS], // never closes
  "[[no-open]]": [...THOUGHT, "</think>", "\n\n", ...ANSWER, EOS],
  "[[plain]]": [...ANSWER, EOS],
  "[[empty]]": [EOS],
  "[[loop]]": ["<think>", "Wait,", " let", " me", " check.", " Wait,", " let"], // send max_tokens
  "[[tool]]": ["<think>", ...THOUGHT, "</think>", "\n\n", ...CALL, EOS],
  "[[tool-in-think]]": ["<think>", ...THOUGHT, "\n\n", ...CALL, EOS],
};

// With thinking off it closes the think block itself, as Qwen3's does, and a script goes on from its blank line.
const TEMPLATE = String.raw`
{%- if tools %}{{ '<|im_start|>system\n<tools>' }}
  {%- for tool in tools %}{{ '\n' + (tool | tojson) }}{% endfor %}
  {{- '\n</tools><|im_end|>\n' }}
{%- endif %}
{%- for m in messages %}
  {{- '<|im_start|>' + m.role + '\n' }}
  {%- if m.reasoning_content %}{{ '<think>' + m.reasoning_content + '</think>\n\n' }}{% endif %}
  {%- if m.content %}{{ m.content }}{% endif %}
  {%- if m.tool_calls %}{% for call in m.tool_calls %}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
    {%- if call.function.arguments is string %}{{ call.function.arguments }}
    {%- else %}{{ call.function.arguments | tojson }}{% endif %}
    {{- '}\n</tool_call>' }}
  {%- endfor %}{% endif %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}
  {%- if enable_thinking is defined and not enable_thinking %}{{ '<think></think>\n\n' }}{% endif %}
{%- endif %}`.trim();

// Vocabulary: SentencePiece style, all 256 bytes plus one token for each script piece.
const NORMAL = 1,
  UNKNOWN = 2,
  CONTROL = 3,
  USER_DEFINED = 4,
  BYTE = 6;

// GGUF version 3, little-endian.
const number =
  (size: number, write: "writeUInt32LE" | "writeInt32LE" | "writeFloatLE" | "writeBigUInt64LE") =>
  (n: number | bigint) => {
    const b = Buffer.alloc(size);
    b[write](n as never);
    return b;
  };
const u32 = number(4, "writeUInt32LE"),
  i32 = number(4, "writeInt32LE"),
  f32 = number(4, "writeFloatLE");
const u64 = (n: number) => number(8, "writeBigUInt64LE")(BigInt(n));
const str = (s: string) => Buffer.concat([u64(Buffer.byteLength(s)), Buffer.from(s)]);
const TYPES = { u32: [4, u32], i32: [5, i32], f32: [6, f32], bool: [7, (b: boolean) => Buffer.of(+b)], str: [8, str] };
type Tensor = { name: string; shape: number[]; data: Float32Array };
type Field = [key: string, type: keyof typeof TYPES, value: unknown];
function field([key, type, value]: Field) {
  const [code, encode] = TYPES[type];
  return Buffer.concat(
    Array.isArray(value)
      ? [str(key), u32(9), u32(code), u64(value.length), ...value.map((x) => encode(x))]
      : [str(key), u32(code), encode(value)],
  );
}

function gguf(fields: Field[], tensors: Tensor[]) {
  const pad = (b: Buffer) => Buffer.concat([b, Buffer.alloc((32 - (b.length % 32)) % 32)]);
  const blobs = tensors.map((t) => pad(Buffer.from(t.data.buffer)));
  let offset = 0;
  const index = tensors.map(({ name, shape }, i) => {
    const entry = Buffer.concat([str(name), u32(shape.length), ...shape.map(u64), u32(0), u64(offset)]);
    offset += blobs[i].length;
    return entry;
  });
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(fields.length), ...fields.map(field), ...index];

  return Buffer.concat([pad(Buffer.concat(header)), ...blobs]);
}

/** Each of `words` is one token, which shortens prompts that repeat it. */
export function tinyModel(scripts: Scripts, words: string[] = []) {
  const names = Object.keys(scripts);
  const pieces = [...new Set([START, ...Object.values(scripts).flat()])];
  const vocab: { text: string; type: number }[] = [];
  const ids = new Map();
  function addToken(key: string, type: number, text = key.replaceAll(" ", "\u2581")) {
    if (!ids.has(key)) ids.set(key, vocab.push({ text, type }) - 1);
  }
  addToken("<unk>", UNKNOWN);
  for (const text of ["<|endoftext|>", "<|im_start|>", EOS]) addToken(text, CONTROL);
  for (let b = 0; b < 256; b++) {
    const text = `<0x${b.toString(16).toUpperCase().padStart(2, "0")}>`;
    addToken(b === 10 ? START : text, BYTE, text);
  }
  for (const word of [...names, ...words]) addToken(word, USER_DEFINED);
  for (const piece of pieces) addToken(piece, /^<.*>$/.test(piece) ? USER_DEFINED : NORMAL);

  const rules = names.flatMap((name, scenario) => {
    const next = new Map();
    scripts[name].forEach((piece, i, script) => {
      const previous = i ? script[i - 1] : START;
      if (next.has(previous)) throw new Error(`${name}: ${JSON.stringify(previous)} has two successors`);
      next.set(previous, piece);
    });
    return [...next].map(([from, to]) => ({ scenario, from, to }));
  });

  // Layout of the residual stream. Every token embeds as one-hot in a slot below SEEN.
  const OTHER = 0,
    DEFAULT = 1,
    PREVIOUS = 2;
  const TRIGGER = PREVIOUS + pieces.length;
  const SEEN = TRIGGER + names.length;
  const NEXT = SEEN + names.length;
  const roundUp = (n: number) => Math.ceil(n / 64) * 64;
  const D = roundUp(NEXT + pieces.length),
    FF = roundUp(rules.length),
    HEAD = 64;
  const UNIT = 1 / Math.sqrt(D); // undoes RMS normalisation of a one-hot vector
  const STILL = HEAD - 1; // the head dimension that RoPE barely turns

  const tensors: Tensor[] = [];
  function matrix(name: string, rows: number, columns: number) {
    const data = new Float32Array(rows * columns);
    tensors.push({ name: `${name}.weight`, shape: [columns, rows], data });
    return (row: number, column: number, value: number) => {
      data[row * columns + column] = value;
    };
  }
  for (const name of ["blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"]) {
    tensors.push({ name: `${name}.weight`, shape: [D], data: new Float32Array(D).fill(UNIT) });
  }
  const embed = matrix("token_embd", vocab.length, D),
    output = matrix("output", vocab.length, D);
  const [q, k, v, o] = ["q", "k", "v", "output"].map((n) => matrix(`blk.0.attn_${n}`, D, D));
  const gate = matrix("blk.0.ffn_gate", FF, D),
    up = matrix("blk.0.ffn_up", FF, D);
  const down = matrix("blk.0.ffn_down", D, FF);

  const slots = new Map([
    ["<|im_start|>", DEFAULT],
    ...pieces.map((piece, i) => [piece, PREVIOUS + i]),
    ...names.map((name, i) => [name, TRIGGER + i]),
  ]);
  for (const [key, id] of ids) embed(id, slots.get(key) ?? OTHER, 1);
  for (let slot = 0; slot < SEEN; slot++) {
    q(STILL, slot, Math.sqrt(HEAD));
    output(ids.get(EOS), slot, 100); // off script: stop
  }
  k(STILL, DEFAULT, 20); // <|im_start|> selects the first script unless a trigger outbids it
  v(0, DEFAULT, 1);
  names.forEach((_, i) => {
    k(STILL, TRIGGER + i, 40 + 20 * i);
    v(i, TRIGGER + i, 1);
    o(SEEN + i, i, 1);
  });
  rules.forEach(({ scenario, from, to }, unit) => {
    gate(unit, SEEN + scenario, 10);
    up(unit, slots.get(from), 1);
    down(NEXT + pieces.indexOf(to), unit, 1);
  });
  for (const [i, piece] of pieces.entries()) output(ids.get(piece), NEXT + i, 100);

  const fields: Field[] = [
    ["general.architecture", "str", "llama"],
    ["general.name", "str", "tiny-scripted"],
    ["llama.context_length", "u32", 8192],
    ["llama.embedding_length", "u32", D],
    ["llama.feed_forward_length", "u32", FF],
    ["llama.block_count", "u32", 1],
    ["llama.attention.head_count", "u32", D / HEAD],
    ["llama.attention.layer_norm_rms_epsilon", "f32", 1e-9],
    ["llama.rope.freq_base", "f32", 1e9],
    ["tokenizer.ggml.model", "str", "llama"],
    ["tokenizer.ggml.tokens", "str", vocab.map((t) => t.text)],
    ["tokenizer.ggml.scores", "f32", vocab.map(() => 0)],
    ["tokenizer.ggml.token_type", "i32", vocab.map((t) => t.type)],
    ["tokenizer.ggml.unknown_token_id", "u32", ids.get("<unk>")],
    ["tokenizer.ggml.bos_token_id", "u32", ids.get("<|endoftext|>")],
    ["tokenizer.ggml.eos_token_id", "u32", ids.get(EOS)],
    ["tokenizer.ggml.add_bos_token", "bool", false],
    ["tokenizer.ggml.add_space_prefix", "bool", false],
    ["tokenizer.chat_template", "str", TEMPLATE],
  ];
  return gguf(fields, tensors);
}

export const TINY_MODEL = tinyModel(FAULTS);
