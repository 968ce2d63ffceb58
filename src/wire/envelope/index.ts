// The fast path. An engine repeats one envelope around every token, so once such a frame has been parsed, later frames
// are compared with its bytes, and their text is handed on in batches. A frame that differs is parsed as usual.
// test/wire/envelope.test.ts shows that both ways give the same events, and that no reader looks at what is skipped.
import type { ReplyEvents } from "../events.js";
import type { TextEvent } from "./relay.js";
import { BATCH_BYTES, FrameRun, isSameTarget, type Target } from "./run.js";
import { holdsAny } from "./scratch.js";
import { type EnvelopeKeys, templateOf } from "./template.js";

const MAX_RUNS = 16;
const MAX_BACKOFF = 256;

/** All places are offsets into `scratch`. */
export class FastPath {
  /** One for each choice that is being written. */
  private runs: FrameRun[] = [];
  /** Which of them the last frame belonged to. */
  private current = 0;
  private skimmed = 0;
  /** A stream that never repeats itself must not pay for a template at every frame, so the pauses double. */
  private backoff = 0;
  private framesToWait = 0;

  constructor(
    private readonly events: ReplyEvents,
    private keys: EnvelopeKeys,
  ) {}

  /** Where the last frame put its text, if others like it can be skimmed. */
  get target(): Target | undefined {
    return this.runs[this.current]?.target;
  }

  /** Reads every frame in a row that fits some run, and returns where the first other one starts. */
  skim(from: number, to: number): number {
    let at = from;
    while (at < to) {
      const end = this.find(at, to);
      if (end < 0) break;
      (this.runs[this.current] as FrameRun).gather(BATCH_BYTES);
      at = end;
    }
    return at;
  }

  /**
   * The same for the frames that go to `target` alone, up to a text that holds one of `stops`. Its caller may cut a
   * loop in mid-stream, so the batches stay small.
   */
  skimUntil(from: number, to: number, stops: Uint8Array): number {
    const run = this.runs[this.current];
    let at = from;
    while (run !== undefined && at < to) {
      const { template } = run;
      const end = template.match(at, to);
      if (end < 0 || holdsAny(stops, template.textFrom, template.textTo)) break;
      run.gather(BATCH_BYTES / 4);
      this.skimmed++;
      at = end;
    }
    return at;
  }

  /** Hands on one frame's text at once, if it fits some run. Returns where it ends, or else `from`. */
  skimOne(from: number, to: number): number {
    const end = this.find(from, to);
    if (end < 0) return from;
    (this.runs[this.current] as FrameRun).emitMatched();
    return end;
  }

  /** Hands on what has been gathered. */
  flush(): void {
    for (const run of this.runs) run.flush();
  }

  /**
   * Is told of each frame that had to be parsed: its text, if it did nothing but add that, and its place, unless it
   * began in an earlier write. Any frame but a new choice's text may have changed what later frames mean.
   */
  learn(sole: TextEvent | undefined, place: { from: number; to: number } | undefined): void {
    const known = this.runs.find(({ target }) => target.choice === sole?.target.choice);
    // The same text in other bytes: something varies that had been taken as fixed.
    if (sole && known && isSameTarget(known.target, sole.target)) this.keys = { ...this.keys, steady: undefined };
    if (sole === undefined || known !== undefined || this.runs.length === MAX_RUNS) this.forget();
    if (sole === undefined || place === undefined || this.framesToWait-- > 0) return;
    const template = templateOf(place.from, place.to, sole.text, this.keys);
    if (template === undefined) this.framesToWait = MAX_BACKOFF;
    else this.current = this.runs.push(new FrameRun(template, sole.target, this.events)) - 1;
  }

  /** What has not been flushed is lost. */
  forget(): void {
    if (this.runs.length === 0) return;
    this.backoff = this.skimmed > 1 ? 0 : Math.min(MAX_BACKOFF, this.backoff * 2 + 1);
    this.framesToWait = this.backoff >> 1;
    this.skimmed = 0;
    this.runs = [];
    this.current = 0;
  }

  /** Where the frame at `from` ends, or -1. Choices come in turn, so the next one's run is tried first. */
  private find(from: number, to: number): number {
    const { runs } = this;
    for (let tried = 0, index = this.current; tried < runs.length; tried++) {
      index = index + 1 < runs.length ? index + 1 : 0;
      const end = (runs[index] as FrameRun).template.match(from, to);
      if (end < 0) continue;
      this.current = index;
      this.skimmed++;
      return end;
    }
    return -1;
  }
}
