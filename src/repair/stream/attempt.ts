import { specOf } from "../../apis/index.js";
import { MAX_ERROR_BYTES, parseFailureIn } from "../../apis/parse-failure.js";
import { type FrameListener, ReportingReader } from "../../apis/reporting-reader.js";
import type { Treatment } from "../../detect/report.js";
import { clockOf, type Head, isSuccess, type Source } from "../../watch/source.js";
import { Watch } from "../../watch/watch.js";
import type { InputEnd, TextField } from "../../wire/events.js";
import { parseExact } from "../../wire/exact-json.js";
import { Frame } from "../../wire/frame.js";
import type { Json } from "../../wire/json.js";
import { MAX_BYTES } from "../../wire/limits.js";
import type { Framing } from "../../wire/sniff.js";
import type { Job, Mending } from "../mending.js";
import { Deadlines, type Wait } from "./deadlines.js";
import { asAdmitted, Intake, Reservation } from "./memory.js";
import type { Outlet } from "./outlet.js";
import { Planner } from "./planner.js";
import { type Blocker, type HeldFrame, Queue } from "./queue.js";
import { stateAfter, type TryEnding, type TryState, type TryTransition } from "./states.js";

/** What a try needs to know of the retries around it. */
export interface RetryContext {
  /** From 1. */
  number: number;
  /** How the tries before it were framed. */
  framing: Framing | undefined;
  holdMs: number;
  /** `textFrames` is wanted, so no frame may pass unseen. */
  countsText: boolean;
  /** Whether it has a fault that is asked again for. */
  isFaulty(planner: Planner, ending: TryEnding): boolean;
  /** Takes the try's verdict, once. True sets the try aside, and is possible only if it `isReplaceable`. */
  judge(planner: Planner, ending: TryEnding, isReplaceable: boolean): boolean;
}

/** An upstream that has itself been silent for this many heartbeats of ours is left to time out. */
const MAX_KEEP_ALIVES = 40;

const ERRORS = {
  cut: "The upstream's stream ended before the reply was complete.",
  stalled: "The upstream stopped sending before the reply was complete.",
  unreadable: "The rest of the upstream's reply could not be relayed.",
};

/**
 * One try on its way through repair. It alone decides what is held, what goes out, and whether another try may still
 * replace it: see `TryState`. No public method throws.
 */
export class Attempt implements FrameListener {
  readonly watch: Watch;
  readonly reader: ReportingReader;
  readonly stops: Uint8Array;
  readonly parse = parseExact;
  private current: TryState;
  /** Why it was judged. */
  private ending: TryEnding | undefined;
  /** "overdue": the end mark has not followed the finish in time. */
  private finish: "none" | "seen" | "overdue" = "none";
  private hasInputEnded = false;
  private blocker: Blocker | undefined;
  private texts = 0;
  private keepAlives = 0;
  private seenActivity = 0;
  private readonly number: number;
  private readonly planner: Planner;
  private readonly queue: Queue;
  private readonly deadlines: Deadlines;
  private readonly intake = new Intake();
  private readonly reservation = new Reservation();
  private readonly tellWriter = (text: string) => this.outlet.writer.passed?.(text);
  private readonly onShutdown = () => this.unprompted(() => this.shutDown());

  /** What was mended goes into `treatments`, before the watch reports. */
  constructor(
    private readonly mending: Mending,
    private readonly job: Job,
    source: Source,
    private readonly head: Head,
    private readonly outlet: Outlet,
    private readonly treatments: Map<number, Treatment>,
    private readonly retry?: RetryContext,
    /** A timer or the shutdown has acted, and may have changed the state or sent something. */
    private readonly onChange?: () => void,
  ) {
    this.current = retry ? "open" : "committed";
    this.number = retry?.number ?? 1;
    this.stops = mending.stops;
    this.planner = new Planner(mending, job.request, clockOf(source), (error) => this.giveUp(error));
    this.planner.forRetry = retry !== undefined;
    this.reader = new ReportingReader(specOf(source.api), this.planner, head.header("content-type"));
    const plainHead = { status: head.status, header: head.header };
    this.watch = new Watch(mending.setup, source, plainHead, this.planner, this.reader);
    this.reader.listener = this;
    this.queue = new Queue(this.planner, outlet, this.number);
    this.deadlines = new Deadlines(retry?.holdMs ?? 0, (wait) => this.unprompted(() => this.onDue(wait)));
    this.deadlines.set("finish", this.isRefusal);
    mending.onShutdown.add(this.onShutdown);
  }

