// What repair asks of an API's writer. Only repair loads this file and the writers.
import { randomBytes } from "node:crypto";
import type { TextField } from "../wire/events.js";
import type { Frame } from "../wire/frame.js";
import { type Json, listOf } from "../wire/json.js";

export interface MadeCall {
  id: string;
  name: string;
  /** A JSON object's text, with every number as it was written. */
  arguments: string;
}

/** What changes in a choice as it finishes, beside the edits to its text. */
export interface Addition {
  /** Answer text to send last. */
  content?: string;
  /** That text has also gone out as reasoning. */
  repeatsReasoning?: boolean;
  calls?: MadeCall[];
  /** New arguments for the engine's own calls, by the index that the reader gave each. */
  arguments?: Map<number, string>;
  /** The finish reason, where the engine's does not match the calls. */
  ending?: "stop" | "tool_calls";
}

export interface Edited {
  kept: string;
  /** Content that is to go out as reasoning, before what is kept. */
  moved: string;
}

/** What repair makes of one frame. */
export interface Change {
  /** Which try the frame is from. */
  source: number;
  /** Some of its text or arguments change. */
  edits: boolean;
  /** It opens an answer whose first text changes, and which may turn out to have none. */
  postponed: boolean;
  /** It is a heartbeat that goes out ahead of frames that are held. */
  overtakes: boolean;
  /** By choice. They go out before the frame's finish. */
  additions: ReadonlyMap<number, Addition>;
  /**
   * Give the result the frame's strings of this field in order, and it says what becomes of each: undefined if nothing.
   * A frame that holds its text twice needs an editor for each copy.
   */
  editor(choice: number, field: TextField): (text: unknown) => Edited | undefined;
  /** The same for each piece of a call's arguments, as JSON text. */
  nextArguments(written: unknown): string | undefined;
}

/** Keeps what one client gets a valid reply, through edits and from one try to the next. */
export interface Writer {
  /** Whether this is a request to a part of the API that it cannot write. */
  refuses?(request: Json): boolean;
  /** Whether the server keeps something of this request, so that a second try would leave it there twice. */
  leavesState?(request: Json): boolean;
  /** False while the client has part of a signed thought. Its signature comes last, so no other try may follow. */
  canInterrupt?(): boolean;
  /**
   * Takes each parsed frame as it arrives, before anything is decided about it. False if the frame breaks the protocol
   * in a way that the writer cannot follow. From then on nothing new may be mended, and no other try may follow.
   * `length` counts the characters of text and arguments in this try so far.
   */
  follows?(document: Json, source: number, length: number): boolean;
  /** An "opener" starts an answer, and holds none of it. */
  roleOf(document: Json): "heartbeat" | "opener" | undefined;
  /** Whether this try's text frames may still go out without coming here. */
  isInStep(source: number): boolean;
  /** Such frames have gone out, with this text. */
  passed?(text: string): void;
  /** The frames to send in this one's place: itself, if nothing changes. */
  rewrite(frame: Frame, change: Change): Frame[];
  /** Closes what the client has open, because another try goes on from here. `lastSent` are the last bytes that passed unseen. */
  interrupt(lastSent: Buffer): Frame[];
  /** After `interrupt`: ends the reply as the token limit would. */
  cutOff(): Frame[];
  /** Ends the reply in the API's own error. It needs no `interrupt`: a client may run a call whose block is closed. */
  fail(message: string, lastSent?: Buffer): Frame[];
  /** A frame that says nothing, for a stream that cannot carry a comment. */
  heartbeat?(): Frame;
}

/** Anthropic's ids, also through Bedrock and Vertex. Engines that imitate them write only lower-case hex. */
const ANTHROPIC_ID = /^msg_(?:bdrk_|vrtx_|01(?=.*[A-Z])[a-zA-Z\d]{22}$)/;

/** OpenAI's, which may encrypt its reasoning unasked. Engines' ids have at most 32 digits. */
const OPENAI_ID = /^resp_[\da-f]{48,50}$/;

export const isSigningProvider = (replyId: string) => ANTHROPIC_ID.test(replyId) || OPENAI_ID.test(replyId);

/** Whether the provider will verify the reasoning in the next turn. The proof itself comes too late to tell. */
export const signsReasoning = (request: Json, replyId: string) =>
  isSigningProvider(replyId) || listOf(request.include).includes("reasoning.encrypted_content");

export const newId = (prefix: string) => `${prefix}_${randomBytes(12).toString("hex")}`;

export const endingOf = ({ calls, ending }: Addition) => (calls ? "tool_calls" : ending);
