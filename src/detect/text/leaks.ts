// Decides, once a reply has ended, which of the markers found in a field are leaks.
import type { RequestFacts } from "../../apis/request.js";
import type { Leak, TextEvidence } from "./evidence.js";
import type { FieldReader, Hit } from "./field.js";
import { nameOf, type Role } from "./vocabulary.js";

export interface FieldEnd {
  request: RequestFacts;
  completed: boolean;
  /** This field holds the reply's last text. */
  isLast: boolean;
}

export function textEvidence(field: FieldReader, end: FieldEnd): TextEvidence {
  const { request, completed, isLast } = end;
  const leaks: Leak[] = [];
  let blank = field.visibleFrom < 0;
  const hits = candidates(field, end);
  for (const hit of hits) {
    const role = roleOf(hit, hits);
    const endsReply = completed && isLast && role === "eos" && field.trailing.some(({ seen }) => seen === hit.seen);
    if (!endsReply && (!isConvincing(hit, hits, field, end) || isQuoted(hit, hits, request))) {
      blank &&= hit.marker.origin === "clipped";
    } else if (!isAskedFor(role, request)) {
      leaks.push({ role, marker: nameOf(hit.marker, hit.seen), offset: hit.offset });
    }
  }
  const length = field.visibleFrom < 0 ? 0 : field.visibleTo - field.visibleFrom;
  return {
    blank,
    length,
    leaks,
    proseAfterCall: field.drafts.proseAfter,
    callTailAt: field.callTail.offset,
    brokenAt: field.unicode.offset(!completed),
    artifact: field.pieces.artifact(),
  };
}

/** The markers in the open, and those that count because they end the text. */
function candidates(field: FieldReader, { completed, isLast }: FieldEnd): readonly Hit[] {
  if (field.trailing.length === 0) return field.hits;
  const ending = field.trailing.filter(({ marker, seen, inExample, inCode }) => {
    if (inExample || field.hits.some((hit) => hit.seen === seen)) return false;
    return inCode ? completed && isLast && marker.roles[0] === "eos" : completed;
  });
  return [...field.hits, ...ending].sort((a, b) => a.offset - b.offset);
}

/** Where families disagree, the other markers decide: `<|end|>` ends a turn for Phi, but not among Harmony's frames. */
function roleOf({ marker: { roles } }: Hit, hits: readonly Hit[]): Role {
  const shown = (role: Role) => hits.some(({ marker }) => marker.roles.length === 1 && marker.roles[0] === role);
  return (roles.length > 1 ? roles.find(shown) : undefined) ?? (roles[0] as Role);
}

function isConvincing(hit: Hit, hits: readonly Hit[], field: FieldReader, { request, completed }: FieldEnd) {
  const { ambiguous, origin, roles, element, opens } = hit.marker;
  if (origin === "clipped") return completed;
  if (!ambiguous) return true;
  if (hit.marker.namesTool) return hit.tool !== undefined && request.tool(hit.tool) !== undefined;
  if (roles[0] === "tool") return request.offersTools;
  if (roles[0] === "think") {
    const partnered = hits.some(({ marker }) => marker.roles[0] === "think" && marker.opens !== opens);
    return partnered && request.thinking === "on";
  }
  // A leading `<s>` is HTML if it is ever closed.
  return element === undefined || hit.seen.startsWith("</") || (completed && field.isOpen(element));
}

/** The prompt holds the marker, as it came or as the table spells it. */
export function promptQuotes({ seen, marker }: Hit, request: RequestFacts): boolean {
  return request.promptHolds(seen) || (marker.origin === "table" && request.promptHolds(nameOf(marker, seen)));
}

/** A prompt that asks for a block by its opening tag also asks for the tag that closes it. */
function isQuoted(hit: Hit, hits: readonly Hit[], request: RequestFacts): boolean {
  if (promptQuotes(hit, request)) return true;
  const { seen } = hit;
  const opener = seen.replace("/", "");
  return opener !== seen && hits.some((other) => other.seen === opener) && request.promptHolds(opener);
}

function isAskedFor(role: Role, request: RequestFacts): boolean {
  // Ollama runs no parser on a raw prompt's output.
  if (request.isRaw) return true;
  return role === "think" ? request.keepsThinkTags : role === "eos" && request.keepsEos;
}