  get state(): TryState {
    return this.current;
  }

  /** How many frames have brought text, a piece of a call or other output. Undefined once no more are due. */
  get textFrames(): number | undefined {
    return this.isReading && this.finish === "none" && !this.isRefusal ? this.texts : undefined;
  }

  /** Its finish is held for what follows, so it must be read on even while the client is slow. */
  get awaitsEndMark(): boolean {
    return this.finish !== "none" && !this.queue.isEmpty;
  }

  write(chunk: Buffer): void {
    if (this.isReading) this.guarded(() => this.read(chunk));
    else {
      if (this.current === "passing") this.passOn(chunk);
      this.watch.write(chunk);
    }
  }

  /** The input has ended. The caller ends the watch, once it has sent what this gives the outlet. */
  end(how: InputEnd | "stalled"): void {
    if (!this.isReading) return;
    this.hasInputEnded = true;
    this.guarded(() => {
      if (this.isRefusal) return this.judge("refused");
      this.watch.reading.end(how === "stalled" ? "broke" : how);
      if (this.watch.reading.problem !== undefined) this.giveUp();
      else if (this.finish !== "none" || this.reader.ended || this.hasFailed) this.judge("finished");
      else this.judge(how === "stalled" ? how : "cut");
    });
  }

  /** No better try could be had, so the client gets this one, which was set aside. */
  resume(): void {
    this.hasInputEnded = true;
    this.guarded(() => {
      this.move("commit");
      if (this.ending === "looping") this.cutOff();
      else this.deliver(this.ending, true);
    });
  }

  /** Sends all that is held, with the edits made so far. Nothing more is mended, held or retried. */
  stopMending(): void {
    if (this.isReading) this.guarded(() => this.finishUnmended());
  }

  close(): void {
    this.move("close");
  }

  mayPass(choice: number, field: TextField | undefined): boolean {
    if (!this.isReading || !this.queue.isEmpty || !this.outlet.isInStep(this.number)) return false;
    if (this.retry?.countsText || (this.current === "open" && field !== "reasoning")) return false;
    const plan = this.planner.planOf(choice);
    if (plan && (field === undefined ? plan.holdsCalls : !plan.passesPlainText(field))) return false;
    this.planner.passing = this.tellWriter;
    return true;
  }

  passed(length: number): void {
    if (this.isReading) this.outlet.pass(this.intake.take(length));
  }

  expect(): void {
    this.planner.passing = undefined;
  }

  lead(length: number): void {
    const bytes = this.intake.take(length);
    // A byte-order mark in the middle of a reply would spoil its line.
    this.outlet.send(this.number > 1 ? Buffer.from(bytes.filter((byte) => byte <= 0x20)) : bytes);
  }

  frame(length: number, holds: Json | "skimmed" | "blank"): void {
    const { framing } = this.reader;
    if (framing === "array" || framing !== (this.retry?.framing ?? framing)) this.giveUp();
    if (!this.isReading) return;
    // The reader would take a fault of ours for one of the reply's, and stop watching.
    try {
      const held = this.heldFrameOf(this.intake.take(length), holds);
      this.queue.push(held);
      if (
        typeof holds !== "string" &&
        this.outlet.writer.follows?.(holds, this.number, this.planner.keptText) === false
      )
        this.leaveAlone();
      if (this.isReading) this.accept(held);
    } catch (error) {
      this.giveUp(error);
    }
  }

  private get isReading(): boolean {
    return this.current === "open" || this.current === "committed" || this.current === "finishing";
  }

  private get isRefusal(): boolean {
    return !isSuccess(this.head.status);
  }

  private get isStream(): boolean {
    return !this.isRefusal && this.reader.streamed === true;
  }

  private get hasFailed(): boolean {
    return this.planner.failure !== undefined;
  }

  /** Leaving a signed thought half way would give the client one that its provider refuses in the next turn. */
  private get isReplaceable(): boolean {
    return this.current === "open" && this.outlet.writer.canInterrupt?.() !== false;
  }

  /** The only place where the state changes. */
  private move(transition: TryTransition): void {
    const wasReading = this.isReading;
    this.current = stateAfter(this.current, transition);
    if (this.isReading) return;
    this.reader.listener = undefined;
    if (this.current === "aside") return;
    if (wasReading) this.planner.addTreatmentsTo(this.treatments);
    this.planner.stop();
    this.deadlines.stop();
    this.queue.take();
    this.intake.take();
    this.reservation.release();
    this.mending.onShutdown.delete(this.onShutdown);
  }

