import type { DocumentReader, Ending, ReplyEvents } from "../../wire/events.js";
import { indexOf, isObject, type Json, listOf, objectOf, stringOf } from "../../wire/json.js";
import {
  emitArguments,
  emitText,
  emitUsage,
  errorMessage,
  identifier,
  isError,
  MAX_ITEMS,
  tooManyItems,
} from "../fields.js";
import { PartialArguments } from "./partial-arguments.js";

/** The model wrote a call that the server could not read, or was not to make, and the reply leaves it out. */
const LOST_CALL = /^(?:MALFORMED_FUNCTION_CALL|UNEXPECTED_TOOL_CALL)$/;
const FILTERED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE|ARMOR/;

/** Google's REST clients ask for numbers in place of names. Its two services number them alike only up to 5. */
const SHARED_REASONS = ["FINISH_REASON_UNSPECIFIED", "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER"];
const VERTEX_REASONS = [
  ...SHARED_REASONS,
  "BLOCKLIST",
  "PROHIBITED_CONTENT",
  "SPII",
  "MALFORMED_FUNCTION_CALL",
  "MODEL_ARMOR",
];
const GEMINI_REASONS = [
  ...SHARED_REASONS,
  ...["LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MALFORMED_FUNCTION_CALL", "IMAGE_SAFETY"],
  ...[
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_OTHER",
    "NO_IMAGE",
    "IMAGE_RECITATION",
  ],
];

/** Only Vertex AI's replies have a `createTime`. */
function reasonOf(finishReason: unknown, document: Json): string {
  if (typeof finishReason !== "number") return stringOf(finishReason);
  return ("createTime" in document ? VERTEX_REASONS : GEMINI_REASONS)[finishReason] ?? "OTHER";
}

function endingOf(reason: string): Ending {
  if (reason === "STOP" || LOST_CALL.test(reason)) return "stop";
  if (reason === "MAX_TOKENS" || reason === "TOO_MANY_TOOL_CALLS") return "length";
  return FILTERED.test(reason) ? "filtered" : "aborted";
}

export function readGemini(events: ReplyEvents): DocumentReader {
  const identify = identifier(events);
  /** By candidate: the call whose arguments are still arriving. */
  const open = new Map<number, { index: number; partial: PartialArguments }>();
  let calls = 0;

  function closeCall(choice: number): void {
    const call = open.get(choice);
    open.delete(choice);
    if (call) emitArguments(events, choice, call.index, call.partial.value);
  }

  function readCall(choice: number, { name, args, partialArgs, willContinue }: Json): void {
    if (name !== undefined || !open.has(choice)) {
      closeCall(choice);
      const index = calls++;
      if (index === MAX_ITEMS) throw tooManyItems();
      events.callName(choice, index, stringOf(name));
      if (!emitArguments(events, choice, index, args)) open.set(choice, { index, partial: new PartialArguments() });
    }
    for (const piece of listOf(partialArgs)) open.get(choice)?.partial.add(objectOf(piece));
    if (willContinue !== true) closeCall(choice);
  }

  function readPart(choice: number, part: Json): void {
    if (isObject(part.functionCall)) readCall(choice, part.functionCall);
    else if (part.text !== undefined) emitText(events, choice, part.thought ? "reasoning" : "content", part.text);
    else if (part.executableCode || part.codeExecutionResult || part.toolCall) {
      events.output(choice, "tool_call");
      events.sign(choice, "server_tool");
    } else if ((part.inlineData || part.fileData) && !part.thought) events.output(choice, "content");
  }

  function readFinish(choice: number, reason: string, usage: Json): void {
    closeCall(choice);
    emitUsage(events, indexOf(usage.candidatesTokenCount, 0) + indexOf(usage.thoughtsTokenCount, 0));
    if (LOST_CALL.test(reason)) events.callName(choice, calls++, "");
    events.finish(choice, {
      ending: endingOf(reason),
      reason,
      ...(reason === "MALFORMED_RESPONSE" && { error: reason }),
    });
  }

  return (document) => {
    if (isError(document.error)) {
      events.fail(errorMessage(document));
      return "whole";
    }
    const { candidates, promptFeedback, usageMetadata } = document;
    if (!Array.isArray(candidates) && !promptFeedback && !usageMetadata) return undefined;
    identify({ id: document.responseId, model: document.modelVersion });
    const { blockReason } = objectOf(promptFeedback);
    const blocked = typeof blockReason === "number" && blockReason > 0 ? "BLOCKED" : stringOf(blockReason);
    if (blocked !== "") events.finish(0, { ending: "filtered", reason: blocked });
    let finished = blocked !== "";
    for (const [position, candidate] of listOf(candidates).map(objectOf).entries()) {
      const choice = indexOf(candidate.index, position);
      for (const part of listOf(objectOf(candidate.content).parts)) readPart(choice, objectOf(part));
      const reason = reasonOf(candidate.finishReason, document);
      if (reason === "" || reason === "FINISH_REASON_UNSPECIFIED") continue;
      readFinish(choice, reason, objectOf(usageMetadata));
      finished = true;
    }
    // A stream's pieces look just like a whole reply, and it has no end mark.
    return finished ? "whole" : "piece";
  };
}
