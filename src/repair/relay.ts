// Takes a request's tries from the upstream to the client, one after another. It knows neither fetch nor sockets.
import { isSpanContextValid, type SpanContext, trace } from "@opentelemetry/api";
import type { Treatment } from "../detect/report.js";
import { type Head, isSuccess, type Source } from "../watch/source.js";
import type { InputEnd } from "../wire/events.js";
import { type Framing, isStreamType } from "../wire/sniff.js";
import type { Job, Mending } from "./mending.js";
import { RANK } from "./retry/ranking.js";
import { type Judgement, Retrier } from "./retry/retrier.js";
import { Attempt, type RetryContext } from "./stream/attempt.js";
import { Outlet } from "./stream/outlet.js";

export interface Failure {
  error: unknown;
}

export interface BodyListener {
  /** The bytes are the listener's to keep. */
  onChunk(bytes: Buffer): void;
  onEnd(how: InputEnd, failure?: Failure): void;
}

/** One reply of the upstream's. Its listener is never called from inside one of these methods. */
export interface UpstreamReply {
  source: Source;
  head: Head;
  /** The body starts out paused. */
  listen(listener: BodyListener): void;
  resume(): void;
  pause(): void;
  /** Closes the connection, unless the body has ended. */
  close(): void;
}

export interface Downstream<Reply> {
  /** `changed` is given if the body is not, or may not be, that of `reply`. It has the length, if that is known. */
  head(reply: Reply, changed: { length?: number } | undefined): void;
  /** False pauses the relay until its `resume`. */
  write(pieces: Buffer[]): boolean;
  end(failure: Failure | undefined): void;
}

export interface Resend<Reply> {
  /** It goes to another upstream than the first try did. */
  failsOver: boolean;
  send(signal: AbortSignal): Promise<Reply>;
}

interface Try<Reply> {
  reply: Reply;
  attempt: Attempt;
  treatments: Map<number, Treatment>;
  judgement?: Judgement;
  /** How its input ended. */
  end?: { how: InputEnd; failure?: Failure };
  /** Makes it the try by which the request is counted. */
  markDelivered?: () => void;
}

/** A stall is looked for this many times in `stallMs`, so it is found at most a quarter late. */
const STALL_CHECKS = 4;

export class Relay<Reply extends UpstreamReply> {
  private readonly outlet: Outlet;
  private readonly retrier: Retrier | undefined;
  private readonly streams: boolean;
  private current: Try<Reply>;
  /** The best try that has been set aside. */
  private best: Try<Reply> | undefined;
  private tries = 0;
  private framing: Framing | undefined;
  /** Set while a retry waits for its head. */
  private resending: AbortController | undefined;
  private out: Buffer[] = [];
  private client: "awaitsHead" | "reading" | "paused" | "done" = "awaitsHead";
  private stall: { timer: NodeJS.Timeout; textFrames?: number; checks: number } | undefined;

  /** Nothing happens before `start`. */
  constructor(
    private readonly mending: Mending,
    private readonly job: Job,
    private readonly first: Reply,
    private readonly downstream: Downstream<Reply>,
    private readonly resend: Resend<Reply>,
  ) {
    const { retry } = mending;
    this.streams = job.request.stream || isStreamType(first.head.header("content-type"));
    this.outlet = new Outlet(job.writer, (bytes) => this.out.push(bytes));
    this.retrier = retry && job.mayRetry ? new Retrier(mending, retry, job, first.source, resend.failsOver) : undefined;
    this.current = this.tryOf(first);
  }

  start(): void {
    const stallMs = this.streams && this.retrier?.options.stallMs;
    if (stallMs)
      this.stall = { timer: setInterval(() => this.checkStall(), stallMs / STALL_CHECKS).unref(), checks: 0 };
    this.listen(this.current);
  }

  /** The client can take more. */
  resume(): void {
    if (this.client !== "paused") return;
    this.client = "reading";
    if (!this.resending) this.current.reply.resume();
  }

