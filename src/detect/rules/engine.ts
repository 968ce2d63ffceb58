// Faults of the engine itself, whatever the model wrote.
import type { Evidence, Rule } from "../evidence.js";

export const engineError: Rule = ({ failed }) => (failed ? {} : undefined);

export const streamCut: Rule = ({ wasCut }) => (wasCut ? {} : undefined);

/** A client answers each call under its id. A stream that died may have had one still to send. */
function hasBadId({ calls, outcome }: Evidence): boolean {
  const ids = calls.flatMap(({ id }) => id ?? []);
  return ids.includes("") ? outcome !== "interrupted" : new Set(ids).size < ids.length;
}

/** Arguments came on an index that no delta with a name or an id had opened. */
const neverBegan = ({ calls, outcome, request }: Evidence) =>
  request.api.id === "chat" &&
  outcome !== "interrupted" &&
  calls.some((call) => call.name === "" && call.id === undefined && call.arguments !== "empty");

export const protocolViolation: Rule = (evidence) => {
  const isInCall = evidence.calls.some((call) => call.breaksProtocol) || hasBadId(evidence) || neverBegan(evidence);
  return evidence.violation ?? (isInCall ? { field: "tool_call" } : undefined);
};
