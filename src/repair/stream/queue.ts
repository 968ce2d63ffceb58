import type { Addition } from "../../apis/writing.js";
import type { Frame } from "../../wire/frame.js";
import { changeOf, editOf } from "./change.js";
import type { Outlet } from "./outlet.js";
import type { Contents, Planner } from "./planner.js";

export interface HeldFrame {
  frame: Frame;
  contents: Contents;
  /** "blank" holds no document, as a comment does. "skimmed" only adds text. "end" is the API's end mark. */
  role: "blank" | "heartbeat" | "opener" | "skimmed" | "end" | undefined;
}

/** What the first frame in the queue waits for. */
export type Blocker =
  /** More text, or the end of the reply, to decide on a mend. */
  | "plan"
  /** The try's verdict, since it has an answer's text. */
  | "answer"
  /** The try's verdict, since it has a call or an ending. */
  | "ending";

/** About what the runtime adds to a frame's bytes: for any frame, and for each byte of a parsed one. */
const FRAME_BYTES = 400;
const PARSED_FACTOR = 3;
/** How many frames may stand between an answer's opener and its first text. */
const LOOKAHEAD = 16;
const NO_ADDITIONS: ReadonlyMap<number, Addition> = new Map();

const sizeOf = ({ frame, role }: HeldFrame) =>
  FRAME_BYTES + frame.bytes.length * (role === "skimmed" ? 1 : PARSED_FACTOR);

const isHeartbeat = ({ role }: HeldFrame) => role === "blank" || role === "heartbeat";

/** One try's frames that have not gone out, in order. `Attempt` says how far they may go. */
export class Queue {
  private frames: HeldFrame[] = [];
  private head = 0;
  private size = 0;
  private heartbeats = 0;
  /** How many of the last frames' bytes are still the caller's. */
  private borrowed = 0;
  /** A call's markup leaves a long run of frames with nothing in them. The writer sees the first, and nobody the rest. */
  private lastWasEmptied = false;
  private readonly added = new Set<number>();

  constructor(
    private readonly planner: Planner,
    private readonly outlet: Outlet,
    private readonly source: number,
  ) {}

  get isEmpty(): boolean {
    return this.head === this.frames.length;
  }

  get bytes(): number {
    return this.size;
  }

  get hasHeartbeats(): boolean {
    return this.heartbeats > 0;
  }

  push(held: HeldFrame): void {
    this.frames.push(held);
    this.borrowed++;
    this.count(held, 1);
  }

  /** The caller may reuse its buffer once its write is done. */
  copyBorrowed(): void {
    const { frames } = this;
    for (let at = Math.max(this.head, frames.length - this.borrowed); at < frames.length; at++) {
      const { frame } = frames[at] as HeldFrame;
      frame.bytes = Buffer.from(frame.bytes);
    }
    this.borrowed = 0;
  }

  /** Sends frames until one must wait: for the verdict or a plan, for a plan alone, or for nothing. */
  drain(waitsFor: "verdict" | "plan" | "nothing"): Blocker | undefined {
    let blocker: Blocker | undefined;
    for (let held = this.frames[this.head]; held !== undefined; held = this.frames[this.head]) {
      // An opener goes with the text that it opens, which may turn out to be no answer.
      const leader = held.role === "opener" ? this.leader() : held;
      if (waitsFor !== "nothing") blocker = leader ? this.blockerOf(leader, waitsFor === "verdict") : "plan";
      if (blocker) break;
      const postponed = leader !== held && leader?.contents.texts.some((piece) => editOf(this.planner, piece));
      this.send(held, postponed === true, false);
      this.count(held, -1);
      this.head++;
    }
    if (this.head > 0 && this.head * 2 >= this.frames.length) this.keepOnly(this.waiting);
    return blocker;
  }