  /** The client has gone. `failure` is what a caller that is still waiting gets. */
  leave(failure?: Failure): void {
    this.out = [];
    this.finish(undefined, failure);
  }

  private tryOf(reply: Reply): Try<Reply> {
    const { source, head } = reply;
    const treatments = new Map<number, Treatment>();
    source.treatments = () => treatments;
    const number = ++this.tries;
    const context = this.retrier && this.contextOf(this.retrier, number, source);
    let markDelivered: (() => void) | undefined;
    if (context) {
      const delivered = new Promise<void>((resolve) => {
        markDelivered = resolve;
      });
      source.retry = { try: number, onSpan: (span) => this.shareTrace(span), delivered };
    }
    const attempt = new Attempt(this.mending, this.job, source, head, this.outlet, treatments, context, () =>
      this.advance(),
    );
    return { reply, attempt, treatments, markDelivered };
  }

  private contextOf(retrier: Retrier, number: number, source: Source): RetryContext {
    return {
      number,
      framing: this.framing,
      holdMs: retrier.options.holdMs ?? 0,
      countsText: Boolean(retrier.options.stallMs),
      isFaulty: (planner, ending) => retrier.retriedKinds(planner, ending).length > 0,
      judge: (planner, ending, isReplaceable) => {
        const judgement = retrier.judge(planner, ending, source, isReplaceable);
        this.current.judgement = judgement;
        return judgement.retries || (isReplaceable && this.isOutranked(this.current));
      },
    };
  }

  /** With no span around the call, only the first try's own can hold the tries in one trace. */
  private shareTrace(span: SpanContext): void {
    const { source } = this.first;
    const parent = trace.getSpanContext(source.context);
    if (!parent || !isSpanContextValid(parent)) source.context = trace.setSpanContext(source.context, span);
  }

  private isOutranked({ judgement }: Try<Reply>): boolean {
    return (judgement?.rank ?? RANK.unusable) < (this.best?.judgement?.rank ?? RANK.unusable);
  }

  private listen(one: Try<Reply>): void {
    const { reply, attempt } = one;
    const isWanted = () => attempt.state !== "aside" && attempt.state !== "closed";
    reply.listen({
      onChunk: (bytes) => {
        if (!isWanted()) return;
        attempt.write(bytes);
        this.advance();
      },
      onEnd: (how, failure) => {
        if (!isWanted()) return;
        one.end = { how, failure };
        attempt.end(how);
        this.advance();
      },
    });
    // A whole reply's head waits for its body, so that it can be true of it.
    if (this.streams && isSuccess(reply.head.status)) this.sendHead({});
    if (this.client === "awaitsHead" || this.client === "reading") reply.resume();
  }

  /** Acts on the state that the current try has come to, and sends what there is to send. */
  private advance(): void {
    if (this.client === "done") return;
    if (this.resending && this.mending.isShuttingDown) this.fallBack();
    else if (!this.resending && this.current.attempt.state === "aside") this.replace();
    const { attempt, end, reply } = this.current;
    const { state } = attempt;
    if (state !== "open" && state !== "aside") this.choose(this.current);
    if (state === "ended") this.finish(false);
    else if (end && state !== "aside") this.finish(false, end.failure);
    // A whole reply's last frame is known before the end of its bytes is. Whitespace that keeps it alive does not wait.
    else if (this.out.length > 0 && !(this.client === "awaitsHead" && attempt.reader.ended)) {
      this.sendHead(isSuccess(reply.head.status) ? {} : undefined);
      if (this.flush() || attempt.awaitsEndMark || this.client !== "reading") return;
      this.client = "paused";
      reply.pause();
    }
  }

  private replace(): void {
    const one = this.current;
    this.closeUpstream(one);
    one.end = { how: "left" };
    if (isSuccess(one.reply.head.status)) this.framing ??= one.attempt.reader.framing;
    if (this.isOutranked(one)) one.attempt.close();
    else {
      this.best?.attempt.close();
      this.best = one;
    }
    this.current = this.best ?? one;
    if (one.judgement?.retries) void this.askAgain();
    else this.fallBack();
  }

