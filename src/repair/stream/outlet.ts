import type { Change, Writer } from "../../apis/writing.js";
import type { Frame } from "../../wire/frame.js";
import type { Framing } from "../../wire/sniff.js";

const COMMENT = Buffer.from(": keep-alive\n\n");
/** An upstream that has itself been silent for this many keep-alives is left to time out. */
const MAX_KEEP_ALIVES = 40;
const NOTHING = Buffer.alloc(0);

/** The client's end of one reply, which may be made of several tries. */
export class Outlet {
  private isEdited = false;
  private hasSent = false;
  private keepAlives = 0;
  /** The try whose frames the writer had last. */
  private source: number | undefined;
  private lastPassed: Buffer = NOTHING;
  /** What the last frame lacks, which must go before anything that follows it. */
  private terminator: string | undefined;

  /** `sink` may not keep the bytes beyond the write that brought them. */
  constructor(
    readonly writer: Writer,
    private readonly sink: (bytes: Buffer) => void,
  ) {}

  /** The client has got something other than the bytes that came. */
  get changed(): boolean {
    return this.isEdited;
  }

  hasSentSinceAsked(): boolean {
    const { hasSent } = this;
    this.hasSent = false;
    return hasSent;
  }

  heardUpstream(): void {
    this.keepAlives = 0;
  }

  /** Whether this try's bytes, as they came, would be a valid sequel to what the client has. */
  isInStep(source: number): boolean {
    return source === (this.source ?? source) && this.writer.isInStep(source);
  }

  /** Bytes that the writer has no use for. `isChange`: they are ours, or out of their place. */
  send(bytes: Buffer, isChange = false): void {
    this.isEdited ||= isChange;
    if (bytes.length === 0) return;
    this.hasSent = true;
    if (this.terminator) this.sink(Buffer.from(this.terminator));
    this.terminator = undefined;
    this.sink(bytes);
  }

  /** Whitespace before a try. A byte-order mark in the middle of a reply would break its line. */
  lead(bytes: Buffer): void {
    this.send(this.source === undefined ? bytes : Buffer.from(bytes.filter((byte) => byte <= 0x20)));
  }

  /** Frames that only add to the text that is being written. */
  pass(bytes: Buffer): void {
    this.lastPassed = bytes;
    this.send(bytes);
  }

  write(frame: Frame, change: Change): void {
    if (change.source !== (this.source ?? change.source)) this.sendMade(this.writer.interrupt(this.lastPassed));
    this.source = change.source;
    const frames = this.writer.rewrite(frame, change);
    if (frames.length === 1 && frames[0] === frame) this.sendFrame(frame, change.overtakes);
    else this.sendMade(frames);
  }

  /** Ends the reply as the token limit would. */
  cutOff(): void {
    this.sendMade([...this.writer.interrupt(this.lastPassed), ...this.writer.cutOff()]);
  }

  /** Ends the reply in its API's error. */
  fail(message: string): void {
    this.sendMade(this.writer.fail(message, this.lastPassed));
  }

  /** `framing` is undefined for a reply that is no stream, and can carry none. */
  keepAlive(framing: Framing | undefined): void {
    if (framing === undefined || this.hasSent || this.keepAlives++ >= MAX_KEEP_ALIVES) return;
    this.send((framing === "events" ? COMMENT : this.writer.heartbeat?.().bytes) ?? NOTHING, true);
  }

  private sendMade(frames: Frame[]): void {
    this.isEdited = true;
    for (const frame of frames) this.sendFrame(frame);
  }

  private sendFrame({ bytes, isEvent, isUnterminated }: Frame, isChange = false): void {
    this.send(bytes, isChange);
    if (isUnterminated) this.terminator = isEvent ? "\n\n" : "\n";
  }
}
