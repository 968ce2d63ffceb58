// The fast path. An engine repeats one envelope around every token, so after parsing one such frame
// this folder checks later frames against its bytes, and hands their text on many tokens at a time. Any
// difference sends the frame down the plain path. test/wire/envelope.test.ts proves the two paths equal.
import type { Finish, ReplyEvents, TextField } from "../events.js";
import { Joiner } from "./joiner.js";
import { BATCH_BYTES, emit, Lane, type Target } from "./lane.js";
import { decode, holdsAny } from "./scratch.js";
import { type EnvelopeKeys, match, matched, templateOf } from "./template.js";

const MAX_LANES = 16;
const MAX_PATIENCE = 256;

/** Listens to the plain path's events, to learn what a frame means, and passes them on. */
export class Envelope implements ReplyEvents {
  /** The reader has said that the reply closed properly. */
  closed = false;
  /** The lane of the last frame. */
  private lane: Lane | undefined;
  private joiner: Joiner | undefined;
  private hits = 0;
  private patience = 0;
  private wait = 0;

  // What the plain path made of the last frame.
  private eventCount = 0;
  private payload = "";
  private heard: Target | undefined;

  constructor(
    private readonly events: ReplyEvents,
    private keys: EnvelopeKeys,
  ) {}

  /** Where the last frame put its text, if others like it can be skimmed. */
  get target(): Target | undefined {
    return this.lane?.target;
  }

  get onlyLane(): Lane | undefined {
    return this.lane?.next === this.lane ? this.lane : undefined;
  }

  /** Reads every frame in a row that fits some lane, and returns where the first other one starts. */
  skim(from: number, to: number): number {
    let at = from;
    while (at < to) {
      const end = this.find(at, to);
      if (end < 0) break;
      (this.lane as Lane).gather(matched.from, matched.to, BATCH_BYTES);
      at = end;
    }
    return at;
  }

  /**
   * The same for the frames that go to `target` alone, up to a text that holds one of `stops`. Its caller may cut a
   * loop in mid-stream, so the batches stay small.
   */
  skimUntil(from: number, to: number, stops: Uint8Array): number {
    const lane = this.lane as Lane;
    let at = from;
    while (at < to) {
      const end = match(lane.template, at, to);
      if (end < 0 || holdsAny(stops, matched.from, matched.to)) break;
      lane.gather(matched.from, matched.to, BATCH_BYTES / 4);
      this.hits++;
      at = end;
    }
    return at;
  }

  /** Hands on one frame's text at once, if it fits some lane. Returns where it ends, or else `from`. */
  skimOne(from: number, to: number): number {
    const end = this.find(from, to);
    if (end < 0) return from;
    (this.lane as Lane).emit(decode(matched.from, matched.to));
    return end;
  }

  /** Hands on what has been gathered. Due before the plain path reads on, and when the reply ends. */
  flush(): void {
    this.joiner?.interrupt();
    if (this.lane) for (const lane of this.lanes) lane.flush();
  }

  /** The reply comes as parsed chunks. */
  join(): void {
    this.joiner ??= new Joiner(this.events);
  }

  /** The plain path is about to read a document. */
  listen(): void {
    this.eventCount = 0;
    this.heard = undefined;
  }

  /** It has read one, which may have changed what later frames mean, unless it only added to a new choice. */
  review(): void {
    if (this.eventCount !== 1) this.heard = undefined;
    if (this.lane === undefined) return;
    const { heard, lanes } = this;
    const known = lanes.find(({ target }) => target.choice === heard?.choice)?.target;
    if (heard && !known && lanes.length < MAX_LANES) return;
    if (known && known.field === heard?.field && known.call === heard?.call)
      this.keys = { ...this.keys, steady: undefined };
    // A stream that never repeats itself must not pay for learning at every frame.
    this.patience = this.hits > 1 ? 0 : Math.min(MAX_PATIENCE, this.patience * 2 + 1);
    this.wait = this.patience >> 1;
    this.hits = 0;
    this.release();
  }

  release(): void {
    for (const lane of this.lanes) lane.release();
    this.lane = undefined;
  }

  /** The plain path has finished a frame. `from` is negative if it began in an earlier write. */
  learn(from: number, to: number): void {
    const { heard, payload, lane: last } = this;
    this.heard = undefined;
    this.payload = "";
    if (heard === undefined || from < 0 || this.wait-- > 0) return;
    const template = templateOf(from, to, payload, this.keys);
    if (template === undefined) this.wait = MAX_PATIENCE;
    else {
      this.lane = new Lane(template, heard, this.events);
      if (last) [this.lane.next, last.next] = [last.next, this.lane];
    }
  }

  text(choice: number, field: TextField, text: string): void {
    this.note({ choice, field, call: 0 }, text);
  }

  callArguments(choice: number, call: number, json: string): void {
    this.note({ choice, field: undefined, call }, json);
  }

  identify(id: string, model: string, fingerprint: string): void {
    this.other().identify(id, model, fingerprint);
  }

  callName(choice: number, call: number, name: string): void {
    this.other().callName(choice, call, name);
  }

  callId(choice: number, call: number, id: string, opens: boolean): void {
    this.other().callId(choice, call, id, opens);
  }

  untypedArguments(choice: number): void {
    this.other().untypedArguments(choice);
  }

  serverTool(choice: number): void {
    this.other().serverTool(choice);
  }

  usage(outputTokens: number, reasoningTokens?: number): void {
    this.other().usage(outputTokens, reasoningTokens);
  }

  output(choice: number, phase: "content" | "tool_call"): void {
    this.other().output(choice, phase);
  }

  repeatsReasoning(choice: number): void {
    this.other().repeatsReasoning(choice);
  }

  finish(choice: number, finish: Finish): void {
    this.other().finish(choice, finish);
  }

  fail(message: string): void {
    this.other().fail(message);
  }

  close(): void {
    this.closed = true;
    this.other().close();
  }

  private get lanes(): Lane[] {
    const lanes: Lane[] = [];
    for (let lane = this.lane; lane && lane !== lanes[0]; lane = lane.next) lanes.push(lane);
    return lanes;
  }

  /** Where the frame at `from` ends, or -1. The lane that it fits becomes `lane`. */
  private find(from: number, to: number): number {
    const last = this.lane;
    for (let lane = last?.next; lane; lane = lane === last ? undefined : lane.next) {
      const end = match(lane.template, from, to);
      if (end < 0) continue;
      this.lane = lane;
      this.hits++;
      return end;
    }
    return -1;
  }

  private note(target: Target, payload: string): void {
    this.eventCount++;
    this.heard = target;
    this.payload = payload;
    if (this.joiner) this.joiner.add(target, payload);
    else emit(this.events, target, payload);
  }

  private other(): ReplyEvents {
    this.eventCount++;
    this.joiner?.interrupt();
    return this.events;
  }
}
