import { MAX_ERROR_BYTES, parseFailureIn } from "../apis/parse-failure.js";
import type { ReplyReader } from "../apis/reply.js";
import { RequestFacts } from "../apis/request.js";
import { ReplyJudge } from "../detect/judge.js";
import type { InputEnd } from "../wire/events.js";
import { Inflater } from "../wire/inflate.js";
import { isEncoded } from "../wire/sniff.js";
import { namesOtherProtocol } from "./look-alikes.js";
import { Publisher } from "./publisher.js";
import { Reading } from "./reading.js";
import type { Setup } from "./setup.js";
import { clockOf, type Head, isSuccess, type Source } from "./source.js";

/** Undefined for a reply that is not worth watching. */
export function startWatch(setup: Setup, source: Source, head: Head): Watch | undefined {
  if (source.guessed && namesOtherProtocol(head)) return undefined;
  const mayTellOfParser = head.status >= 400 && Number(head.header("content-length")) <= MAX_ERROR_BYTES;
  return isSuccess(head.status) || mayTellOfParser ? new Watch(setup, source, head) : undefined;
}

/** One reply, from its first byte to its reports. No method throws. */
export class Watch {
  readonly reading: Reading;
  private readonly publisher: Publisher;
  private readonly inflater: Inflater | undefined;
  /** An error response's body. It counts only if it turns out to blame the engine's parser. */
  private readonly errorBody: Buffer[] | undefined;
  private readonly status: number;
  private errorBytes = 0;
  /** "reported": the end mark has come, and only capture still wants bytes. */
  private state: "reading" | "reported" | "done" = "reading";
  /** Set when the input has ended. The verdict may still wait for the inflater. */
  private inputEnd: InputEnd | undefined;
  private request: RequestFacts | undefined;

  constructor(
    private readonly setup: Setup,
    private readonly source: Source,
    head: Head,
    judge = new ReplyJudge(setup.vocabulary, clockOf(source)),
    reader?: ReplyReader,
  ) {
    const encoding = head.encoded ? head.header("content-encoding") : "";
    this.reading = new Reading(source.api, judge, head.header("content-type"), reader);
    this.publisher = new Publisher(setup, source, head);
    this.status = head.status;
    this.errorBody = isSuccess(head.status) ? undefined : [];
    this.inflater = isEncoded(encoding)
      ? new Inflater(encoding, {
          write: (bytes) => this.read(bytes),
          end: () => this.inputEnded(),
          fail: (error) => this.giveUp(error),
        })
      : undefined;
  }

  write(chunk: Uint8Array | string): void {
    if (this.inputEnd !== undefined || this.state === "done") return;
    try {
      if (this.inflater === undefined) this.read(chunk);
      else if (this.reading.problem === undefined) {
        this.inflater.write(typeof chunk === "string" ? Buffer.from(chunk) : chunk);
      }
    } catch (error) {
      this.giveUp(error);
    }
  }

  /** A chunk that is already parsed. */
  document(value: unknown): void {
    if (this.state !== "reading") return;
    this.reading.feed((reader) => {
      if (this.publisher.captures) this.publisher.keep(`data: ${JSON.stringify(value)}\n\n`);
      reader.chunk(value);
    });
  }

  end(how: InputEnd): void {
    if (this.inputEnd !== undefined || this.state === "done") return;
    this.inputEnd = how;
    try {
      if (this.inflater === undefined || this.reading.problem !== undefined) this.inputEnded();
      else {
        // The gateway may let go of these before the inflater is done.
        this.facts();
        this.publisher.askUpstreams();
        this.inflater.end();
      }
    } catch (error) {
      this.giveUp(error);
    }
  }

  /** Stops without a report. */
  cancel(): void {
    this.state = "done";
    this.reading.release();
    this.inflater?.release();
    this.publisher.release();
  }

  private facts(): RequestFacts {
    const { source } = this;
    this.request ??= new RequestFacts(source.api, source.request(), source.route.url);
    return this.request;
  }

  /** A long text can only excuse a fault, or be what a schema demands, so a clean reply needs none. */
  private outlineIfEnough(): RequestFacts | undefined {
    const { source } = this;
    const outline = this.request ? undefined : source.outline?.();
    const facts = outline === undefined ? undefined : new RequestFacts(source.api, outline, source.route.url);
    return facts && this.reading.judge.isClean(facts) && !facts.wasSearched ? facts : undefined;
  }

  private read(chunk: Uint8Array | string): void {
    const { reading } = this;
    if (this.state === "done" || reading.problem !== undefined) return;
    this.publisher.keep(chunk);
    if (this.errorBody !== undefined) this.readError(this.errorBody, Buffer.from(chunk));
    else if (!reading.reader.ended) {
      reading.write(chunk);
      if (reading.problem !== undefined) this.giveUp(reading.problem);
      // Not inside the write: a handler that goes straight on to end the reply may still set what `upstream` reads.
      else if (reading.reader.ended) queueMicrotask(() => this.report());
    }
  }

  private readError(body: Buffer[], bytes: Buffer): void {
    this.errorBytes += bytes.length;
    if (this.errorBytes > MAX_ERROR_BYTES) this.cancel();
    else body.push(bytes);
  }

  private giveUp(error: unknown): void {
    this.inflater?.release();
    if (this.state === "reading") {
      this.reading.giveUp(error);
      this.publisher.release();
    }
    this.inputEnded();
  }

  /** Compressed data can end before the reply does. Then `end` will ask the inflater again. */
  private inputEnded(): void {
    if (this.inputEnd === undefined) return;
    this.report();
    this.publisher.saveCapture();
    this.cancel();
  }

  private report(): void {
    const { reading, errorBody, setup } = this;
    if (this.state !== "reading") return;
    this.state = "reported";
    if (this.source.yielded) return;
    try {
      if (errorBody === undefined) reading.end(this.inputEnd ?? "ended");
      else {
        const message = parseFailureIn(Buffer.concat(errorBody).toString(), this.source.request(), this.status);
        if (message === undefined) return;
        reading.judge.fail(message);
      }
      const request = this.outlineIfEnough() ?? this.facts();
      if (this.source.guessed && request.isForeign && !reading.reader.recognised) return;
      if (reading.problem !== undefined) setup.fault(reading.problem);
      this.publisher.publish(reading, request);
      const { unchecked } = reading.judge.allowance;
      if (unchecked) setup.recorder.error(unchecked.reason, unchecked.cause);
    } catch (error) {
      setup.fault(error);
    }
  }
}
