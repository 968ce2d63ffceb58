import { type Api, specOf } from "../apis/index.js";
import { ReplyReader } from "../apis/reply.js";
import type { RequestFacts } from "../apis/request.js";
import type { ReplyJudge } from "../detect/judge.js";
import type { Verdict } from "../detect/report.js";
import { budget } from "../wire/budget.js";
import type { InputEnd } from "../wire/events.js";
import { Unreadable } from "../wire/limits.js";

/** JSON that is kept for its schema may fill only this much of the budget, since every other rule can do without it. */
const KEPT_SHARE = 0.75;

/**
 * The one driver: a reply's plain bytes or parsed chunks in, verdicts out. The watcher, repair and the command line
 * all read through it. A reply that cannot be read stops it, and `problem` says why; feeding it never throws.
 */
export class Reading {
  /** An `Unreadable`, or else a fault of our own. */
  problem: unknown;
  private reserved = 0;

  constructor(
    api: Api,
    readonly judge: ReplyJudge,
    contentType: string,
    readonly reader = new ReplyReader(specOf(api), judge, contentType),
  ) {
    judge.allowance.hasRoom = (characters) => this.reserve(characters * 2);
  }

  write(chunk: Uint8Array | string): void {
    if (this.problem !== undefined) return;
    try {
      this.reader.write(chunk);
      this.checkLimits();
    } catch (error) {
      this.giveUp(error);
    }
  }

  /** Any other step of the reader's. `write` is apart because it must not allocate. */
  feed(step: (reader: ReplyReader) => void): void {
    if (this.problem !== undefined) return;
    try {
      step(this.reader);
      this.checkLimits();
    } catch (error) {
      this.giveUp(error);
    }
  }

  end(how: InputEnd): void {
    this.feed((reader) => reader.end(how === "broke" || how === "left"));
    const isStream = this.reader.streamed === true && !this.reader.isOneBody;
    this.judge.upstreamLeft ||= isStream && (how === "ended" || how === "broke");
    this.release();
  }

  giveUp(problem: unknown): void {
    this.problem ??= problem ?? new Error("reading failed");
    this.release();
  }

  verdicts(request: RequestFacts): Verdict[] {
    const stream = this.reader.streamed ?? request.stream;
    return this.judge.verdicts({ request, stream, unreadable: this.problem !== undefined });
  }

  release(): void {
    this.reader.release();
    budget.release(this.reserved);
    this.reserved = 0;
  }

  private reserve(bytes: number): boolean {
    if (!budget.hasRoom(bytes, KEPT_SHARE)) return false;
    budget.reserve(bytes);
    this.reserved += bytes;
    return true;
  }

  private checkLimits(): void {
    if (this.judge.pastLimit !== undefined) throw new Unreadable(this.judge.pastLimit, "limit");
  }
}
