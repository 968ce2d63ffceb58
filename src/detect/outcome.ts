import type { RequestFacts } from "../apis/request.js";
import type { Finish } from "../wire/events.js";
import type { Vocabulary } from "./text/vocabulary.js";

export type Outcome = "completed" | "truncated" | "filtered" | "interrupted" | "unreadable";

export interface End {
  finish: Finish | undefined;
  /** The reply carried an error. */
  failed: boolean;
  /** The API's end mark arrived. */
  closed: boolean;
  /** By its usage, whatever its finish reason says. */
  atTokenLimit: boolean;
  hasOutput: boolean;
  /** Content, a whole call, or other output that is meant for the client. */
  hasAnswer: boolean;
  /** The last thing written was the answer, not reasoning or a call. */
  inContent: boolean;
  /** An end-of-sequence token ends the text, so nothing else cut it. */
  endsInEos: boolean;
}

export function outcomeOf(end: End, request: RequestFacts, vocabulary: Vocabulary): Outcome {
  const { finish } = end;
  if (end.failed || finish?.ending === "aborted") return "interrupted";
  if (finish === undefined && !(end.closed && end.hasOutput)) return "interrupted";
  if (finish?.ending === "filtered") return "filtered";
  if (finish?.ending === "length") return "truncated";
  // A client that is told of calls runs them, so one that the limit broke is a fault.
  if (finish?.ending === "tool_calls" && request.api.announcesCalls) return "completed";
  if (end.atTokenLimit && !end.hasAnswer) return "truncated";
  // A stop string that ends the answer is the ending that the client asked for. One that fires earlier cuts it off.
  if (end.inContent || (end.hasAnswer && finish?.stopToken !== undefined)) return "completed";
  // Where the server does not say, a stop string is assumed only to explain a missing answer.
  const isNamed = finish?.stopString !== undefined || finish?.ending === "stop_string";
  return (isNamed || !end.hasOutput) && metStop(end, request, vocabulary) ? "truncated" : "completed";
}

/** Whether one of the request's stop strings, patterns or tokens ended the reply, or may have. */
export function metStop({ finish, endsInEos }: End, request: RequestFacts, vocabulary: Vocabulary): boolean {
  if (finish === undefined || finish.ending === "tool_calls") return false;
  const { ending, stopString, stopToken } = finish;
  // Clients list turn markers as stop strings, and meeting one of those is an ordinary ending.
  const cuts = (stop: string) => !vocabulary.find(stop)?.roles.some((role) => role === "eos" || role === "control");
  if (stopToken !== undefined) return !endsInEos && request.stopsAtToken(stopToken);
  if (stopString === null) return false;
  if (stopString === undefined) {
    return ending === "stop_string" || (!endsInEos && (request.hasStopPattern || request.stopStrings.some(cuts)));
  }
  const isOwn = ending === "stop_string" || request.hasStopPattern || request.stopStrings.includes(stopString);
  return cuts(stopString) && (isOwn || !request.known);
}
