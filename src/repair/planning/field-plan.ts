// Goes through one field's markers in order, as far as each can be decided, and says how much of the text can go.
import type { ChoiceReader } from "../../detect/choice.js";
import type { Refusal } from "../../detect/report.js";
import { firstVisible } from "../../detect/text/characters.js";
import type { FieldReader, Hit } from "../../detect/text/field.js";
import type { TextField } from "../../wire/events.js";
import { Draft } from "../draft.js";
import { CallTracker } from "./call-tracker.js";
import { EndTokens } from "./end-tokens.js";
import { doubtFrom } from "./lead-in.js";
import { endOf, isPhrase, MarkerQueue, type Sighting } from "./marker-queue.js";
import { isInPrompt, type Policy } from "./policy.js";
import { mayWrapJson } from "./structured.js";
import { Thought } from "./thought.js";
import { Wrappers } from "./wrappers.js";

export class FieldPlan {
  readonly draft: Draft;
  readonly calls: CallTracker;
  readonly thought: Thought;
  readonly endTokens: EndTokens;
  /** Where the answer's own text starts, after any thought and framing. Undefined until it has. */
  answerFrom: number | undefined;
  /** The answer may be JSON in a fence, so all of it waits. */
  holdsAnswer = false;
  /** Where the last tool marker stands, even in code or quotes. */
  lastToolMarker = -1;
  private readonly queue = new MarkerQueue();
  private readonly wrappers: Wrappers;
  private readonly reader: FieldReader;
  /** No marker before this offset is left to decide. Until the answer starts, only blanks lie between it and the next. */
  private at = 0;

  constructor(
    private readonly field: TextField,
    choice: ChoiceReader,
    private readonly policy: Policy,
  ) {
    this.draft = new Draft(field === "reasoning" && policy.hasSignedReasoning);
    this.reader = choice[field];
    this.thought = new Thought(field, this.draft, choice, policy);
    this.calls = new CallTracker(field, this.draft, this.reader, this.queue, this.thought, policy);
    this.endTokens = new EndTokens(this.draft, this.reader, policy);
    this.wrappers = new Wrappers(this.draft, policy.request);
    if (field === "reasoning") this.answerFrom = 0;
  }

  get safeLength(): number {
    const { answerFrom } = this;
    const limit = Math.min(
      this.plainUntil,
      this.awaitsAnswer ? this.at : Infinity,
      this.holdsAnswer ? (answerFrom ?? 0) : Infinity,
      this.queuedFrom,
      this.calls.holdFrom,
      this.thought.holdFrom,
      this.endTokens.holdFrom,
    );
    return this.wrappers.holdFrom(limit);
  }

  /** Plain words can change nothing. */
  get passesPlainText(): boolean {
    return (
      this.answerFrom !== undefined &&
      !this.thought.isOpen &&
      !this.calls.isFollowing &&
      this.safeLength === this.draft.length
    );
  }

  onMarker(hit: Hit, exposed: boolean): void {
    const { roles, origin } = hit.marker;
    if (origin === "table" && roles.includes("tool") && !roles.includes("eos") && !isPhrase(hit.seen))
      this.lastToolMarker = hit.offset;
    const sighting = { exposed, ...hit };
    this.queue.push(sighting);
    this.endTokens.marker(sighting);
  }

  /** `isLast`: decide all that is open, as if no more text will come. */
  advance(isLast: boolean): void {
    while (this.calls.review(isLast) && this.step(isLast));
    if (!isLast) return;
    this.wrappers.endAt(this.draft.length);
    this.endTokens.dropCertain(this.calls.insideUntil);
  }

  /** Why the text before an offset shows that markup there is not meant as a call, if it does. */
  doubtAbout(offset: number): Refusal | undefined {
    const { closedAt = 0 } = this.thought;
    const { kept, moved } = this.draft.edited(closedAt <= offset ? closedAt : 0, offset);
    return doubtFrom(kept + moved, this.policy.vocabulary);
  }

