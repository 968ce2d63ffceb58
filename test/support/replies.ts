// One reply, written as each of the five APIs would send it.
import type { Api } from "../../src/apis/index.js";

export interface Reply {
  reasoning?: string;
  content?: string;
  calls?: { name: string; arguments: string }[];
  /** Null: the stream died. By default `stop`, or `tool_calls` if there are calls. */
  finish?: string | null;
  /** More fields for the last chat choice. */
  choice?: object;
}

export type Cut = (text: string) => string[];

export const whole: Cut = (text) => (text ? [text] : []);
export const every =
  (size: number): Cut =>
  (text) =>
    text.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];

export const EOS = "<｜end▁of▁sentence｜>";
export const HEALTHY: Reply = { reasoning: "Check the walrus log.", content: "Yes, the walrus build is green." };
export const MISROUTED: Reply = { reasoning: `Yes, the walrus build is green.${EOS}` };
export const REQUEST = {
  model: "m",
  stream: true,
  messages: [{ role: "user", content: "Is the walrus build green?" }],
};
export const tool = (name: string, properties: object = {}, required: string[] = []) => ({
  type: "function",
  function: { name, parameters: { type: "object", properties, required } },
});
export const TOOLS = [tool("read_log", { job: { type: "string" } }, ["job"]), tool("get_time")];

export const PATHS: Record<Api, string> = {
  chat: "/v1/chat/completions",
  responses: "/v1/responses",
  messages: "/v1/messages",
  ollama: "/api/chat",
  gemini: "/v1beta/models/m:streamGenerateContent",
};
export const APIS = Object.keys(PATHS) as Api[];
export const MENDED_APIS = APIS.filter((api) => api !== "gemini");

export const data = (value: unknown) => `data: ${JSON.stringify(value)}\n\n`;
const event = (value: { type: string; [key: string]: unknown }) => `event: ${value.type}\n${data(value)}`;
export const DONE = "data: [DONE]\n\n";
export const chunk = (delta: object, choice: object = {}, more: object = {}) =>
  data({
    id: "c1",
    object: "chat.completion.chunk",
    model: "m",
    choices: [{ index: 0, delta, finish_reason: null, ...choice }],
    ...more,
  });

const finishOf = ({ finish, calls }: Reply) =>
  finish === undefined ? (calls?.length ? "tool_calls" : "stop") : finish;

function chat(reply: Reply, cut?: Cut): string[] {
  const { reasoning = "", content = "", calls = [] } = reply;
  const end = { finish_reason: finishOf(reply), ...reply.choice };
  const typed = calls.map((call, index) => ({ id: `call_${index}`, type: "function", function: call }));
  if (!cut) {
    const message = {
      role: "assistant",
      reasoning_content: reasoning || null,
      content: content || null,
      tool_calls: typed,
    };
    return [
      JSON.stringify({ id: "c1", object: "chat.completion", model: "m", choices: [{ index: 0, message, ...end }] }),
    ];
  }
  return [
    chunk({ role: "assistant", content: "" }),
    ...cut(reasoning).map((text) => chunk({ reasoning_content: text })),
    ...cut(content).map((text) => chunk({ content: text })),
    ...typed.flatMap((call, index) => [
      chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }),
      ...cut(call.function.arguments).map((text) => chunk({ tool_calls: [{ index, function: { arguments: text } }] })),
    ]),
    ...(end.finish_reason === null ? [] : [chunk({}, end), DONE]),
  ];
}

function opening(item: { type: string }, part: string, output_index: number) {
  const added = { type: "response.output_item.added", output_index };
  if (item.type === "function_call") return [{ ...added, item: { ...item, arguments: "" } }];
  return [
    { ...added, item: { ...item, content: [] } },
    {
      type: "response.content_part.added",
      item_id: "i",
      output_index,
      content_index: 0,
      part: { type: part, text: "" },
    },
  ];
}

function responses(reply: Reply, cut?: Cut): string[] {
  const { reasoning, content, calls = [] } = reply;
  const texts = (type: string, text: string) => ({ content: [{ type, text }] });
  const items = [
    ...(reasoning ? [{ item: { type: "reasoning", summary: [] }, part: "reasoning_text", text: reasoning }] : []),
    ...(content ? [{ item: { type: "message", role: "assistant" }, part: "output_text", text: content }] : []),
    ...calls.map((call, index) => ({
      item: { type: "function_call", call_id: `call_${index}`, name: call.name },
      part: "function_call_arguments",
      text: call.arguments,
    })),
  ].map((one) => ({
    ...one,
    done: { ...one.item, ...(one.item.type === "function_call" ? { arguments: one.text } : texts(one.part, one.text)) },
  }));
  const status = reply.finish === "length" ? "incomplete" : "completed";
  const head = { id: "r1", object: "response", model: "m" };
  const details = status === "incomplete" ? { reason: "max_output_tokens" } : null;
  const response = { ...head, status, incomplete_details: details, error: null, output: items.map(({ done }) => done) };
  if (!cut) return [JSON.stringify(response)];
  return [
    { type: "response.created", response: { ...head, status: "in_progress", output: [] } },
    ...items.flatMap(({ item, part, text, done }, output_index) => [
      ...opening(item, part, output_index),
      ...cut(text).map((delta) => ({
        type: `response.${part}.delta`,
        item_id: "i",
        output_index,
        ...(item.type !== "function_call" && { content_index: 0 }),
        delta,
      })),
      { type: "response.output_item.done", output_index, item: done },
    ]),
    ...(reply.finish === null ? [] : [{ type: `response.${status}`, response }]),
  ].map((one, sequence_number) => event({ ...one, sequence_number }));
}

