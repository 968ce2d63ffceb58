// JSON that does not fit the schema that the request gave for it.
import type { Rule } from "../evidence.js";

export const invalidToolArguments: Rule = ({ calls }) =>
  calls.some((call) => call.breaksSchema) ? { field: "tool_call" } : undefined;

export const invalidStructuredOutput: Rule = (evidence) => {
  const { answerFault, content, hasOtherOutput, ranServerTool, metOwnLimit, request } = evidence;
  // Only in chat is content the answer alone when the server has run tools: elsewhere it holds the talk between them.
  const mayHoldOther = hasOtherOutput && !(ranServerTool && request.api.id === "chat");
  if (answerFault === undefined || mayHoldOther || (answerFault === "unfinished" && metOwnLimit)) return undefined;
  const isLostCall = content.leaks.some(({ role }) => role === "tool");
  // The client that asked for these has its own way from the content to the JSON.
  const holdsMore = request.keepsThinkTags || request.keepsEos;
  if (isLostCall || request.startsAnswer || (answerFault === "not_json" && holdsMore)) return undefined;
  return { field: "content" };
};
