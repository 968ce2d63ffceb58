import { FastPath } from "../wire/envelope/index.js";
import { EventRelay } from "../wire/envelope/relay.js";
import { load, scratch } from "../wire/envelope/scratch.js";
import type { Carrier, DocumentReader, ReplyEvents } from "../wire/events.js";
import { ArrayFramer, type Framer, type Frames, JsonFramer, SseFramer } from "../wire/framing.js";
import { indexOf, isObject, listOf, objectOf, parseJson } from "../wire/json.js";
import { Unreadable } from "../wire/limits.js";
import { type Framing, framingOf, isStreamType, skipLeading } from "../wire/sniff.js";
import type { ApiSpec } from "./api.js";
import { errorMessage, REPEAT_MARK } from "./fields.js";

const FRAMERS = { events: SseFramer, json: JsonFramer, array: ArrayFramer };
/** Some gateways keep a stream alive with `data: ping` or the like. */
const KEEP_ALIVE = /^\s*(?:\[?[a-z][a-z _-]{0,20}\]?)?\s*$/i;

/** A reply's uncompressed bytes to events. Each method may throw `Unreadable`; call `release` when done. */
export class ReplyReader implements Frames {
  /** Some document was this API's own, and no mere error. */
  recognised = false;
  /** The API's end mark has come. Nothing after it is read. */
  ended = false;
  framing: Framing | undefined;
  protected readonly fastPath: FastPath;
  private readonly relay: EventRelay;
  private readonly read: DocumentReader;
  private framer: Framer | undefined;
  private shape: "piece" | "whole" | undefined;
  private sawForeign = false;
  private documents = 0;
  private ending: "ended" | "aborted" | undefined;

  constructor(
    private readonly api: ApiSpec,
    events: ReplyEvents,
    private readonly contentType = "",
    private readonly skims = true,
  ) {
    this.fastPath = new FastPath(events, api.keys);
    this.relay = new EventRelay(events);
    this.read = api.reader(this.relay);
  }

  /** Undefined if neither the reply nor its content type tells. */
  get streamed(): boolean | undefined {
    if (this.shape === "piece" || this.framing === "array" || isStreamType(this.contentType)) return true;
    return this.shape === "whole" ? false : undefined;
  }

  /** It came as one JSON body. Such a body may lack its finish, but it is no stream that could have been cut. */
  get isOneBody(): boolean {
    return this.framing === "json" && this.documents <= 1 && !isStreamType(this.contentType);
  }

  write(chunk: Uint8Array | string): void {
    const length = load(chunk);
    if (length >= 0) this.readScratch(length);
    else if (typeof chunk === "string") this.write(Buffer.from(chunk));
    else {
      for (let at = 0; at < chunk.length; at += scratch.length) this.write(chunk.subarray(at, at + scratch.length));
    }
  }

  /** In the place of `write`, for a chunk that is already parsed. */
  chunk(value: unknown): void {
    this.relay.joinsTexts = this.skims;
    this.document(value);
  }

  end(aborted: boolean): void {
    this.ending = aborted ? "aborted" : "ended";
    this.relay.flush();
    this.fastPath.flush();
    this.readLastFrame();
    if (this.shape !== undefined || aborted) return;
    if (this.sawForeign || !this.streamed || this.framing === "array") throw this.foreign();
  }

  release(): void {
    this.framer?.release();
    this.fastPath.forget();
  }

  payload(text: string, isUnnamed = false): void {
    const value = text.startsWith("[DONE]") ? undefined : this.parse(text);
    if (value !== undefined) this.document(value, undefined, isUnnamed);
    else if (text.trim() === "[DONE]") {
      this.relay.close();
      this.ended = true;
    } else if (!KEEP_ALIVE.test(text) && !this.diedInFrame()) throw new Unreadable("the reply holds invalid JSON");
  }

  document(value: unknown, _text?: string, isUnnamed = false): void {
    const isBody = this.framing === "json" && this.documents === 0;
    const carrier: Carrier = isUnnamed ? "unnamed_event" : isBody ? "body" : "event";
    this.documents++;
    const shape = isObject(value) ? this.read(value, carrier) : undefined;
    if (shape === undefined) this.sawForeign = true;
    else if (this.shape !== "piece") this.shape = shape;
    for (const choice of listOf(objectOf(value)[REPEAT_MARK])) this.relay.sign(indexOf(choice, 0), "repeats_reasoning");
    this.recognised ||= isObject(value) && this.api.recognises(value);
    // Some chat streams end in a whole reply, and only then send their usage and `[DONE]`.
    this.ended ||= this.relay.closed && (shape === "piece" || this.framing === "json");
  }

  error(text: string): void {
    this.documents++;
    this.relay.fail(errorMessage(parseJson(text) ?? text));
    this.shape ??= "piece";
  }

  protected parse(text: string): unknown {
    return parseJson(text);
  }

  /** Where the reply starts, after any whitespace or byte-order mark. */
  protected skipLead(length: number): number {
    return skipLeading(scratch, length);
  }

  protected skim(from: number, to: number): number {
    return this.fastPath.skim(from, to);
  }

  /** Reads up to the end of one frame, and returns where it stopped. */
  protected readFrame(framer: Framer, from: number, to: number): number {
    const { documents } = this;
    const isFromItsStart = framer.idle && this.skims;
    const at = framer.next(scratch, from, to);
    if (this.documents === documents) return at;
    this.fastPath.learn(this.relay.takeSoleText(), isFromItsStart ? { from, to: at } : undefined);
    return at;
  }

  /** It may lack its terminator. */
  protected readLastFrame(): void {
    if (!this.ended) this.framer?.end();
  }

  private readScratch(length: number): void {
    let at = this.framer === undefined ? this.chooseFramer(length) : 0;
    const { framer } = this;
    while (framer !== undefined && at < length && !this.ended) {
      if (framer.idle) at = this.skim(at, length);
      if (at === length) return;
      this.fastPath.flush();
      at = this.readFrame(framer, at, length);
    }
  }

  private chooseFramer(length: number): number {
    const at = this.skipLead(length);
    if (at === length) return at;
    this.framing = framingOf(scratch[at] as number, this.contentType);
    if (this.framing === undefined) throw this.foreign();
    this.framer = new FRAMERS[this.framing](this);
    return at;
  }

  /** Half a last frame is an interruption. Half of a body that was meant to be whole is not. */
  private diedInFrame(): boolean {
    if (this.ending === "ended") return this.streamed === true;
    return this.ending === "aborted";
  }

  private foreign(): Unreadable {
    return new Unreadable(`the reply is not in the ${this.api.id} API's format`);
  }
}
