import { MAX_ERROR_BYTES, parseFailureIn } from "../../apis/parse-failure.js";
import type { ReplyReader } from "../../apis/reply.js";
import type { Treatment } from "../../detect/report.js";
import { clockOf, type Head, isSuccess, type Source } from "../../watch/source.js";
import { Watch } from "../../watch/watch.js";
import type { InputEnd, TextField } from "../../wire/events.js";
import type { Json } from "../../wire/json.js";
import { MAX_BYTES } from "../../wire/limits.js";
import type { Job, Mending } from "../mending.js";
import type { RetriedTry } from "../retry/retrier.js";
import { Deadlines, type Wait } from "./deadlines.js";
import { type FrameOwner, FrameSource } from "./frames.js";
import { asAdmitted, Reservation } from "./memory.js";
import type { Outlet } from "./outlet.js";
import { Planner } from "./planner.js";
import { type Blocker, type HeldFrame, Queue } from "./queue.js";
import { stateAfter, type TryEnding, type TryState, type TryTransition } from "./states.js";

const ERRORS = {
  cut: "The upstream's stream ended before the reply was complete.",
  stalled: "The upstream stopped sending before the reply was complete.",
  unreadable: "The rest of the upstream's reply could not be relayed.",
};

/**
 * One try on its way through repair. It alone decides what is held, what goes out, and whether another try may still
 * replace it: see `TryState`. No public method throws.
 */
export class Attempt implements FrameOwner {
  readonly reader: ReplyReader;
  private current: TryState;
  /** Why it was judged. */
  private ending: TryEnding | undefined;
  /** "overdue": the end mark has not followed the finish in time. */
  private finish: "none" | "seen" | "overdue" = "none";
  private hasInputEnded = false;
  private blocker: Blocker | undefined;
  private texts = 0;
  private readonly number: number;
  private readonly watch: Watch;
  private readonly planner: Planner;
  private readonly frames: FrameSource;
  private readonly queue: Queue;
  private readonly deadlines: Deadlines;
  private readonly reservation = new Reservation();
  private readonly onShutdown = () => this.unprompted(() => this.shutDown());

  /**
   * What was mended goes into `treatments`, before the watch reports. `onChange` is called when a timer or the
   * shutdown has acted, and may have changed the state or sent something.
   */
  constructor(
    private readonly mending: Mending,
    private readonly job: Job,
    private readonly reply: { source: Source; head: Head },
    private readonly outlet: Outlet,
    private readonly treatments: Map<number, Treatment>,
    private readonly onChange?: () => void,
    private readonly retry?: RetriedTry,
  ) {
    const { source, head } = reply;
    this.current = retry ? "open" : "committed";
    this.number = retry?.number ?? 1;
    this.planner = new Planner(mending, job, clockOf(source), (error) => this.giveUp(error));
    this.frames = new FrameSource(source, head, mending.stops, this.planner, outlet, this);
    this.reader = this.frames.reader;
    this.watch = new Watch(mending.setup, source, { ...head, encoded: false }, this.planner, this.reader);
    this.queue = new Queue(this.planner, outlet, this.number);
    this.deadlines = new Deadlines(retry?.options.holdMs ?? 0, (wait) => this.unprompted(() => this.onDue(wait)));
    this.deadlines.set("finish", this.isRefusal);
    mending.onShutdown.add(this.onShutdown);
  }

  get state(): TryState {
    return this.current;
  }

  get takesInput(): boolean {
    return this.current !== "aside" && this.current !== "closed";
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
    if (this.current === "passing") this.passOn(chunk);
    this.guarded(this.isReading ? () => this.read(chunk) : () => this.watch.write(chunk));
  }

  /** The input has ended. Call `endWatch` once what this gives the outlet has been sent. */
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

  /** The watcher reports on the try, if it has not yet. */
  endWatch(how: InputEnd): void {
    asAdmitted(() => this.watch.end(how));
  }

  close(): void {
    this.move("close");
  }

