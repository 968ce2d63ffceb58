// What the rules see of a choice once it has ended.

import type { RequestFacts } from "../apis/request.js";
import type { Ending, Sign } from "../wire/events.js";
import type { Outcome } from "./outcome.js";
import type { TextEvidence } from "./text/evidence.js";
import type { Artifact } from "./text/pieces.js";

/** Where in a choice a fault shows. */
export interface Place {
  field?: "reasoning" | "content" | "tool_call";
  /** A marker from the dialect tables, or the shape of an unknown token. Never free text from the reply. */
  marker?: string;
  /** In UTF-16 code units, from the start of the field's joined text or of the call's arguments. */
  offset?: number;
}

export interface CallEvidence {
  name: string;
  /** Undefined where the API has no ids. */
  id: string | undefined;
  arguments: "empty" | "valid" | "invalid";
  /** Only a completed reply's calls are checked. */
  breaksSchema: boolean;
  /** Another call came on its index, or its deltas are cumulative. */
  breaksProtocol: boolean;
  /** Tool markup at the edge of a key or value. */
  stray: { marker: string; seen: string } | undefined;
  brokenAt: number | undefined;
  artifact: Artifact | undefined;
}

/** Each is 0 if the reply has not told it, or has several choices. */
export interface TokenCounts {
  /** Reasoning included. */
  output: number;
  reasoning: number;
}

export interface Evidence {
  request: RequestFacts;
  outcome: Outcome;
  ending: Ending | undefined;
  /** The reply, or this choice of it, carried an error. */
  failed: boolean;
  /** The request's own token limit or stop string ended it, though it may count as completed. */
  metOwnLimit: boolean;
  /** The upstream ended a stream with neither a finish nor its end mark, while the client was still there. */
  wasCut: boolean;
  tokens: TokenCounts;
  /** The wire shows that the model ended its thought, so the thought is not a misplaced answer. */
  thoughtClosed: boolean;
  /** In UTF-8, whitespace and markers included. */
  contentBytes: number;
  reasoning: TextEvidence;
  content: TextEvidence;
  calls: CallEvidence[];
  /** A refusal, audio, an image or a built-in tool's item. */
  hasOtherOutput: boolean;
  /** So asking again would run it again. */
  ranServerTool: boolean;
  signs: readonly Sign[];
  /** What is wrong with a completed reply's content, if the request demanded JSON. */
  answerFault: "not_json" | "unfinished" | "breaks_schema" | undefined;
  /** Where the loop is that the choice ends in. */
  loop: Place | undefined;
  /** Where the token salad is that a text ends in. */
  gibberish: Place | undefined;
  /** Where the stream broke its protocol, apart from what each call's evidence shows. */
  violation: Place | undefined;
  contentEchoesReasoning: boolean;
  /** The tool named, if content is nothing but a call without markers. */
  bareCallTo: string | undefined;
}

/** Where a choice shows the rule's kind, or undefined if it does not. */
export type Rule = (evidence: Evidence) => Place | undefined;
