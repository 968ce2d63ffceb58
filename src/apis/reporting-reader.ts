// The reader that repair uses. It reads as any other does, and also reports where each frame ends.
import type { TextField } from "../wire/events.js";
import type { Framer } from "../wire/framing.js";
import { type Json, objectOf, parseJson } from "../wire/json.js";
import { ReplyReader } from "./reply.js";

/** It is told where each frame ends, once that frame's events have fired. */
export interface FrameListener {
  /** First bytes of what may start a marker. */
  readonly stops: Uint8Array;
  /** It keeps every digit, as a document that may be written again must. */
  parse(text: string): unknown;
  /** Whether frames that only add to this text may pass unseen, their events following in batches. */
  mayPass(choice: number, field: TextField | undefined): boolean;
  passed(length: number): void;
  /** Those batches are over, and events belong to the next frame again. */
  expect(): void;
  /** Whitespace or a byte-order mark before the reply. */
  lead(length: number): void;
  /** "skimmed": the fast path read it, and made no document. "blank": a comment or the like. */
  frame(length: number, holds: Json | "skimmed" | "blank", isUnterminated?: boolean): void;
}

export class ReportingReader extends ReplyReader {
  /** It may be taken away at any time, even from inside one of its own methods. */
  listener: FrameListener | undefined;
  /** The open frame's length so far, and what it turned out to hold. */
  private frameLength = 0;
  private held: Json | undefined;

  override payload(text: string, isUnnamed?: boolean): void {
    super.payload(text, isUnnamed);
    if (this.ended) this.held ??= {};
  }

  override document(parsed: unknown, text?: string, isUnnamed?: boolean): void {
    const value = text !== undefined && this.listener ? this.listener.parse(text) : parsed;
    this.held = objectOf(value);
    super.document(value, undefined, isUnnamed);
  }

  override error(text: string): void {
    this.held = objectOf(parseJson(text));
    super.error(text);
  }

  protected override parse(text: string): unknown {
    return this.listener ? this.listener.parse(text) : parseJson(text);
  }

  protected override skipLead(length: number): number {
    const at = super.skipLead(length);
    if (at > 0) this.listener?.lead(at);
    return at;
  }

  protected override skim(from: number, to: number): number {
    const { fastPath, listener } = this;
    if (listener === undefined) return fastPath.skim(from, to);
    let at = from;
    for (let { target } = fastPath; target !== undefined && at < to && this.listener; { target } = fastPath) {
      if (listener.mayPass(target.choice, target.field)) {
        const start = at;
        at = fastPath.skimUntil(at, to, listener.stops);
        if (at > start) listener.passed(at - start);
        if (at === to) break;
      }
      fastPath.flush();
      listener.expect();
      const end = fastPath.skimOne(at, to);
      if (end === at) break;
      listener.frame(end - at, "skimmed");
      at = end;
    }
    return at;
  }

  protected override readFrame(framer: Framer, from: number, to: number): number {
    const at = super.readFrame(framer, from, to);
    this.frameLength += at - from;
    if (this.held !== undefined || framer.idle) this.reportFrame();
    return at;
  }

  protected override readLastFrame(): void {
    this.listener?.expect();
    super.readLastFrame();
    if (this.held !== undefined) this.reportFrame(true);
  }

  private reportFrame(isUnterminated = false): void {
    const { frameLength, held } = this;
    this.frameLength = 0;
    this.held = undefined;
    this.listener?.frame(frameLength, held ?? "blank", isUnterminated);
  }
}
