// Text in the wrong field, or in none.
import type { Evidence, Rule } from "../evidence.js";
import { leakIn } from "./markers.js";

const SHORTEST_ECHO = 40;

const lacksAnswer = ({ content, calls, hasOtherOutput }: Evidence) =>
  content.blank && calls.length === 0 && !hasOtherOutput;

/** End tokens and a model's channel headers are counted as output, and rightly never sent. */
const UNSENT_TOKENS = 12;
/** OpenAI rounds its count of reasoning tokens down to a multiple of this. */
const ROUNDING = 64;

/** Undefined where the usage does not tell how much of the output was reasoning. */
function reasoningShare({ tokens, request, reasoning }: Evidence): number | undefined {
  if (tokens.reasoning > 0) return tokens.reasoning % ROUNDING === 0 ? undefined : tokens.reasoning;
  return request.api.id === "chat" && request.thinking === "off" && reasoning.blank ? 0 : undefined;
}

/** A token is at least one byte, so tokens beyond the content's bytes are output that the engine deleted. */
export const droppedOutput: Rule = (evidence) => {
  const { request, calls, hasOtherOutput, metOwnLimit, tokens, content, contentBytes } = evidence;
  if (!request.offersTools || calls.length > 0 || hasOtherOutput || metOwnLimit) return undefined;
  const share = reasoningShare(evidence);
  if (share === undefined) return undefined;
  // Gateways estimate the count of reasoning tokens, and may fall short.
  const slack = UNSENT_TOKENS + (content.blank ? 0 : share / 4);
  return tokens.output - share - contentBytes > slack ? {} : undefined;
};

export const misroute: Rule = (evidence) =>
  !evidence.reasoning.blank && lacksAnswer(evidence) && !droppedOutput(evidence) ? { field: "reasoning" } : undefined;

/** A model that is handed the start of its answer may find that nothing is left to add. */
export const emptyResponse: Rule = (evidence) =>
  evidence.reasoning.blank && lacksAnswer(evidence) && !evidence.request.startsAnswer ? {} : undefined;

export const unexpectedReasoning: Rule = ({ request, reasoning }) =>
  request.thinking === "off" && !reasoning.blank ? { field: "reasoning" } : undefined;

export const missingReasoning: Rule = (evidence) =>
  evidence.request.thinking === "on" && evidence.reasoning.blank ? leakIn(evidence, "content", "think") : undefined;

export const duplicatedReasoning: Rule = ({ reasoning, contentEchoesReasoning, signs }) =>
  contentEchoesReasoning && !signs.includes("repeats_reasoning") && reasoning.length >= SHORTEST_ECHO
    ? { field: "content" }
    : undefined;
