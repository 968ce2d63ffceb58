// Tool calls that a client cannot use, or will not look for.
import type { RequestFacts } from "../../apis/request.js";
import type { CallEvidence, Evidence, Rule } from "../evidence.js";

/** No API allows these in a name, so they give markup away even when the offered tools are unknown. */
const NOT_IN_A_NAME = /[<>[\]{}|｜"\n]/;

function hasBadName({ name }: CallEvidence, request: RequestFacts): boolean {
  if (request.tool(name) !== undefined) return false;
  return name.trim() === "" || request.listsEveryTool || NOT_IN_A_NAME.test(name);
}

function hasBadArguments(call: CallEvidence, request: RequestFacts): boolean {
  return call.arguments === "empty"
    ? request.tool(call.name)?.requiresArguments === true
    : call.arguments === "invalid";
}

export const malformedToolCall: Rule = ({ calls, request }) => {
  for (const call of calls) {
    if (call.stray && !request.promptHolds(call.stray.seen)) return { field: "tool_call", marker: call.stray.marker };
    if (hasBadName(call, request) || hasBadArguments(call, request)) return { field: "tool_call" };
  }
  return undefined;
};

/** A count may include an end token. One that is further past the limit shows that the limit did not apply to it. */
const OVERSHOOT = 2;

/** Parsers close a call that the token limit cut, so it arrives as valid JSON that lacks an argument, or half of one. */
export function hidesCutCall({ ending, calls, failed, tokens, request }: Evidence): boolean {
  const past = tokens.output - (request.maxTokens ?? Infinity);
  return (
    calls.length > 0 && !failed && (ending === "stop" || ending === "tool_calls") && past >= 0 && past <= OVERSHOOT
  );
}

function misnamesEnding({ outcome, ending, calls, hasOtherOutput, ranServerTool, request }: Evidence): boolean {
  if (!request.api.announcesCalls || outcome !== "completed") return false;
  if (calls.length > 0) return ending === "stop" && request.known && !request.forcesCall && !ranServerTool;
  return ending === "tool_calls" && !hasOtherOutput && !(request.api.id === "messages" && request.forcesCall);
}

export const finishReasonMismatch: Rule = (evidence) =>
  hidesCutCall(evidence) || misnamesEnding(evidence) ? { field: "tool_call" } : undefined;

export const toolChoiceIgnored: Rule = ({ calls, hasOtherOutput, metOwnLimit, request }) => {
  const { mode, only } = request.toolChoice;
  if (calls.length === 0) {
    return mode === "required" && request.offersTools && !hasOtherOutput && !metOwnLimit ? {} : undefined;
  }
  // A built-in tool is chosen by its type and has no name, and a call with no name is malformed.
  const isOther = ({ name }: CallEvidence) => name !== "" && only?.every((one) => one !== "" && one !== name);
  const areTooMany = calls.length > 1 && !request.allowsParallelCalls;
  return mode === "none" || areTooMany || calls.some(isOther) ? { field: "tool_call" } : undefined;
};
