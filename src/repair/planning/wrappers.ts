// The framing that some families put around an answer. It belongs to the reasoning parser's job, and comes off with it.
import type { RequestFacts } from "../../apis/request.js";
import { FAMILIES } from "../../dialects/families.js";
import type { Draft } from "../draft.js";
import { endOf, type Sighting } from "./marker-queue.js";

const KIND = "think_marker_leak";
const ALL = [...new Set(FAMILIES.flatMap(({ wrappers = [] }) => wrappers))].sort((a, b) => b.length - a.length);
/** Tags such as `<answer>`, which an ordinary answer may hold too. */
const PLAIN = ALL.filter((text) => /^<\w+>$/.test(text));
const SPECIAL = ALL.filter((text) => text.includes("|"));
const LONGEST = (ALL[0] as string).length;
/** How far back a plain closer is looked for, with the whitespace after it. */
const REACH = 48;

const closerOf = (opener: string) => opener.replace("<", "</");

export class Wrappers {
  /** The closer of the plain wrapper that has come off. */
  private closer: string | undefined;
  /** A special one has come off, so the token that ends its message is framing too. */
  private isFramed = false;

  constructor(
    private readonly draft: Draft,
    private readonly request: RequestFacts,
  ) {}

  /** Takes off the wrapper at an offset. Returns where it ends, or "wait" if more text has to tell. */
  takeOff(
    offset: number,
    hit: Sighting | undefined,
    { startsAnswer, followsThought }: { startsAnswer: boolean; followsThought: boolean },
    isLast: boolean,
  ): number | "wait" | undefined {
    const { draft, request } = this;
    // Inside an answer that has had no framing, such tokens are its text.
    if (!startsAnswer && !followsThought && !this.isFramed) return undefined;
    const text = draft.slice(offset, offset + LONGEST);
    const isEnd = hit && this.isFramed && hit.marker.roles.length > 1 && hit.marker.roles.includes("think");
    const candidates = isEnd ? [hit.seen] : startsAnswer && followsThought ? [...SPECIAL, ...PLAIN] : SPECIAL;
    if (!isLast && candidates.some((one) => one.length > text.length && one.startsWith(text))) return "wait";
    const wrapper = candidates.find((one) => text.startsWith(one) && (!hit || offset + one.length >= endOf(hit)));
    if (wrapper === undefined || request.promptHolds(wrapper) || request.promptHolds(hit?.seen ?? wrapper))
      return undefined;
    const isFraming = startsAnswer || this.endsAnswer(offset + wrapper.length, isLast);
    if (isFraming === "wait") return isFraming;
    if (!isFraming || !draft.drop(offset, offset + wrapper.length, KIND)) return undefined;
    if (PLAIN.includes(wrapper)) this.closer = closerOf(wrapper);
    else this.isFramed = true;
    return offset + wrapper.length;
  }

  /** Where text has to wait from, if all before an offset could be sent but for the plain closer. */
  holdFrom(offset: number): number {
    const { closer } = this;
    if (closer === undefined) return offset;
    const before = this.draft.slice(offset - REACH, offset);
    const tail = before.slice(Math.max(0, before.lastIndexOf("<")));
    return closer.startsWith(tail) || tail.trimEnd() === closer ? offset - tail.length : offset;
  }

  /** The answer ends at this offset, so a plain closer just before it is no mention. */
  endAt(offset: number): void {
    const { closer, draft } = this;
    const from = this.holdFrom(offset);
    if (closer === undefined || draft.slice(from, offset).trimEnd() !== closer) return;
    draft.drop(from, from + closer.length, KIND);
    this.closer = undefined;
  }

  /** A wrapper that more of the answer follows is its text, as in a template. Only another frame may come next. */
  private endsAnswer(end: number, isLast: boolean): boolean | "wait" {
    const rest = this.draft.slice(end, end + REACH);
    if (rest.trim() !== "") return this.isFramed && rest.startsWith("<");
    return rest.length < REACH && (isLast || "wait");
  }
}
