export type TextField = "reasoning" | "content";

export type OutputField = TextField | "tool_call";

/** Why generation ended, in words that all APIs share. */
export type Ending = "stop" | "tool_calls" | "length" | "stop_string" | "filtered" | "aborted";

/**
 * How a reply's bytes came to an end. "ended": the upstream closed it in order. "broke": its connection failed or stalled.
 * "left": the client left or aborted, or the gateway is shutting down. "unknown": nothing tells, as with a saved reply.
 */
export type InputEnd = "ended" | "broke" | "left" | "unknown";

export interface Finish {
  ending: Ending;
  /** The server's own word for it. */
  reason: string;
  /** The stop string that matched: null if the server says that none did, undefined if it does not say. */
  stopString?: string | null;
  /** The id of the token that ended it, if the server names one. */
  stopToken?: number;
  /** This choice ended in an error: the engine's message, or else its reason. */
  error?: string;
}

/** Something that a reader has seen and a rule needs. Rules find these in `Evidence.signs`. */
export type Sign =
  /** The server itself ran a tool, so asking again would run it again. */
  | "server_tool"
  /** Repair has sent this choice's reasoning again as its answer, and says so. */
  | "repeats_reasoning";

/** A stream's last event, where that repeats the whole reply. It must agree with the deltas. */
export interface Recap {
  /** Each way to spell it: a thought may have both a text and a summary. */
  reasoning: string[];
  content: string;
  /** Each call's arguments. */
  calls: unknown[];
}

/** A reply, whatever its API and framing. Text is never empty. */
export interface ReplyEvents {
  /** Each is empty if the reply has not told it, or has told it before. */
  identify(id: string, model: string, fingerprint: string): void;
  text(choice: number, field: TextField, text: string): void;
  /** Only where the API has ids: empty if a call came without. `opens`: it came as a new call's does, with a name. */
  callId(choice: number, call: number, id: string, opens: boolean): void;
  /** Opens a call, or adds to its name. */
  callName(choice: number, call: number, name: string): void;
  callArguments(choice: number, call: number, json: string): void;
  /** Output with no text to judge: a refusal, audio, an image, a built-in tool's item. */
  output(choice: number, phase: "content" | "tool_call"): void;
  sign(choice: number, sign: Sign): void;
  /** The stream has broken its API's protocol in a way that harms a client. */
  violation(choice: number, field: OutputField | undefined): void;
  recap(recap: Recap): void;
  finish(choice: number, finish: Finish): void;
  /** The tokens generated, reasoning included, over all choices; and the reasoning's share of them, or 0. */
  usage(outputTokens: number, reasoningTokens?: number): void;
  /** The reply carried an error. The message is the engine's, and may quote the model or the user. */
  fail(message: string): void;
  /** The API's own end mark arrived. */
  close(): void;
}

/** How a document came: as a JSON body's first, in a stream, or in a server-sent event that has no `event:` line. */
export type Carrier = "body" | "event" | "unnamed_event";

/** Reads one JSON document, and says whether it was a piece of a stream, a whole reply, or not of this API. */
export type DocumentReader = (document: Record<string, unknown>, carrier: Carrier) => "piece" | "whole" | undefined;
