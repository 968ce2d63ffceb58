import type { RequestFacts } from "../../apis/request.js";
import type { TextField } from "../../wire/events.js";
import type { CallReader } from "../calls/call.js";
import type { Place } from "../evidence.js";
import { endsInSalad, isSalad } from "../gibberish/salad.js";
import { isAskedFor } from "./asked-for.js";
import { callsLoopForCertain, ENOUGH_CALLS, repeatingCalls } from "./cycles.js";
import { isCertainAtEnd, isLikely } from "./exact.js";
import { LoopFinder } from "./finder.js";
import { Novelty, SKIPPED } from "./novelty.js";
import type { Repeat } from "./probe.js";
import { endsInLoop, isCutInLoop } from "./varying.js";

/** How many of a field's last characters are kept. */
const TAIL = 1024;

/**
 * Whether a choice ends in a loop or in token salad. Only what it wrote last can be a loop: a model that went on to
 * something else got out.
 */
export class Loops {
  private readonly reasoning = new LoopFinder(TAIL);
  private readonly content = new LoopFinder(TAIL);
  /** Of the field that is being written. An answer may rightly repeat its thought, so each field starts afresh. */
  private novelty = new Novelty();
  private readonly calls: CallReader[] = [];
  private last: LoopFinder | undefined;
  private field: Place["field"];
  private callsAreCertain = false;
  private wasAskedFor = false;

  text(field: TextField, text: string): void {
    const finder = field === "content" ? this.content : this.reasoning;
    finder.push(text);
    // A line break after a thought or between calls is no way out, but line breaks without end are a loop of their own.
    if (finder !== this.last && (finder.isLong || text.trim() !== "")) {
      this.turnTo(field, finder);
      this.novelty = new Novelty();
      this.followNovelty(text.trimStart());
    } else if (finder === this.last) this.followNovelty(text);
  }

  call(call: CallReader, isNew: boolean): void {
    this.turnTo("tool_call", call.loops);
    if (isNew && this.calls.push(call) >= ENOUGH_CALLS.completed)
      this.callsAreCertain = callsLoopForCertain(this.calls);
  }

  isCertainFor(request: RequestFacts): boolean {
    const isCertain = this.last?.isCertain === true || (this.field === "tool_call" && this.callsAreCertain);
    // The prompt is searched once, and not again at every token of the copies that it asked for.
    this.wasAskedFor ||= isCertain && this.exactLoop(request, true) === undefined;
    return isCertain && !this.wasAskedFor;
  }

  /** `wasCut`: something other than the model ended the reply. */
  place(request: RequestFacts, wasCut: boolean): Place | undefined {
    return this.exactLoop(request, wasCut) ?? this.varyingLoop(request, wasCut);
  }

  /** The field that ends in token salad. */
  gibberish(request: RequestFacts): Place | undefined {
    const field = (["reasoning", "content"] as const).find((one) => endsInSalad(this[one].tail, request));
    return field && { field };
  }

  private followNovelty(text: string): void {
    const { novelty, reasoning } = this;
    const wasShort = novelty.length <= SKIPPED;
    novelty.push(text);
    // A long answer needs the memory that the thought took, and a sound thought has nothing more to tell.
    const answerGrewLong = this.field === "content" && wasShort && novelty.length > SKIPPED;
    if (answerGrewLong && !isSalad(reasoning.tail)) reasoning.forget();
  }

  private varyingLoop(request: RequestFacts, wasCut: boolean): Place | undefined {
    const { field, last, novelty } = this;
    if (last === undefined || field === "tool_call") return undefined;
    const from = last.length - novelty.stale;
    const stretch = { length: novelty.stale, from, tail: last.tail };
    const isLoop =
      wasCut || field === "reasoning"
        ? isCutInLoop(stretch, last.runs(true), request)
        : last.runs(false).some((run) => endsInLoop(stretch, run, request));
    return isLoop ? { field, offset: from } : undefined;
  }

  private exactLoop(request: RequestFacts, wasCut: boolean): Place | undefined {
    const { field, calls } = this;
    const run = this.last
      ?.runs(wasCut)
      .find((one) => (wasCut ? isLikely(one) : this.countsInCompleteReply(one, request)));
    if (run && (field === "reasoning" || !isAskedFor(run.sample, request))) return { field, offset: run.from };
    if (field !== "tool_call" || repeatingCalls(calls) < ENOUGH_CALLS[wasCut ? "cut" : "completed"]) return undefined;
    const count = new RegExp(`\\b${calls.length}\\b`);
    return !wasCut && request.promptMatches((text) => count.test(text)) ? undefined : { field };
  }

  /** A model that ends its reply has left the repeat. But some engines report a normal end for a reply that they cut. */
  private countsInCompleteReply(run: Repeat, request: RequestFacts): boolean {
    if (this.field === "reasoning") return isLikely(run);
    if (this.field === "content") return isCertainAtEnd(run, request);
    return isLikely(run) && this.calls.at(-1)?.isWhole === false;
  }

  private turnTo(field: Place["field"], finder: LoopFinder): void {
    this.field = field;
    this.last = finder;
  }
}
