// Follows one field's tool markup, a block at a time. `begin` opens a block at a marker, and `review` reads it as it
// grows. It stays open while it may be the calls that end the field, and closes once it is shown to be text or the
// field has ended. Markers inside a block are arguments' text, and no leaks.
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
interface UnmadeCall {
  end: number;
  /** The form of a call that could not be read, until its closer comes. */
  unclosed: Form | undefined;
}

export class CallTracker {
  /** Markers before this offset belong to a block. */
  insideUntil = 0;
  /** The last closed block that held a call. Only this one can become calls. */
  candidate: CallBlock | undefined;
  private latest: CallBlock | undefined;
  private unmade: UnmadeCall | undefined;

  constructor(
    private readonly field: TextField,
    private readonly draft: Draft,
    private readonly reader: FieldReader,
    private readonly queue: MarkerQueue,
    private readonly thought: Thought,
    private readonly policy: Policy,
  ) {}

  get isFollowing(): boolean {
    return this.latest?.isOpen === true;
  }

  /** Text from here on has to wait, as well as any marker in the queue. */
  get holdFrom(): number {
    const block = this.latest;
    if (!block?.isOpen) return Infinity;
    return block.refusal === undefined ? block.from : (block.closer?.offset ?? Infinity);
  }

  get makesCalls(): boolean {
    return this.policy.request.offersTools && this.policy.mends(MARKUP_KIND[this.field]);
  }

  /** Opens a block at a marker or at the start of the answer, unless that has been tried. */
  begin(offset: number, hit: Sighting | undefined, startsAnswer: boolean): boolean {
    const isBare = startsAnswer && this.makesCalls && this.policy.request.answerSchema === undefined;
    const isMarked = hit !== undefined && !isPhrase(hit.seen) && (hit.exposed || hit.marker.roles.includes("tool"));
    if (offset <= (this.latest?.from ?? -1) || !(isBare || isMarked)) return false;
    this.latest = new CallBlock(this.draft, offset, isBare, this.refusalAt(offset, hit));
    return true;
  }

  /** False while the open block may still be the call that ends the field. `isLast`: no more text will come. */
  review(isLast: boolean): boolean {
    const block = this.latest;
    if (!block?.isOpen) return true;
    const markup = block.read(isLast);
    if (![...markup.names].every((name) => mayCall(name, this.policy))) block.refusal ??= "not_allowed";
    const mayChange = markup.starved && !isLast;
    this.takeMarkers(block, Math.min(block.reach, mayChange ? block.from + markup.unsureFrom : Infinity));
    if (mayChange) return false;
    block.failure = this.failureOf(block, markup);
    if (block.failure === undefined && !isLast) return false;
    this.close(block, markup);
    return true;
  }

  /** Takes a marker that belongs to a closed block, or to a broken call whose closer has not come. False for any other. */
  absorb(hit: Sighting): boolean {
    if (hit.offset < this.insideUntil) return true;
    const unclosed = this.unmade?.unclosed;
    if (unclosed === undefined || this.thought.isClosedBy(hit)) return false;
    this.unmade = { end: endOf(hit), unclosed: closes(unclosed, hit) ? undefined : unclosed };
    return true;
  }

  /** The calls in a thought that has closed were only considered, and hold back no later one. */
  thoughtClosed(): void {
    this.unmade = undefined;
  }

  /** Something else has come after the field's text. */
  interrupt(): void {
    if (this.candidate) this.candidate.failure ??= "mused";
  }

  /** Why a block that starts here cannot become a call, whatever it holds. */
  private refusalAt(offset: number, hit: Sighting | undefined): Refusal | undefined {
    const { unmade } = this;
    if (!this.makesCalls) return "not_allowed";
    if (hit && !hit.exposed) return "quoted";
    if (hit && isInPrompt(hit, this.policy)) return "echoed";
    if (unmade === undefined) return undefined;
    // Reasoning may draft a call, think on, and then make the real one.
    const between = this.draft.slice(unmade.end, Math.min(offset, unmade.end + 256));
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

  private close(block: CallBlock, { calls, broken, reach }: Markup): void {
    block.isOpen = false;
    if (reach === 0) return;
    const { closer } = block;
    this.insideUntil = block.reach;
    // To overlook a thought's real closer would lose the answer. But it may be an argument's text, so no call follows.
    const closesThought = closer !== undefined && closer.offset >= block.end;
    if (closesThought) this.thought.close(closer);
    if (calls.length === 0 && !broken) return;
    this.candidate = block;
    if (closesThought || block.refusal !== "quoted")
      this.unmade = { end: block.reach, unclosed: closesThought ? undefined : broken };
  }
}
