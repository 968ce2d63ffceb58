// Characters that the detokenizer garbled.
import type { RequestFacts } from "../../apis/request.js";
import type { Place, Rule } from "../evidence.js";
import type { Artifact } from "../text/pieces.js";

const NAMES_REPLACEMENT = /\ufffd|(?:U\+|\\u|0x)FFFD|replacement char|mojibake|UnicodeDecodeError/i;
const bringsItUp = (text: string) => NAMES_REPLACEMENT.test(text) || !text.isWellFormed();

export const brokenUnicode: Rule = ({ reasoning, content, calls, request }) => {
  const inCall = calls.find((call) => call.brokenAt !== undefined)?.brokenAt;
  const offset = reasoning.brokenAt ?? content.brokenAt ?? inCall;
  if (offset === undefined || request.promptMatches(bringsItUp)) return undefined;
  if (reasoning.brokenAt !== undefined) return { field: "reasoning", offset };
  return { field: content.brokenAt === undefined ? "tool_call" : "content", offset };
};

const asksAboutTokens = (text: string) => /tokeni[sz]|\bBPE\b|sentencepiece/i.test(text);
/** An example of tokenizing is short. A broken detokenizer garbles the whole reply. */
const LONGEST_EXAMPLE = 16;

function artifactIn(field: Place["field"], artifact: Artifact | undefined, request: RequestFacts): Place | undefined {
  if (artifact === undefined) return undefined;
  const { piece, offset, count } = artifact;
  if (request.promptHolds(piece.startsWith("<") ? "<0x" : piece)) return undefined;
  if (count <= LONGEST_EXAMPLE && request.promptMatches(asksAboutTokens)) return undefined;
  return { field, marker: piece, offset };
}

export const tokenizerArtifact: Rule = ({ reasoning, content, calls, request }) =>
  artifactIn("reasoning", reasoning.artifact, request) ??
  artifactIn("content", content.artifact, request) ??
  artifactIn("tool_call", calls.find((call) => call.artifact)?.artifact, request);
