// Healthy replies of any length, shaped as each server sends them.
export const CHAT = "/v1/chat/completions";
export const REQUEST = { model: "m", stream: true as const, messages: [{ role: "user" as const, content: "Why?" }] };

const WORDS =
  ' The| build| fails|,| because| the| cache| key| is| stale|.|\n\n| 因此| café| `|npm| ci|`| <| 42| "|ok|"| and| so| we| retry|ing| it'.split(
    "|",
  );
const CHINESE =
  "构建|失败|，|因为|缓存|的|键|已经|过期|。|所以|我们|先|运行|测试|再|检查|日志|、|这个|问题|是|不|需要|\n\n|42".split(
    "|",
  );
const CODE =
  'const| value| =| items|.map|((|item|)| =>| item|.id|);|\n|  | if| (|count| <| 10|)| return| "|done|"|;'.split("|");

/** Never the same run twice, which would be a loop, or content that repeats the reasoning. */
function tokens(count: number, words = WORDS): { text: string; thinks: boolean; index: number }[] {
  let seed = 1;
  return Array.from({ length: count }, (_, index) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return { text: words[(seed >>> 16) % words.length] as string, thinks: index < count * 0.7, index };
  });
}

export const code = (length: number) =>
  `${tokens(length, CODE)
    .map(({ text }) => text)
    .join("")
    .slice(0, length)
    .trim()};`;

const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`;
const event = (type: string, fields: object) => `event: ${type}\n${data({ type, ...fields })}`;
const HEAD = {
  id: "chatcmpl-8d41c7e09b3a4f52a6e1d0c9b7f35a28",
  object: "chat.completion.chunk",
  created: 1790000000,
  model: "deepseek-ai/DeepSeek-V4-Flash",
};
const chunk = (delta: object, choice = {}, more = {}) =>
  data({ ...HEAD, choices: [{ index: 0, delta, logprobs: null, finish_reason: null, ...choice }], ...more });
const ending = (finish_reason: string, index = 0) => chunk({}, { finish_reason, index });
const DONE = "data: [DONE]\n\n";

type Extra = (index: number, text: string) => object;

export const chat = (count: number, more?: Extra, choice?: Extra) => [
  chunk({ role: "assistant", content: "" }),
  ...tokens(count).map(({ text, thinks, index }) =>
    chunk({ [thinks ? "reasoning_content" : "content"]: text }, choice?.(index, text), more?.(index, text)),
  ),
  ending("stop"),
  DONE,
];

export const twoChoices = (count: number) =>
  chat(count, undefined, (index) => ({ index: index % 2 })).toSpliced(-1, 0, ending("stop", 1));

export const spoken = (texts: string[]) => [...texts.map((content) => chunk({ content })), ending("stop"), DONE];

export const chinese = (count: number) => spoken(tokens(count, CHINESE).map(({ text }) => text));

export function toolCall(pieces: string[]): string[] {
  return [
    chunk({ tool_calls: [{ index: 0, id: "call_1", function: { name: "write_file", arguments: "" } }] }),
    ...pieces.map((json) => chunk({ tool_calls: [{ index: 0, function: { arguments: json } }] })),
    ending("tool_calls"),
    DONE,
  ];
}

export const codeCall = (count: number) =>
  toolCall(['{"text":"', ...tokens(count, CODE).map(({ text }) => JSON.stringify(text).slice(1, -1)), '"}']);

/** The thought's tokens, and then the answer's. */
const phases = (count: number) => [true, false].map((thinks) => tokens(count).filter((one) => one.thinks === thinks));

export function responses(count: number): string[] {
  const output: object[] = [];
  const frames = phases(count).flatMap((phase, output_index) => {
    const [type, part] = output_index === 0 ? ["reasoning", "reasoning_text"] : ["message", "output_text"];
    const place = { item_id: "msg_68af4030592c81938ec0a5fbab4a3e9f", output_index, content_index: 0 };
    output.push({ type, content: [{ type: part, text: phase.map(({ text }) => text).join("") }] });
    return [
      event("response.output_item.added", { output_index, item: { type, content: [] } }),
      event("response.content_part.added", { ...place, part: { type: part, text: "" } }),
      ...phase.map(({ text, index }) =>
        event(`response.${part}.delta`, { sequence_number: index, ...place, delta: text }),
      ),
    ];
  });
  return [
    event("response.created", { response: { status: "in_progress", output: [] } }),
    ...frames,
    event("response.completed", { response: { status: "completed", output } }),
  ];
}

export const messages = (count: number) => [
  event("message_start", { message: { content: [], usage: {} } }),
  ...phases(count).flatMap((phase, index) => {
    const type = index === 0 ? "thinking" : "text";
    return [
      event("content_block_start", { index, content_block: { type, [type]: "" } }),
      ...phase.map(({ text }) =>
        event("content_block_delta", { index, delta: { type: `${type}_delta`, [type]: text } }),
      ),
      event("content_block_stop", { index }),
    ];
  }),
  event("message_delta", { delta: { stop_reason: "end_turn" }, usage: { output_tokens: count } }),
  event("message_stop", {}),
];

export function ollama(count: number): string[] {
  const line = (index: number, message: object, more: object) =>
    `${JSON.stringify({ model: "qwen3:32b", created_at: new Date(index * 21).toISOString(), message: { role: "assistant", content: "", ...message }, ...more })}\n`;
  return [
    ...tokens(count).map(({ text, thinks, index }) =>
      line(index, { [thinks ? "thinking" : "content"]: text }, { done: false }),
    ),
    line(count, {}, { done: true, done_reason: "stop" }),
  ];
}

export function gemini(count: number): string[] {
  const piece = (part: object, index: number, more = {}) =>
    data({
      candidates: [{ content: { parts: [part], role: "model" }, index: 0, ...more }],
      usageMetadata: { promptTokenCount: 900, totalTokenCount: 900 + index },
      modelVersion: "gemini-3-flash",
      responseId: "kX3aaJ2BKpqvz7IP8eK1uQ4",
    });
  return [
    ...tokens(count).map(({ text, thinks, index }) => piece(thinks ? { text, thought: true } : { text }, index)),
    piece({ text: "" }, count, { finishReason: "STOP" }),
  ];
}

export const bytes = (frames: string[]) => frames.map((frame) => Buffer.from(frame));

export const WRITE_TOOL = {
  name: "write_file",
  parameters: { type: "object" as const, properties: { text: { type: "string" as const } }, required: ["text"] },
};
export const WRITE_REQUEST = { ...REQUEST, tools: [{ type: "function", function: WRITE_TOOL }] };

/** A 200 KB prompt and 50 tools. */
export const AGENT_REQUEST = {
  ...REQUEST,
  messages: Array.from({ length: 100 }, (_, index) => ({
    role: index % 2 === 0 ? "user" : "assistant",
    content: "Read the file, then mend the test that fails. ".repeat(44),
  })),
  tools: Array.from({ length: 50 }, (_, index) => ({
    type: "function",
    function: {
      name: `tool_${index}`,
      description: "Does one thing to a file. ".repeat(8),
      parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
    },
  })),
};
