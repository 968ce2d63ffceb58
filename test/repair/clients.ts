// What each API's official client makes of a reply, with checks of the order of events that the clients let pass.
import Anthropic from "@anthropic-ai/sdk";
import { Ollama } from "ollama";
import OpenAI from "openai";
import { expect } from "vitest";
import { PATHS } from "../support/replies.js";
import { type Form, requestOf } from "./engine.js";

/** Nothing listens here: every test brings its own fetch, or its own URL. */
export const NOWHERE = "http://127.0.0.1:9";

const textOf = (parts, key = "text") => parts.map((part) => part[key] ?? "").join("");
const only = (list, type) => list.filter((one) => one.type === type);

export function auditResponses(events): void {
  const { output } = events.at(-1).response;
  const open = new Map();
  const done = [];
  for (const { type, output_index, item, item_id, delta, text, part, arguments: json } of events.slice(1, -1)) {
    if (type === "response.output_item.added") {
      expect(output_index).toBe(open.size + done.filter(Boolean).length);
      open.set(output_index, { id: item.id, text: "" });
    }
    const state = open.get(output_index);
    expect(item_id ?? item.id).toBe(state.id);
    state.text += delta ?? "";
    if (type.endsWith(".done"))
      expect(text ?? json ?? part?.text ?? item.arguments ?? textOf(item.content)).toBe(state.text);
    if (type === "response.output_item.done" && open.delete(output_index)) done[output_index] = item;
  }
  expect([open.size, done]).toEqual([0, output]);
  expect(new Set(output.map(({ id }) => id)).size).toBe(output.length);
  expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
}

function auditMessages(events): void {
  let [count, open] = [0, undefined];
  for (const { type, index } of events.slice(1, -2)) {
    expect(index, type).toBe(type === "content_block_start" && open === undefined ? count++ : open);
    open = type === "content_block_stop" ? undefined : index;
  }
  expect([open, events[0].type, events.at(-2).type]).toEqual([undefined, "message_start", "message_delta"]);
}

function auditChat(chunks): void {
  const choices = chunks.flatMap((chunk) => chunk.choices);
  expect(new Set(chunks.map(({ id }) => id)).size).toBe(1);
  expect(choices.filter(({ delta }) => delta.role)).toHaveLength(1);
  expect(choices.findIndex(({ finish_reason }) => finish_reason)).toBe(choices.length - 1);
}

const CLIENTS = {
  async chat(baseURL, request, fetch) {
    const { completions } = new OpenAI({ baseURL: `${baseURL}/v1`, apiKey: "k", maxRetries: 0, fetch }).chat;
    const chunks = [];
    const reply = await (request.stream
      ? completions
          .stream(request)
          .on("chunk", (chunk) => chunks.push(structuredClone(chunk)))
          .finalChatCompletion()
      : completions.create(request));
    const [{ message, finish_reason }] = reply.choices;
    const parts = request.stream ? chunks.flatMap(({ choices }) => choices.map(({ delta }) => delta)) : [message];
    const calls = (message.tool_calls ?? []).map((call) => [call.function.name, JSON.parse(call.function.arguments)]);
    const audit = () => auditChat(chunks);
    return {
      reasoning: textOf(parts, "reasoning_content"),
      content: message.content ?? "",
      calls,
      finish: finish_reason,
      reply,
      audit,
    };
  },

  async responses(baseURL, request, fetch) {
    const { responses } = new OpenAI({ baseURL: `${baseURL}/v1`, apiKey: "k", maxRetries: 0, fetch });
    const events = [];
    const reply = await (request.stream
      ? responses
          .stream(request)
          .on("event", (event) => events.push(structuredClone(event)))
          .finalResponse()
      : responses.create(request));
    if (reply.error) throw new Error(reply.error.message);
    if (reply.status === "in_progress") throw new Error("the stream ended early");
    const text = (type) => textOf(only(reply.output, type).flatMap(({ content }) => content ?? []));
    const calls = only(reply.output, "function_call").map((call) => [call.name, JSON.parse(call.arguments)]);
    const finish = reply.status === "incomplete" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    return {
      reasoning: text("reasoning"),
      content: text("message"),
      calls,
      finish,
      reply,
      audit: () => auditResponses(events),
    };
  },

  async messages(baseURL, request, fetch) {
    const { messages } = new Anthropic({ baseURL, apiKey: "k", maxRetries: 0, fetch });
    const events = [];
    const reply = await (request.stream
      ? messages
          .stream(request)
          .on("streamEvent", (event) => events.push(structuredClone(event)))
          .finalMessage()
      : messages.create(request));
    return {
      reasoning: textOf(reply.content, "thinking"),
      content: textOf(reply.content),
      calls: only(reply.content, "tool_use").map(({ name, input }) => [name, input]),
      finish: { end_turn: "stop", tool_use: "tool_calls", max_tokens: "length" }[reply.stop_reason],
      reply,
      audit: () => auditMessages(events),
    };
  },

  async ollama(host, request, fetch) {
    const lines = [];
    const reply = await new Ollama({ host, fetch }).chat(structuredClone(request));
    for await (const line of request.stream ? reply : [reply]) lines.push(line);
    const parts = lines.map(({ message }) => message);
    const calls = parts
      .flatMap(({ tool_calls = [] }) => tool_calls)
      .map((call) => [call.function.name, call.function.arguments]);
    const finish = calls.length > 0 ? "tool_calls" : lines.at(-1).done_reason;
    return {
      reasoning: textOf(parts, "thinking"),
      content: textOf(parts, "content"),
      calls,
      finish,
      reply: lines.at(-1),
      audit() {},
    };
  },
};

/** Rejects only as the client does. `audit` then throws if a stream's events were out of order. */
export const ask = (form: Form, fetch, request = requestOf(form), url = NOWHERE) =>
  CLIENTS[form.api](url, request, fetch);

export async function receive(...args: Parameters<typeof ask>) {
  const received = await ask(...args);
  if (args[0].stream) received.audit();
  return received;
}

/** The reply with no client before it. */
export const fetchFrom = (form: Form, fetch, request: object = requestOf(form), init = {}): Promise<Response> =>
  fetch(NOWHERE + PATHS[form.api], { method: "POST", body: JSON.stringify(request), ...init });