function messages(reply: Reply, cut?: Cut): string[] {
  const { reasoning, content, calls = [] } = reply;
  const blocks = [
    ...(reasoning ? [{ block: { type: "thinking", thinking: "" }, key: "thinking", text: reasoning }] : []),
    ...(content ? [{ block: { type: "text", text: "" }, key: "text", text: content }] : []),
    ...calls.map((call, index) => ({
      block: { type: "tool_use", id: `toolu_${index}`, name: call.name, input: {} },
      key: "partial_json",
      text: call.arguments,
    })),
  ];
  const stop = {
    stop_reason: reply.finish === "length" ? "max_tokens" : calls.length ? "tool_use" : "end_turn",
    stop_sequence: null,
  };
  const head = {
    id: "m1",
    type: "message",
    role: "assistant",
    model: "m",
    usage: { input_tokens: 1, output_tokens: 1 },
  };
  if (!cut) {
    const filled = blocks.map(({ block, key, text }) => ({
      ...block,
      ...(key === "partial_json" ? { input: JSON.parse(text) } : { [key]: text }),
    }));
    return [JSON.stringify({ ...head, content: filled, ...stop })];
  }
  return [
    { type: "message_start", message: { ...head, content: [] } },
    ...blocks.flatMap(({ block, key, text }, index) => [
      { type: "content_block_start", index, content_block: block },
      ...cut(text).map((part) => ({
        type: "content_block_delta",
        index,
        delta: { type: key === "partial_json" ? "input_json_delta" : `${key}_delta`, [key]: part },
      })),
      { type: "content_block_stop", index },
    ]),
    ...(reply.finish === null
      ? []
      : [{ type: "message_delta", delta: stop, usage: head.usage }, { type: "message_stop" }]),
  ].map(event);
}

function ollama(reply: Reply, cut?: Cut): string[] {
  const { reasoning = "", content = "", calls = [] } = reply;
  const tool_calls = calls.map(({ name, arguments: json }) => ({ function: { name, arguments: JSON.parse(json) } }));
  const end = { done: true, done_reason: reply.finish === "length" ? "length" : "stop" };
  let second = 0;
  const line = (message: object, more: object = {}) =>
    `${JSON.stringify({ model: "m", created_at: new Date(second++ * 1001).toISOString(), message: { role: "assistant", content: "", ...message }, done: false, ...more })}\n`;
  if (!cut) return [line({ thinking: reasoning, content, tool_calls }, end)];
  return [
    line({}),
    ...cut(reasoning).map((thinking) => line({ thinking })),
    ...cut(content).map((text) => line({ content: text })),
    ...tool_calls.map((call) => line({ tool_calls: [call] })),
    ...(reply.finish === null ? [] : [line({}, end)]),
  ];
}

function gemini(reply: Reply, cut?: Cut): string[] {
  const { reasoning = "", content = "", calls = [] } = reply;
  const parts = [
    ...(cut ?? whole)(reasoning).map((text) => ({ text, thought: true })),
    ...(cut ?? whole)(content).map((text) => ({ text })),
    ...calls.map(({ name, arguments: json }) => ({ functionCall: { name, args: JSON.parse(json) } })),
  ];
  const end = { finishReason: reply.finish === "length" ? "MAX_TOKENS" : "STOP" };
  let tokens = 0;
  const piece = (some: object[], more: object = {}) => ({
    candidates: [{ content: { role: "model", parts: some }, index: 0, ...more }],
    usageMetadata: { candidatesTokenCount: ++tokens },
    modelVersion: "m",
    responseId: "g1",
  });
  if (!cut) return [JSON.stringify(piece(parts, end))];
  return [...parts.map((part) => piece([part])), ...(reply.finish === null ? [] : [piece([{ text: "" }], end)])].map(
    data,
  );
}

export interface Wire {
  api: Api;
  type: string;
  frames: string[];
}

/** Streamed if `cut` is given. */
export function wireOf(api: Api, reply: Reply, cut?: Cut): Wire {
  const streamType = api === "ollama" ? "application/x-ndjson" : "text/event-stream";
  return {
    api,
    type: cut ? streamType : "application/json",
    frames: { chat, responses, messages, ollama, gemini }[api](reply, cut),
  };
}

export const streamed = (reply: Reply, cut: Cut = every(5)) => wireOf("chat", reply, cut);
export const sse = (...frames: string[]): Wire => ({ api: "chat", type: "text/event-stream", frames });
export const bodyOf = ({ frames }: Wire) => frames.join("");
