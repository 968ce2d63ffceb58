// Faults of the engine itself, whatever the model wrote.
import type { Evidence } from "../evidence.js";
import type { Rule } from "./rule.js";

export const engineError: Rule = ({ failed }) => (failed ? {} : undefined);

export const streamCut: Rule = ({ wasCut }) => (wasCut ? {} : undefined);

/** A client answers each call under its id. A stream that died may have had one still to send. */
function hasBadId({ calls, outcome }: Evidence): boolean {
  const ids = calls.flatMap(({ id }) => id ?? []);
  return ids.includes("") ? outcome !== "interrupted" : new Set(ids).size < ids.length;
}

export const protocolViolation: Rule = (evidence) => {
  const { calls, violationIn } = evidence;
  if (violationIn !== undefined) return { field: violationIn };
  return calls.some((call) => call.breaksProtocol) || hasBadId(evidence) ? { field: "tool_call" } : undefined;
};