  private read(chunk: Buffer): void {
    this.keepAlives = 0;
    this.intake.begin(chunk);
    this.watch.write(chunk);
    if (this.watch.reading.problem !== undefined) this.giveUp();
    if (!this.isReading) return;
    const isOpen = this.current === "open";
    if (this.reader.ended || (isOpen && this.hasFailed)) this.judge("finished");
    else if (isOpen && this.planner.loopIsCertain && this.mayCutLoop()) this.judge("looping");
    // Only now, so that a reply which came in one piece is judged before any of it commits.
    else if (this.blocker === "answer" && this.retry?.holdMs === 0) this.commit();
    if (this.isReading || this.current === "aside") this.keepHeld();
    if (this.isRefusal && this.intake.kept.length > MAX_ERROR_BYTES) this.giveUp();
  }

  private heldFrameOf(bytes: Buffer, holds: Json | "skimmed" | "blank"): HeldFrame {
    const contents = this.planner.take();
    const isParsed = typeof holds !== "string";
    const frame = new Frame(bytes, this.reader.framing === "events", isParsed ? holds : undefined);
    if (!isParsed) return { contents, frame, role: holds };
    if (this.reader.ended) return { contents, frame, role: "end" };
    return { contents, frame, role: contents.failed ? undefined : this.outlet.writer.roleOf(holds) };
  }

  private accept({ contents, role }: HeldFrame): void {
    const { planner } = this;
    const { texts, calls, hasOtherOutput, finishes = [], failed } = contents;
    if (texts.length > 0 || calls || hasOtherOutput) this.texts++;
    if (this.current === "open" && planner.hasSeveralChoices) this.move("commit");
    if (failed && this.current !== "open") this.finishUnmended();
    if (role === "end" || !this.isReading) return;
    for (const choice of finishes) {
      if (this.finish === "none") this.finish = "seen";
      // Otherwise it waits for the usage, which may show a token limit or a thought that closed.
      const isPlain = this.current !== "open" && (planner.hasSeveralChoices || planner.hasAnswer(choice));
      if (isPlain) planner.conclude(choice, !this.isStream);
    }
    this.drain();
  }

  private drain(): void {
    const { current } = this;
    this.blocker = this.queue.drain(current === "open" ? "verdict" : current === "committed" ? "plan" : "nothing");
  }

  private commit(): void {
    if (this.current === "open") this.move("commit");
    this.drain();
  }

  private mayCutLoop(): boolean {
    return this.isReplaceable && !this.planner.ranServerTool && this.retry?.isFaulty(this.planner, "looping") === true;
  }

  private conclude(): void {
    const choices = this.planner.choiceIndexes;
    for (const choice of choices.length > 0 ? choices : [0]) this.planner.conclude(choice, !this.isStream);
  }

  /** Sets the try aside, or else gives it to the client. */
  private judge(ending: TryEnding): void {
    if (!this.isReading) return;
    if (ending === "refused") {
      const message = parseFailureIn(this.intake.kept.toString(), this.job.request.body, this.head.status);
      if (message !== undefined) this.planner.fail(message);
    }
    // Only a reply that the engine finished is mended at its end.
    if (ending !== "finished" && ending !== "looping") this.planner.settle();
    if (ending !== "looping" && ending !== "shutdown") this.conclude();
    if (!this.isSetAside(ending)) this.deliver(ending, this.number > 1);
  }

  private isSetAside(ending: TryEnding): boolean {
    if (this.ending !== undefined) return false;
    this.ending = ending;
    if (!this.retry?.judge(this.planner, ending, this.isReplaceable)) return false;
    this.move("setAside");
    this.pace();
    return true;
  }

  /** `wasRetried`: the reply is no longer the engine's alone, so a cut is not left for the client to notice. */
  private deliver(ending: TryEnding | undefined, wasRetried: boolean): void {
    if (ending === "looping" || (ending === "finished" && !this.reader.ended && !this.hasInputEnded)) {
      if (this.hasFailed) this.finishUnmended();
      else this.commit();
    } else if (ending === "shutdown") this.finishUnmended();
    else {
      this.queue.drain("nothing");
      if (this.isStream && (ending === "stalled" || (ending === "cut" && wasRetried))) this.fail(ERRORS[ending]);
      else {
        // Half a frame is of no use in a reply that has been renumbered.
        if (ending === "cut" && !this.outlet.isInStep(this.number)) this.intake.take();
        this.pass();
      }
    }
  }

