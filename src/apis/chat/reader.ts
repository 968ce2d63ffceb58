import type { DocumentReader, Finish, ReplyEvents, TextField } from "../../wire/events.js";
import { indexOf, isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { finishFor } from "../endings.js";
import {
  emitArgumentText,
  emitText,
  emitUsage,
  errorMessage,
  identifier,
  isError,
  MAX_ITEMS,
  stringify,
  tooManyItems,
} from "../fields.js";

/** The spellings of reasoning. A server that uses two sends the same text in both. */
export const REASONING_KEYS = ["reasoning_content", "reasoning", "reasoning_text", "thinking"];

export function readChat(events: ReplyEvents): DocumentReader {
  const identify = identifier(events);
  const unnumbered = new UnnumberedCalls();
  let streaming = false;
  let finished = false;
  let latest = { choice: -1, call: -1, id: "" };

  /** Some servers send the id with every piece of the arguments, and those frames must stay one event each. */
  function readId(choice: number, call: number, id: string, opens: boolean): void {
    const isLatest = latest.choice === choice && latest.call === call;
    if (!opens && (id === "" || (isLatest && latest.id !== ""))) return;
    latest = { choice, call, id: id || (isLatest ? latest.id : "") };
    events.callId(choice, call, id, opens);
  }

  function readCalls(choice: number, message: Json, whole: boolean): void {
    const calls = listOf(message.tool_calls);
    for (let position = 0; position < calls.length; position++) {
      const call = objectOf(calls[position]);
      const { name, arguments: args } = objectOf(call.function);
      if (isObject(call.custom) && !name) {
        events.output(choice, "tool_call"); // a custom tool's input is free text
        continue;
      }
      if (!whole && !name && !args && !call.id) continue;
      let index = whole ? position : indexOf(call.index, -1);
      if (index < 0) index = unnumbered.indexFor(choice, stringOf(call.id), stringOf(name));
      if (name || !args) events.callName(choice, index, stringOf(name));
      readId(choice, index, typeof call.id === "number" ? `${call.id}` : stringOf(call.id), Boolean(name));
      emitArgumentText(events, choice, index, args);
    }
    if (calls.length > 0) return;
    const legacy = objectOf(message.function_call);
    if (legacy.name) events.callName(choice, 0, stringOf(legacy.name));
    emitArgumentText(events, choice, 0, legacy.arguments);
  }

  return (document, carrier) => {
    const failed = isError(document.error) || isError(objectOf(document.x_groq).error) || document.object === "error";
    if (failed) events.fail(errorMessage(document) || errorMessage(document.x_groq));
    if (!Array.isArray(document.choices)) return failed ? "whole" : undefined;
    identify(document);
    // Before the finish, at which repair asks for the verdict.
    if (document.usage && (finished || !document.choices.some(isUnfinished))) {
      const { completion_tokens, completion_tokens_details, reasoning_tokens } = objectOf(document.usage);
      // SGLang puts the count beside the others.
      emitUsage(events, completion_tokens, objectOf(completion_tokens_details).reasoning_tokens ?? reasoning_tokens);
    }
    let shape: "piece" | "whole" = document.object === "chat.completion" ? "whole" : "piece";
    if (document.choices.length === 0 && carrier === "body" && isCompletion(document)) {
      events.finish(0, { ending: wasPromptFiltered(document) ? "filtered" : "stop", reason: "" });
      shape = "whole";
    }
    for (let position = 0; position < document.choices.length; position++) {
      const choice = objectOf(document.choices[position]);
      const whole = holdsWhole(document, choice, streaming);
      if (!whole && !isObject(choice.delta) && typeof choice.text === "string") return undefined; // legacy completions
      const message = objectOf(whole ? choice.message : choice.delta);
      const index = indexOf(choice.index, position);
      readTexts(events, index, message, whole);
      if (message.tool_calls || message.function_call) readCalls(index, message, whole);
      readOtherOutput(events, index, message);
      const finish = finishOf(choice);
      finished ||= finish !== undefined;
      if (finish) events.finish(index, finish);
      shape = whole ? "whole" : "piece";
      streaming ||= !whole;
    }
    if (shape === "whole") events.close();
    return shape;
  };
}

/** Whether to read `message`, not `delta`. Perplexity sends both, and in a stream `message` repeats everything so far. */
export const holdsWhole = (document: Json, choice: Json, streaming: boolean) =>
  isObject(choice.message) &&
  !(isObject(choice.delta) && (stringOf(document.object).endsWith(".chunk") || streaming || goesOn(choice)));

/** A chunk with no choices is usual: it brings the usage, or Azure's notes on the prompt. */
const isCompletion = ({ object, usage }: Json) =>
  object === "chat.completion" || (object === undefined && isObject(usage));

const wasPromptFiltered = ({ prompt_filter_results }: Json) =>
  listOf(prompt_filter_results)
    .flatMap((result) => Object.values(objectOf(objectOf(result).content_filter_results)))
    .some((category) => objectOf(category).filtered === true);

const isUnfinished = (choice: unknown) => !objectOf(choice).finish_reason;

const goesOn = (choice: Json) => choice.finish_reason === null && Boolean(objectOf(choice.delta).content);

function readTexts(events: ReplyEvents, choice: number, message: Json, whole: boolean): void {
  const flat = message.reasoning_content || message.reasoning || message.reasoning_text || message.thinking;
  if (typeof flat === "string" && flat !== "") events.text(choice, "reasoning", flat);
  else {
    const details = listOf(message.reasoning_details);
    for (const detail of details.length > 0 ? details : listOf(message.thinking_blocks)) {
      const { text, summary, thinking } = objectOf(detail);
      emitText(events, choice, "reasoning", stringOf(text || summary || thinking));
    }
  }
  if (Array.isArray(message.content)) readParts(events, choice, "content", message.content);
  // Cloudflare parses an answer that is JSON.
  else if (whole && isObject(message.content)) events.text(choice, "content", stringify(message.content));
  else emitText(events, choice, "content", message.content);
}

/** Mistral and Databricks send `content` as a list of typed parts. */
function readParts(events: ReplyEvents, choice: number, field: TextField, parts: readonly unknown[]): void {
  for (const part of parts) {
    const { type, text, thinking, summary } = objectOf(part);
    if (typeof part === "string") emitText(events, choice, field, part);
    else if (field === "content" && (type === "thinking" || type === "reasoning")) {
      const inner = thinking ?? summary ?? text;
      readParts(events, choice, "reasoning", Array.isArray(inner) ? inner : [stringOf(inner)]);
    } else if (text !== undefined) emitText(events, choice, field, text);
    else if (field === "content" && type !== "redacted_thinking") events.output(choice, "content");
  }
}

function readOtherOutput(events: ReplyEvents, choice: number, message: Json): void {
  const audio = objectOf(message.audio);
  if (message.refusal || audio.data || audio.transcript || audio.id || listOf(message.images).length > 0) {
    events.output(choice, "content");
  }
  if (listOf(message.executed_tools).length > 0) {
    events.output(choice, "tool_call");
    events.sign(choice, "server_tool");
  }
}

function finishOf(choice: Json): Finish | undefined {
  if (isError(choice.error)) return { ending: "aborted", reason: "error", error: errorMessage(choice) };
  const reason = stringOf(choice.finish_reason);
  if (reason === "") return undefined;
  const finish = finishFor(reason);
  // vLLM and SGLang name what matched: a stop string, or else a token id or null.
  const matched = choice.matched_stop === undefined ? choice.stop_reason : choice.matched_stop;
  if (finish.ending !== "stop" || matched === undefined) return finish;
  return {
    ...finish,
    stopString: stringOf(matched) || null,
    ...(typeof matched === "number" && { stopToken: matched }),
  };
}

/** Numbers the calls of a server that leaves `index` out: by id, or else a new name opens a new call. */
class UnnumberedCalls {
  private byChoice: Map<number, { ids: string[]; last: number }> | undefined;
  private count = 0;

  indexFor(choice: number, fullId: string, name: string): number {
    this.byChoice ??= new Map();
    const calls = this.byChoice.get(choice) ?? { ids: [], last: -1 };
    const id = fullId.length > 128 ? `${fullId.length}` : fullId;
    if (id !== "") calls.last = calls.ids.indexOf(id);
    else if (name !== "") calls.last = -1;
    if (calls.last < 0) {
      if (++this.count > MAX_ITEMS) throw tooManyItems();
      calls.last = calls.ids.push(id) - 1;
      this.byChoice.set(choice, calls);
    }
    return calls.last;
  }
}
