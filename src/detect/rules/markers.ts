// Special tokens and tool markup that reached the text.
import type { TextField } from "../../wire/events.js";
import type { Evidence, Rule } from "../evidence.js";
import type { Role } from "../text/vocabulary.js";

export function leakIn(evidence: Evidence, field: TextField, role: Role): ReturnType<Rule> {
  const leak = evidence[field].leaks.find((one) => one.role === role);
  return leak && { field, marker: leak.marker, offset: leak.offset };
}

const leakAnywhere =
  (role: Role): Rule =>
  (evidence) =>
    leakIn(evidence, "reasoning", role) ?? leakIn(evidence, "content", role);

export const eosLeak = leakAnywhere("eos");

export const thinkMarkerLeak = leakAnywhere("think");

export const controlTokenLeak = leakAnywhere("control");

/**
 * A model may draft or recall a call, think on, and then act. But if the thought ends in a call and only an answer
 * follows, that call was lost, whatever drafts came before it.
 */
function wasDraft({ reasoning, content, calls, hasOtherOutput }: Evidence): boolean {
  if (calls.length > 0) return reasoning.proseAfterCall !== "none";
  return reasoning.proseAfterCall === "last" && (!content.blank || hasOtherOutput);
}

export const toolMarkupInReasoning: Rule = (evidence) =>
  wasDraft(evidence) ? undefined : leakIn(evidence, "reasoning", "tool");

/** JSON in the shape of a call is an answer if it fits the answer's schema, or was asked for in place of a call. */
function wasAskedAsJson({ request, answerFault }: Evidence): boolean {
  const fitsSchema = Object.keys(request.answerSchema ?? {}).length > 0 && answerFault === undefined;
  return fitsSchema ? !request.forcesCall : request.toolChoice.mode === "none" && request.promptHolds('"arguments"');
}

function bareCall(evidence: Evidence): ReturnType<Rule> {
  const { bareCallTo, request } = evidence;
  const names = bareCallTo === undefined ? [] : [bareCallTo, bareCallTo.replace(/^functions\./, "")];
  const isCall = names.some((name) => request.tool(name)) && !wasAskedAsJson(evidence);
  return isCall ? { field: "content", offset: 0 } : undefined;
}

function callTail(evidence: Evidence): ReturnType<Rule> {
  const { content, request } = evidence;
  if (content.callTailAt === undefined || !request.offersTools) return undefined;
  const isAnswer = request.answerSchema !== undefined || request.startsAnswer || wasAskedAsJson(evidence);
  return isAnswer ? undefined : { field: "content", offset: content.callTailAt };
}

export const toolMarkupInContent: Rule = (evidence) =>
  leakIn(evidence, "content", "tool") ?? bareCall(evidence) ?? callTail(evidence);
