import type { DocumentReader, ReplyEvents } from "../../wire/events.js";
import { indexOf, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { finishFor } from "../endings.js";
import {
  emitArguments,
  emitArgumentText,
  emitText,
  emitUsage,
  errorMessage,
  identifier,
  isError,
  MAX_ITEMS,
  tooManyItems,
} from "../fields.js";
import { fieldOfEvent, MessageProtocol } from "./protocol.js";

export const isMessage = (document: Json) =>
  (Array.isArray(document.content) || document.content === null) &&
  (document.type === "message" || "stop_reason" in document);

export function readMessages(events: ReplyEvents): DocumentReader {
  const identify = identifier(events);
  /** Dropped at the first violation. */
  let protocol: MessageProtocol | undefined = new MessageProtocol();
  /** `tool_use` blocks, with the input they began with until that is replaced or read. A server's own tools stream JSON too, unjudged. */
  const calls = new Map<number, unknown>();

  function readBlock(block: Json, index: number, whole: boolean): void {
    if (block.type === "text") emitText(events, 0, "content", block.text);
    else if (block.type === "thinking") emitText(events, 0, "reasoning", block.thinking);
    else if (block.type === "tool_use") {
      if (calls.has(index)) events.violation(0, "tool_call");
      if ((objectOf(block.caller).type ?? "direct") !== "direct") events.sign(0, "server_tool");
      events.callName(0, index, stringOf(block.name));
      events.callId(0, index, stringOf(block.id), true);
      if (whole) emitArguments(events, 0, index, block.input);
      else if (calls.set(index, block.input).size > MAX_ITEMS) throw tooManyItems();
    } else if (block.type !== "redacted_thinking" && block.type !== undefined) {
      events.output(0, "tool_call");
      if (/_tool_(?:use|result)$/.test(stringOf(block.type))) events.sign(0, "server_tool");
    }
  }

  function readDelta(delta: Json, index: number): void {
    if (delta.type === "text_delta") emitText(events, 0, "content", delta.text);
    else if (delta.type === "thinking_delta") emitText(events, 0, "reasoning", delta.thinking);
    else if (delta.type === "input_json_delta" && calls.has(index)) {
      if (emitArgumentText(events, 0, index, delta.partial_json)) calls.set(index, undefined);
    }
  }

  function readStop({ stop_reason, stop_sequence }: Json, usage: unknown): void {
    const reason = stringOf(stop_reason);
    if (reason === "") return;
    if (reason === "pause_turn") events.output(0, "tool_call");
    emitUsage(events, objectOf(usage).output_tokens);
    const finish = finishFor(reason);
    // Anthropic says null when none matched. vLLM, SGLang and Ollama leave the key out, whether one did or not.
    const saysNone = stop_sequence === null && finish.ending !== "stop_string";
    events.finish(0, { stopString: saysNone ? null : stringOf(stop_sequence) || undefined, ...finish });
  }

  function readMessage(message: Json, whole: boolean): void {
    identify(message);
    // Negative, so that a block in `message_start` cannot meet a streamed one with its number.
    for (const [index, block] of listOf(message.content).entries()) readBlock(objectOf(block), -1 - index, true);
    // Some servers fill in a stop reason before they have begun.
    if (whole || listOf(message.content).length > 0) readStop(message, message.usage);
  }

  return (document, carrier) => {
    if (protocol?.isBrokenBy(document, carrier === "unnamed_event")) {
      protocol = undefined;
      events.violation(0, fieldOfEvent(document));
    }
    const index = indexOf(document.index, 0);
    switch (document.type) {
      case "content_block_delta":
        readDelta(objectOf(document.delta), index);
        return "piece";
      case "content_block_start":
        readBlock(objectOf(document.content_block), index, false);
        return "piece";
      case "content_block_stop":
        emitArguments(events, 0, index, calls.get(index));
        if (calls.has(index)) calls.set(index, undefined);
        return "piece";
      case "message_start":
        readMessage(objectOf(document.message), false);
        return "piece";
      case "message_delta":
        readStop(objectOf(document.delta), document.usage);
        return "piece";
      case "message_stop":
        events.close();
        return "piece";
      case "ping":
        return "piece";
    }
    if (document.type === "error" || isError(document.error)) events.fail(errorMessage(document));
    else if (isMessage(document)) {
      readMessage(document, true);
      events.close();
    } else return undefined;
    return "whole";
  };
}