  letsPass(field: TextField | undefined): boolean {
    if (!this.queue.isEmpty || !this.outlet.isInStep(this.number)) return false;
    // A frame that passes unseen may be a heartbeat in a token's envelope, which must not hide a stall.
    return !this.retry?.options.stallMs && (this.current !== "open" || field === "reasoning");
  }

  takesFrame(): boolean {
    const { framing } = this.reader;
    if (framing === "array" || framing !== (this.retry?.framing ?? framing)) this.giveUp();
    return this.isReading;
  }

  onFrame(held: HeldFrame, document: Json | undefined): void {
    try {
      this.queue.push(held);
      if (document && this.outlet.writer.follows?.(document, this.number, this.planner.keptText) === false)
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
    return !isSuccess(this.reply.head.status);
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
    this.frames.stop();
    if (wasReading) this.planner.addTreatmentsTo(this.treatments, this.current !== "aside");
    if (this.current === "aside") return;
    this.planner.stop();
    this.deadlines.stop();
    this.queue.take();
    this.frames.take();
    this.reservation.release();
    this.mending.onShutdown.delete(this.onShutdown);
  }

  private read(chunk: Buffer): void {
    const { keptText } = this.planner;
    this.outlet.heardUpstream();
    this.frames.begin(chunk);
    this.watch.write(chunk);
    if (this.watch.reading.problem !== undefined) this.giveUp();
    // Most writes pass whole, and their text waits in the reader's batch, so nothing below can have changed.
    if (!this.isReading || (this.frames.passedWhole && keptText === this.planner.keptText)) return;
    const isOpen = this.current === "open";
    if (this.reader.ended || (isOpen && this.hasFailed)) this.judge("finished");
    else if (isOpen && this.planner.loopIsCertain && this.mayCutLoop()) this.judge("looping");
    // Only now, so that a reply which came in one piece is judged before any of it commits.
    else if (this.blocker === "answer" && !this.retry?.options.holdMs) this.commit();
    if (this.isReading || this.current === "aside") this.keepHeld();
    if (this.isRefusal && this.frames.kept.length > MAX_ERROR_BYTES) this.giveUp();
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
      const message = parseFailureIn(this.frames.kept.toString(), this.job.request.body, this.reply.head.status);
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
        if (ending === "cut" && !this.outlet.isInStep(this.number)) this.frames.take();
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
    const rest = [...this.queue.take(), this.frames.take()];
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
    if (this.isRefusal) this.giveUp();
    else if (this.current === "open") this.judge(this.finish === "none" ? "shutdown" : "finished");
    if (this.isReading) this.finishUnmended();
  }

  /** After a write: makes what is held our own, accounts for it, and sets the deadlines. */
  private keepHeld(): void {
    this.frames.keepRest();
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
    const { deadlines, queue, isReading } = this;
    const holds = isReading && !queue.isEmpty;
    if (this.outlet.hasSentSinceAsked()) deadlines.set("silence", false);
    deadlines.set("silence", holds || this.current === "aside");
    deadlines.set("heartbeat", holds && queue.hasHeartbeats);
    deadlines.set("answer", holds && this.blocker === "answer");
    deadlines.set("finish", (holds && this.finish === "seen") || (isReading && this.isRefusal));
    deadlines.set("endMark", holds && this.finish === "overdue");
  }

  private onDue(wait: Wait): void {
    if (wait === "heartbeat") this.queue.sendHeartbeats();
    else if (wait === "answer") this.commit();
    else if (wait === "silence") this.outlet.keepAlive(this.isStream ? this.reader.framing : undefined);
    else if (this.isRefusal) this.giveUp();
    else this.onFinishOverdue(wait === "endMark");
    this.pace();
  }

  /** A healthy finish goes out after the short wait. A retry or a misroute's mend is worth the long one. */
  private onFinishOverdue(isLastWait: boolean): void {
    const { planner } = this;
    this.finish = "overdue";
    if (planner.awaitsUsage && !isLastWait) return;
    // Only the usage could tell that the thought had closed, so without it the thought is not sent as the answer.
    if (planner.awaitsUsage) planner.settle();
    this.conclude();
    if (isLastWait || !this.isReplaceable || !this.retry?.isFaulty(planner, "finished")) this.judge("finished");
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