  private async askAgain(): Promise<void> {
    const resending = new AbortController();
    this.resending = resending;
    this.restartStall();
    // A retry that cannot be sent, or gets no head, only costs the client its chance of a better reply.
    const reply = await this.resend.send(resending.signal).catch(() => undefined);
    try {
      if (resending.signal.aborted) return reply?.close();
      this.resending = undefined;
      if (reply) return this.begin(reply);
    } catch (error) {
      this.mending.fault(error);
      reply?.close();
    }
    this.fallBack();
    this.advance();
  }

  private begin(reply: Reply): void {
    this.current = this.tryOf(reply);
    // The head of this reply may go out at any time, and an error status cannot follow it.
    if (isSuccess(reply.head.status) && this.best && !isSuccess(this.best.reply.head.status)) this.choose(undefined);
    this.restartStall();
    this.listen(this.current);
  }

  /** Gives the client the best try that was set aside. */
  private fallBack(): void {
    this.resending?.abort();
    this.resending = undefined;
    const { attempt, treatments, judgement } = this.current;
    attempt.resume();
    // It was counted as it came, before it was mended.
    const treatment = treatments.get(0);
    if (judgement && treatment) this.mending.setup.recorder.treated(judgement.labels, treatment);
  }

  /** Lets go of the try that was kept. The client gets `chosen`, if it is known yet. */
  private choose(chosen: Try<Reply> | undefined): void {
    if (this.best !== chosen) this.best?.attempt.close();
    this.best = undefined;
    if (chosen?.markDelivered === undefined) return;
    chosen.markDelivered();
    chosen.markDelivered = undefined;
  }

  private restartStall(): void {
    if (this.stall) this.stall.textFrames = undefined;
  }

  /** Time in which the client was not reading does not count. */
  private checkStall(): void {
    const { stall, current } = this;
    const textFrames = this.resending ? 0 : current.attempt.textFrames;
    if (stall === undefined || textFrames === undefined || this.client === "paused") return;
    stall.checks = textFrames === stall.textFrames ? stall.checks + 1 : 0;
    stall.textFrames = textFrames;
    if (stall.checks < STALL_CHECKS) return;
    if (this.resending) this.fallBack();
    else {
      current.end = { how: "broke" };
      current.attempt.end("stalled");
    }
    this.advance();
  }

  private sendHead(changed: { length?: number } | undefined): void {
    if (this.client !== "awaitsHead") return;
    this.client = "reading";
    this.downstream.head(this.current.reply, changed);
  }

  private flush(): boolean {
    const { out } = this;
    this.out = [];
    return out.length === 0 || this.downstream.write(out);
  }

  private closeUpstream({ attempt, reply, end }: Try<Reply>): void {
    attempt.watch.end(end?.how ?? "left");
    reply.close();
  }

  /** `recovered` is how a retry that is still under way turned out. */
  private finish(recovered: false | undefined, failure?: Failure): void {
    if (this.client === "done") return;
    const length = this.out.reduce((sum, piece) => sum + piece.length, 0);
    this.sendHead(failure ? {} : this.outlet.changed ? { length } : undefined);
    if (this.isDone) return;
    this.client = "done";
    this.flush();
    this.downstream.end(failure);
    this.retrier?.settle(recovered);
    this.resending?.abort();
    clearInterval(this.stall?.timer);
    // A client that leaves before a retry has committed was hurt by the try that called for it.
    const counted = this.best ?? this.current;
    this.choose(counted);
    counted.attempt.close();
    this.current.attempt.close();
    this.closeUpstream(this.current);
  }

  /** The client may leave inside any call to it. */
  private get isDone(): boolean {
    return this.client === "done";
  }
}

/** Describes another try of the same request. It shares the first try's trace. */
export function sourceOfRetry(first: Source, url = first.route.url): Source {
  return {
    ...first,
    startTime: Date.now(),
    clockAtStart: performance.now(),
    route: { url, headers: first.route.headers },
  };
}
