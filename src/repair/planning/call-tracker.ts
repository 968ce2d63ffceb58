// Follows one field's tool markup, a block at a time. `begin` opens a block at a marker, and `review` reads it until it
// either ends the field or is shown to be text. Markers inside a block are arguments' text, and no leaks.
import type { Refusal } from "../../detect/report.js";
import type { FieldReader } from "../../detect/text/field.js";
import type { Form } from "../../dialects/form.js";
import type { TextField } from "../../wire/events.js";
import type { Draft } from "../draft.js";
import type { Markup } from "../forms/markup.js";
import { folded } from "../forms/tags.js";
import { CallBlock } from "./call-block.js";
import { endOf, isPhrase, type MarkerQueue, type Sighting } from "./marker-queue.js";
import { isInPrompt, mayCall, type Policy } from "./policy.js";
import type { Thought } from "./thought.js";

export const MARKUP_KIND = { reasoning: "tool_markup_in_reasoning", content: "tool_markup_in_content" } as const;

const ONLY_TAGS = /^\s*(?:<[^<>]*>\s*)*$/;
const squeezed = (text: string) => folded(text).replaceAll(" ", "");

function closes({ close, calls }: Form, { marker, seen }: Sighting): boolean {
  const closers = close === undefined ? calls.flatMap((call) => call.close) : [close].flat();
  return marker.roles.includes("tool") && closers.some((closer) => squeezed(closer).includes(squeezed(seen)));
}

/** A call that stays behind as text. The model may have meant a later one to run only together with it. */
interface LeftCall {
  end: number;
  /** The form of a call that could not be read, until its closer comes. */
  unclosed: Form | undefined;
}

export class CallTracker {
  /** Markers before this offset belong to a block. */
  insideUntil = 0;
  /** The last block that held a call, and why it does not end the field with whole calls, if it does not. */
  last: { block: CallBlock; failure: Refusal | undefined } | undefined;
  private open: CallBlock | undefined;
  private left: LeftCall | undefined;
  private lastBegunAt = -1;

  constructor(
    private readonly field: TextField,
    private readonly draft: Draft,
    private readonly reader: FieldReader,
    private readonly queue: MarkerQueue,
    private readonly thought: Thought,
    private readonly policy: Policy,
  ) {}

  get isFollowing(): boolean {
    return this.open !== undefined;
  }

  /** Text from here on has to wait, as well as any marker in the queue. */
  get holdFrom(): number {
    const { open } = this;
    if (open === undefined) return Infinity;
    return open.refusal === undefined ? open.from : (open.closer?.offset ?? Infinity);
  }

  get makesCalls(): boolean {
    return this.policy.request.offersTools && this.policy.mends(MARKUP_KIND[this.field]);
  }

  /** Opens a block at a marker or at the start of the answer, unless that has been tried. */
  begin(offset: number, hit: Sighting | undefined, startsAnswer: boolean): boolean {
    const isBare = startsAnswer && this.makesCalls && this.policy.request.answerSchema === undefined;
    const isMarked = hit !== undefined && !isPhrase(hit.seen) && (hit.exposed || hit.marker.roles.includes("tool"));
    if (offset <= this.lastBegunAt || !(isBare || isMarked)) return false;
    this.lastBegunAt = offset;
    this.open = new CallBlock(this.draft, offset, isBare, this.refusalAt(offset, hit));
    return true;
  }

  /** False while the open block may still be the call that ends the field. `isLast`: no more text will come. */
  review(isLast: boolean): boolean {
    const block = this.open;
    if (block === undefined) return true;
    const markup = block.read(isLast);
    if (![...markup.names].every((name) => mayCall(name, this.policy))) block.refusal ??= "not_allowed";
    const mayChange = markup.starved && !isLast;
    this.takeMarkers(block, Math.min(block.reach, mayChange ? block.from + markup.unsureFrom : Infinity));
    if (mayChange) return false;
    const failure = this.failureOf(block, markup);
    if (failure === undefined && !isLast) return false;
    this.open = undefined;
    if (markup.reach > 0) this.close(block, markup, failure);
    return true;
  }

  /** Whether a marker is part of a block that has been closed. Ask once for each, in order. */
  contains(hit: Sighting): boolean {
    if (hit.offset < this.insideUntil) return true;
    const unclosed = this.left?.unclosed;
    if (unclosed === undefined || this.thought.isClosedBy(hit)) return false;
    this.left = { end: endOf(hit), unclosed: closes(unclosed, hit) ? undefined : unclosed };
    return true;
  }

  /** The calls in a thought that has closed were only considered, and hold back no later one. */
  thoughtClosed(): void {
    this.left = undefined;
  }

  /** Something else has come after the field's text. */
  interrupt(): void {
    if (this.last) this.last.failure ??= "mused";
  }

  /** Why a block that starts here cannot become a call, whatever it holds. */
  private refusalAt(offset: number, hit: Sighting | undefined): Refusal | undefined {
    const { left } = this;
    if (!this.makesCalls) return "not_allowed";
    if (hit && !hit.exposed) return "quoted";
    if (hit && isInPrompt(hit, this.policy)) return "echoed";
    if (left === undefined) return undefined;
    // Reasoning may draft a call, think on, and then make the real one.
    const between = this.draft.slice(left.end, Math.min(offset, left.end + 256));
    return this.field === "reasoning" && !ONLY_TAGS.test(between) ? undefined : "incomplete";
  }

  /** Takes the markers before an offset out of the queue, as the block's own. */
  private takeMarkers(block: CallBlock, until: number): void {
    const { queue } = this;
    for (let hit = queue.first; hit && hit.offset < until; hit = queue.first) {
      // A block may have begun with the answer, before its first word was known to be a marker.
      if (hit.offset === block.from) block.refusal ??= this.refusalAt(hit.offset, hit);
      if (block.closer === undefined || block.closer.offset < block.end) {
        block.closer = this.thought.isClosedBy(hit) ? hit : undefined;
      }
      queue.shift();
    }
  }

  /** Why the block is not whole calls that end the text so far. */
  private failureOf(block: CallBlock, { calls, starved }: Markup): Refusal | undefined {
    if (calls.length > 0 && block.reach === block.end) return this.isFollowed(block) ? "mused" : undefined;
    return starved ? "incomplete" : "malformed";
  }

  /** Only tokens that end a turn may follow a call. */
  private isFollowed({ end }: CallBlock): boolean {
    if (this.reader.visibleTo > end) return true;
    for (const hit of this.queue.unchecked()) {
      const { roles } = hit.marker;
      const goesOn = !roles.includes("eos") && (roles.includes("think") || roles.includes("tool"));
      if (goesOn || this.thought.isClosedBy(hit)) return true;
    }
    return false;
  }

  private close(block: CallBlock, { calls, broken }: Markup, failure: Refusal | undefined): void {
    const { closer } = block;
    this.insideUntil = block.reach;
    // To overlook a thought's real closer would lose the answer. But it may be an argument's text, so no call follows.
    const closesThought = closer !== undefined && closer.offset >= block.end;
    if (closesThought) this.thought.close(closer);
    if (calls.length === 0 && !broken) return;
    this.last = { block, failure };
    if (closesThought || block.refusal !== "quoted")
      this.left = { end: block.reach, unclosed: closesThought ? undefined : broken };
  }
}