  /** Markup that cannot become a call flows on, up to a marker that may turn out to need an edit. */
  private get queuedFrom(): number {
    const { calls, queue } = this;
    return (calls.isFollowing ? queue.firstThat((hit) => this.matters(hit)) : queue.first)?.offset ?? Infinity;
  }

  private matters(hit: Sighting): boolean {
    if (!hit.exposed || isInPrompt(hit, this.policy)) return this.thought.isClosedBy(hit);
    const { roles, opens } = hit.marker;
    return roles.length !== 1 || roles[0] !== "tool" || (opens && this.calls.makesCalls);
  }

  private get awaitsAnswer(): boolean {
    return this.answerFrom === undefined && !this.thought.isOpen && !this.calls.isFollowing;
  }

  /** No marker that matters can start before this offset. */
  private get plainUntil(): number {
    const { held, pendingFrom } = this.reader;
    return Math.min(pendingFrom, this.draft.length - this.markerLength(held));
  }

  /** The detector also waits on words and on unknown tokens, which matter only if a marker may start inside them. */
  private markerLength(held: string): number {
    if (held === "") return 0;
    const { thought } = this;
    const { vocabulary } = this.policy;
    const counts = !isPhrase(held) || thought.isOpen || (this.answerFrom === undefined && thought.mayOpen(held));
    if (counts && vocabulary.begins(held)) return held.length;
    const start = held.split("").findIndex((one, at) => at > 0 && !isPhrase(one) && vocabulary.begins(one));
    return start < 0 ? 0 : held.length - start;
  }

  /** Decides the next marker, or the start of the answer. False if there is none, or it has to wait. */
  private step(isLast: boolean): boolean {
    const { queue, calls } = this;
    const hit = queue.first;
    if (this.awaitsAnswer) {
      this.skipBlanks();
      if (this.at < calls.insideUntil) this.answerFrom = this.at;
      else if (this.at < (hit?.offset ?? this.plainUntil)) return this.decide(this.at, undefined, isLast);
    }
    if (hit === undefined) return false;
    if (hit.offset >= this.at && !calls.absorb(hit)) return this.decide(hit.offset, hit, isLast);
    queue.shift();
    return true;
  }

  private skipBlanks(): void {
    this.at = Math.max(this.at, this.thought.closedAt ?? 0);
    for (let isBlank = true; isBlank; ) {
      const text = this.draft.slice(this.at, this.at + 64);
      const blanks = firstVisible(text, 0, text.length);
      this.at += blanks;
      isBlank = blanks === 64;
    }
  }

  private decide(offset: number, hit: Sighting | undefined, isLast: boolean): boolean {
    const { thought, wrappers, awaitsAnswer } = this;
    if (hit?.exposed) wrappers.endAt(offset);
    if (this.calls.begin(offset, hit, awaitsAnswer)) return true;
    const mayWrap = this.field === "content" && !thought.isOpen && hit?.exposed !== false && thought.isMended;
    const place = { startsAnswer: awaitsAnswer, followsThought: thought.closedAt !== undefined };
    const end = mayWrap ? wrappers.takeOff(offset, hit, place, isLast) : undefined;
    if (end === "wait") return false;
    if (end !== undefined) this.at = end;
    else if (hit) this.onLeak(hit);
    else this.startAnswer(offset);
    return true;
  }

  private onLeak(hit: Sighting): void {
    const { thought } = this;
    const { roles, origin } = hit.marker;
    const isFraming = hit.exposed && origin === "table" && !roles.includes("tool") && !isPhrase(hit.seen);
    const { closedAt } = thought;
    this.queue.shift();
    if (origin === "table" && roles.includes("think") && thought.marker(hit, this.answerFrom))
      this.calls.thoughtClosed();
    if (this.field === "content" && thought.closedAt !== closedAt) {
      this.answerFrom = undefined;
      this.holdsAnswer = false;
    } else if (this.awaitsAnswer && !isFraming) this.startAnswer(hit.offset);
    this.at = endOf(hit);
  }

  private startAnswer(offset: number): void {
    this.answerFrom = offset;
    this.holdsAnswer = mayWrapJson(this.draft.slice(offset, offset + 1), this.policy);
  }
}