  private finishUnmended(): void {
    this.planner.settle();
    if (this.current !== "finishing") this.move("stopMending");
    this.drain();
    if (this.outlet.isInStep(this.number)) this.pass();
  }

  /** What is held goes out as it came, and so does all that follows. */
  private pass(): void {
    const rest = [...this.queue.take(), this.intake.take()];
    this.move("pass");
    this.passOn(Buffer.concat(rest));
  }

  private passOn(bytes: Buffer): void {
    // An event after the end of a renumbered reply would reach the wrong item. A bare `[DONE]` does no harm.
    const isStray = this.reader.ended && !this.outlet.isInStep(this.number) && bytes.includes("{");
    if (isStray) this.move("endEarly");
    else this.outlet.send(bytes);
  }

  private cutOff(): void {
    this.planner.settle();
    this.queue.dropCalls();
    this.queue.drain("nothing");
    this.outlet.cutOff();
    this.move("endEarly");
  }

  private fail(message: string): void {
    this.move("endEarly");
    this.outlet.fail(message);
  }

  /** The stream breaks its protocol in a way that the writer cannot follow. */
  private leaveAlone(): void {
    if (this.isSetAside("unreadable")) return;
    if (this.outlet.isInStep(this.number)) this.pass();
    else this.finishUnmended();
  }

  /** The reply cannot be read any further, or there is a `fault` in repair itself. */
  private giveUp(fault?: unknown): void {
    if (fault !== undefined) this.mending.fault(fault);
    if (!this.isReading) return;
    try {
      if (this.isSetAside("unreadable")) return;
      if (!this.isStream || this.outlet.isInStep(this.number)) this.pass();
      else this.fail(ERRORS.unreadable);
    } catch (error) {
      this.mending.fault(error);
      if (this.isReading) this.move("endEarly");
    }
  }

  private shutDown(): void {
    if (this.current === "open") this.judge(this.finish === "none" ? "shutdown" : "finished");
    if (this.isReading) this.finishUnmended();
  }

  /** After a write: makes what is held our own, accounts for it, and sets the deadlines. */
  private keepHeld(): void {
    this.intake.keepRest();
    this.queue.copyBorrowed();
    if (!this.isReading) return;
    const bytes = this.planner.keptText * 2 + this.queue.bytes;
    try {
      if (this.current !== "finishing") this.reservation.resize(bytes);
      else if (bytes > MAX_BYTES.repair * 2) this.giveUp();
    } catch (error) {
      this.mending.fault(error);
      this.finishUnmended();
    }
    if (!this.queue.isEmpty || !this.deadlines.isIdle) this.pace();
  }

  private pace(): void {
    const { deadlines, queue, outlet, isReading } = this;
    if (outlet.activity !== this.seenActivity) deadlines.set("silence", false);
    this.seenActivity = outlet.activity;
    deadlines.set("silence", (this.current === "aside" || !queue.isEmpty) && this.keepAlives < MAX_KEEP_ALIVES);
    deadlines.set("heartbeat", isReading && queue.hasHeartbeats);
    deadlines.set("answer", isReading && this.blocker === "answer");
    deadlines.set("finish", isReading && (this.isRefusal || (this.finish === "seen" && !queue.isEmpty)));
    deadlines.set("endMark", this.current === "open" && this.finish === "overdue");
  }

  private onDue(wait: Wait): void {
    if (wait === "heartbeat") this.queue.sendHeartbeats();
    else if (wait === "answer") this.commit();
    else if (wait === "endMark") this.judge("finished");
    else if (wait === "finish") this.onFinishOverdue();
    else {
      this.keepAlives++;
      const isSilent = this.outlet.activity === this.seenActivity;
      if (isSilent && this.isStream) this.outlet.keepAlive(this.reader.framing === "events");
    }
    this.pace();
  }

  private onFinishOverdue(): void {
    if (this.isRefusal) {
      this.giveUp();
      return;
    }
    this.finish = "overdue";
    // Only the usage could tell that the thought had closed, so without it the thought is not sent as the answer.
    if (this.planner.awaitsUsage) this.planner.settle();
    this.conclude();
    if (!this.isReplaceable || !this.retry?.isFaulty(this.planner, "finished")) this.judge("finished");
  }

  private guarded(step: () => void): void {
    try {
      asAdmitted(step);
    } catch (error) {
      this.giveUp(error);
    }
  }

  /** For a step that no caller is waiting on. */
  private unprompted(step: () => void): void {
    this.guarded(step);
    this.onChange?.();
  }
}
