// What the operator and the request let repair do to one reply.
import type { RequestFacts } from "../../apis/request.js";
import type { Kind } from "../../detect/kinds.js";
import type { Hit } from "../../detect/text/field.js";
import { promptQuotes } from "../../detect/text/leaks.js";
import type { Vocabulary } from "../../detect/text/vocabulary.js";

export interface Policy {
  vocabulary: Vocabulary;
  request: RequestFacts;
  mends(kind: Kind): boolean;
  /** Whether the operator lets markup become a call to this tool. */
  allowsTool(name: string): boolean;
  /** The provider will verify the reasoning, so it is neither edited nor added to. */
  hasSignedReasoning: boolean;
  replyId: string;
}

export const mayCall = (name: string, { request, allowsTool }: Policy) =>
  request.allowsCallTo(name) && allowsTool(name);

/** Only known markers are looked for: a reply may hold any number of different unknown ones, and each costs a search. */
export const isInPrompt = (hit: Hit, { request }: Policy) =>
  hit.marker.origin === "table" && promptQuotes(hit, request);