  sendHeartbeats(): void {
    const { waiting } = this;
    this.keepOnly(waiting.filter((held) => !isHeartbeat(held)));
    for (const held of waiting.filter(isHeartbeat)) {
      this.count(held, -1);
      this.send(held, false, true);
    }
  }

  /** Drops the first call and all that follows it. */
  dropCalls(): void {
    const { waiting } = this;
    const first = waiting.findIndex(({ contents }) => contents.calls);
    if (first >= 0) this.keepOnly(waiting.slice(0, first));
  }

  /** Empties it, and gives the frames as they came. */
  take(): Buffer[] {
    const { waiting } = this;
    this.keepOnly([]);
    this.size = this.heartbeats = 0;
    return waiting.map(({ frame }) => frame.bytes);
  }

  private get waiting(): HeldFrame[] {
    return this.frames.slice(this.head);
  }

  private keepOnly(frames: HeldFrame[]): void {
    this.frames = frames;
    this.head = 0;
  }

  private count(held: HeldFrame, sign: 1 | -1): void {
    this.size += sign * sizeOf(held);
    if (isHeartbeat(held)) this.heartbeats += sign;
  }

  private leader(): HeldFrame | undefined {
    const ahead = this.frames.slice(this.head, this.head + LOOKAHEAD);
    const leader = ahead.find((held) => held.role !== "opener" && !isHeartbeat(held));
    return leader ?? (ahead.length === LOOKAHEAD ? ahead[0] : undefined);
  }

  private blockerOf({ contents, role }: HeldFrame, awaitsVerdict: boolean): Blocker | undefined {
    const { planner } = this;
    const { texts, calls, finishes, failed } = contents;
    for (const { choice, field, start, text } of texts) {
      const plan = planner.planOf(choice);
      if (plan && start + text.length > plan.safeLength(field)) return "plan";
    }
    if (awaitsVerdict && (calls || finishes || failed || role === "end")) return "ending";
    if (awaitsVerdict && this.hasAnswer(contents)) return "answer";
    if (calls?.some(({ choice }) => planner.planOf(choice)?.holdsCalls)) return "plan";
    return finishes?.some((choice) => !planner.conclusions.has(choice)) ? "plan" : undefined;
  }

  private hasAnswer({ texts, hasOtherOutput }: Contents): boolean {
    const isVisible = (piece: Contents["texts"][number]) => /\S/.test(editOf(this.planner, piece)?.kept ?? piece.text);
    return hasOtherOutput === true || texts.some((piece) => piece.field === "content" && isVisible(piece));
  }

  private send(held: HeldFrame, postponed: boolean, overtakes: boolean): void {
    const { planner, outlet, source } = this;
    const { frame, role, contents } = held;
    const [first] = contents.texts;
    const edited = role === "skimmed" && first ? editOf(planner, first) : undefined;
    const isEmptied = edited !== undefined && edited.kept === "" && edited.moved === "";
    if (role === "blank") outlet.send(frame.bytes, overtakes);
    else if (role === "skimmed" && first && !edited && outlet.isInStep(source)) {
      outlet.writer.passed?.(first.text);
      outlet.pass(frame.bytes);
    } else if (!(isEmptied && this.lastWasEmptied)) {
      const additions = this.additionsFor(held);
      outlet.write(frame, { source, postponed, overtakes, additions, ...changeOf(planner, contents) });
    }
    this.lastWasEmptied = isEmptied;
    planner.markSent(contents);
  }

  /** A choice's addition goes with its finish, or else with the end mark. */
  private additionsFor({ role, contents }: HeldFrame): ReadonlyMap<number, Addition> {
    const choices = role === "end" ? this.planner.choiceIndexes : contents.finishes;
    if (choices === undefined) return NO_ADDITIONS;
    const additions = new Map<number, Addition>();
    for (const choice of choices) {
      const addition = this.planner.conclusions.get(choice)?.addition;
      if (addition && !this.added.has(choice)) additions.set(choice, addition);
      this.added.add(choice);
    }
    return additions;
  }
}
