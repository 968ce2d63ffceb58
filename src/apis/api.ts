import type { EnvelopeKeys } from "../wire/envelope/template.js";
import type { DocumentReader, ReplyEvents } from "../wire/events.js";
import type { Json } from "../wire/json.js";

/** Everything that watching knows of one API. Its writer, which only repair loads, lies beside it. */
export interface ApiSpec<Id extends string = string> {
  id: Id;
  /** How its paths end. */
  route: RegExp;
  ask(body: Json, url: string): Asked;
  /** Whether a document is one of this API's replies or a piece of one. An error alone could be anyone's. */
  recognises(document: Json): boolean;
  /** Whether such a document, standing alone in a file, is a whole reply or ends one. */
  isWhole(document: Json): boolean;
  reader(events: ReplyEvents): DocumentReader;
  keys: EnvelopeKeys;
  /** Its finish reason says whether there are calls, and clients go by that. */
  announcesCalls?: true;
  /** Its official client throws if a stream finishes and then ends without its end mark. */
  needsEndMark?: true;
  /** A finish reason may come on any piece, and clients read on. */
  finishesEarly?: true;
}

export interface ToolChoice {
  mode: "auto" | "required" | "none";
  /** The only tools that may be called. */
  only?: string[];
}

/** A request in words that all APIs share. Making one must cost little, however large the request is. */
export interface Asked {
  /** It looks like a request to this API, and not to some other route with the same ending. */
  shaped: boolean;
  model: unknown;
  stream: boolean;
  /** Each has a `name` and a schema, or is built in, or holds further `tools`. */
  tools: readonly unknown[];
  /** The tools are in a form whose calls come back in a form of their own. */
  legacyTools?: boolean;
  toolChoice: ToolChoice;
  parallelCalls: boolean;
  /** One stop string, or a list. */
  stop?: unknown;
  maxTokens?: unknown;
  choices?: unknown;
  /** The schema of the JSON that the answer must be: `{}` for any. */
  answerSchema?: Json;
  /** The server is to apply no template and no parser. */
  raw?: boolean;
  /** Fields that may switch thinking, if not the body's own. */
  switches?: Json;
  /** What stands before the conversation: a system prompt, or a bare prompt. */
  preamble: readonly unknown[];
  /** The conversation, as messages with a `role` and `content`. */
  turns(): readonly unknown[];
}
