// A Responses stream repeats each text in `.done` and `completed` events, and item ids may
// change on the way, so items are known by `output_index` and read from the first form that has them.
import type { DocumentReader, Finish, ReplyEvents, TextField } from "../../wire/events.js";
import { indexOf, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import { finishFor } from "../endings.js";
import {
  emitArgumentText,
  emitText,
  emitUsage,
  errorMessage,
  identifier,
  isError,
  MAX_ITEMS,
  tooManyItems,
} from "../fields.js";
import { fieldOfEvent, ResponseProtocol, recapOf } from "./protocol.js";

const TEXT_DELTAS = new Map<unknown, TextField>([
  ["response.output_text.delta", "content"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.reasoning_summary_text.delta", "reasoning"],
  ["response.reasoning.delta", "reasoning"],
]);

/** Items that a server adds around the model's output. */
const BOOKKEEPING = new Set<unknown>(["mcp_list_tools", "compaction", undefined]);

/** Calls that the client is to run. Any other item that is no message, thought or function call, the server ran. */
const FOR_CLIENT = /^(?:(?:custom_tool|computer|local_shell|shell|apply_patch)_call|mcp_approval_request)$/;

const NAMED = 1;
const FILLED = 2;
const HAS_ID = 4;

export function readResponses(events: ReplyEvents): DocumentReader {
  const identify = identifier(events);
  /** Dropped at the first violation. */
  let protocol: ResponseProtocol | undefined = new ResponseProtocol();
  const progress: number[] = [];
  // The last event's list may be numbered unlike the stream, so it only supplies sorts that never came.
  const sortsSeen = new Set<unknown>();
  const unnumbered = { latest: 0, byId: new Map<string, number>() };

  function mark(index: number, flag: number): void {
    if (index >= MAX_ITEMS) throw tooManyItems();
    progress[index] = (progress[index] ?? 0) | flag;
  }
  const has = (index: number, flag: number) => ((progress[index] ?? 0) & flag) !== 0;

  /** llama.cpp sends no `output_index`. There a delta belongs to the latest item, and items end in any order. */
  function placeOf({ type, item }: Json): number {
    const { call_id, id } = objectOf(item);
    const key = stringOf(call_id || id);
    if (type === "response.output_item.added") {
      unnumbered.latest = progress.length;
      mark(unnumbered.latest, 0);
      if (key !== "" && key.length <= 128) unnumbered.byId.set(key, unnumbered.latest);
    }
    return unnumbered.byId.get(key) ?? unnumbered.latest;
  }

  function readParts(field: TextField, parts: unknown): boolean {
    let any = false;
    for (const part of typeof parts === "string" ? [{ text: parts }] : listOf(parts)) {
      const { type, text } = objectOf(part);
      if (text !== undefined) any = emitText(events, 0, field, text) || any;
      else if (field === "content" && type !== undefined) events.output(0, "content");
    }
    if (any) sortsSeen.add(field);
    return any;
  }

  function readItem(item: Json, index: number, complete: boolean): void {
    if (item.type === "function_call") {
      if (!has(index, NAMED)) events.callName(0, index, stringOf(item.name));
      if (!complete || !has(index, HAS_ID)) events.callId(0, index, stringOf(item.call_id), !complete);
      if (item.call_id) mark(index, HAS_ID);
      if (item.name) mark(index, NAMED);
      if (complete && !has(index, FILLED) && emitArgumentText(events, 0, index, item.arguments)) mark(index, FILLED);
      sortsSeen.add("function_call");
    } else if (item.type === "message" || item.type === "reasoning") {
      if (!complete || has(index, FILLED)) return;
      const field = item.type === "message" ? "content" : "reasoning";
      if (readParts(field, item.content) || readParts("reasoning", item.summary)) mark(index, FILLED);
    } else if (!BOOKKEEPING.has(item.type) && !has(index, NAMED)) {
      events.output(0, "tool_call");
      if (!FOR_CLIENT.test(stringOf(item.type)) && item.execution !== "client") events.sign(0, "server_tool");
      mark(index, NAMED);
    }
  }

  function readResponse(response: Json, status: string, isRecap = false): void {
    const seen = new Set(sortsSeen);
    let index = progress.length;
    for (const item of listOf(response.output).map(objectOf)) {
      if (!seen.has(item.type === "message" ? "content" : item.type)) readItem(item, index++, true);
    }
    if (isRecap) events.recap(recapOf(listOf(response.output)));
    const usage = objectOf(response.usage);
    emitUsage(events, usage.output_tokens, objectOf(usage.output_tokens_details).reasoning_tokens);
    if (status === "failed" || isError(response.error)) events.fail(errorMessage(response));
    else if (status === "queued" || status === "in_progress") return;
    else if (status !== "") events.finish(0, finishOf(response, status));
    events.close();
  }

  return (document) => {
    if (protocol?.isBrokenBy(document)) {
      protocol = undefined;
      events.violation(0, fieldOfEvent(document));
    }
    const { type } = document;
    const given = indexOf(document.output_index, -1);
    const index = given >= 0 ? given : placeOf(document);
    const field = TEXT_DELTAS.get(type);
    if (field !== undefined) {
      if (!emitText(events, 0, field, document.delta)) return "piece";
      mark(index, FILLED);
      sortsSeen.add(field);
    } else if (type === "response.function_call_arguments.delta") {
      if (emitArgumentText(events, 0, index, document.delta)) mark(index, FILLED);
    } else if (type === "response.function_call_arguments.done") {
      if (!has(index, FILLED) && emitArgumentText(events, 0, index, document.arguments)) mark(index, FILLED);
    } else if (type === "response.output_item.added" || type === "response.output_item.done") {
      readItem(objectOf(document.item), index, type === "response.output_item.done");
    } else if (type === "response.refusal.delta" || type === "response.audio.delta") events.output(0, "content");
    else if (type === "error" || type === "response.error") events.fail(errorMessage(document));
    else if (stringOf(type).startsWith("response.")) {
      const response = objectOf(document.response);
      identify(response);
      const last = /^response\.(completed|incomplete|failed|cancelled|done)$/.exec(stringOf(type))?.[1];
      const named = last === "completed" || last === "done" ? stringOf(response.status) : last;
      const status = named && named !== "in_progress" ? named : "completed";
      if (last) readResponse(response, status, last === "completed" || last === "incomplete");
    } else if (Array.isArray(document.output) || document.object === "response" || isError(document.error)) {
      identify(document);
      readResponse(document, stringOf(document.status));
      return "whole";
    } else return undefined;
    return "piece";
  };
}

function finishOf(response: Json, status: string): Finish {
  if (status === "cancelled") return { ending: "aborted", reason: status };
  const reason = stringOf(objectOf(response.incomplete_details).reason);
  if (status !== "incomplete" && reason === "") return { ending: "stop", reason: status };
  const finish = finishFor(reason || status);
  return finish.ending === "filtered" || finish.ending === "aborted" ? finish : { ...finish, ending: "length" };
}
