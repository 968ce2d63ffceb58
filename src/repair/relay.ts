// Takes a request's tries from the upstream to the client, one after another. It knows neither fetch nor sockets.
import type { Treatment } from "../detect/report.js";
import { isSuccess } from "../watch/source.js";
import type { InputEnd } from "../wire/events.js";
import { type Framing, isStreamType } from "../wire/sniff.js";
import type { Job, Mending } from "./mending.js";
import { RetriedTry, Retrier } from "./retry/retrier.js";
import { StallTimer } from "./retry/stall.js";
import { Attempt } from "./stream/attempt.js";
import { Outlet } from "./stream/outlet.js";
import type { Downstream, Failure, Resend, UpstreamReply } from "./transport.js";

interface Try<Reply> {
  reply: Reply;
  attempt: Attempt;
  treatments: Map<number, Treatment>;
  /** Undefined if the request is not one that may be retried. */
  retry: RetriedTry | undefined;
  /** How its input ended. */
  end?: { how: InputEnd; failure?: Failure };
}

export class Relay<Reply extends UpstreamReply> {
  private readonly outlet: Outlet;
  private readonly retrier: Retrier | undefined;
  private readonly streams: boolean;
  private current: Try<Reply>;
  /** The best try that has been set aside. */
  private best: Try<Reply> | undefined;
  private framing: Framing | undefined;
  /** Set while a retry waits for its head. */
  private resending: AbortController | undefined;
  private out: Buffer[] = [];
  private client: "awaitsHead" | "reading" | "paused" | "done" = "awaitsHead";
  private stall: StallTimer | undefined;

  /** Nothing happens before `start`. */
  constructor(
    private readonly mending: Mending,
    private readonly job: Job,
    first: Reply,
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
      this.stall = new StallTimer(
        stallMs,
        () => this.progress(),
        () => this.onStall(),
      );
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
    const treatments = new Map<number, Treatment>();
    reply.source.treatments = () => treatments;
    const retry = this.retrier && new RetriedTry(this.retrier, reply.source, this.framing, this.best?.retry);
    const attempt = new Attempt(this.mending, this.job, reply, this.outlet, treatments, () => this.advance(), retry);
    return { reply, attempt, treatments, retry };
  }

  private listen(one: Try<Reply>): void {
    const { reply, attempt } = one;
    reply.listen({
      onChunk: (bytes) => {
        if (!attempt.takesInput) return;
        attempt.write(bytes);
        this.advance();
      },
      onEnd: (how, failure) => {
        if (!attempt.takesInput) return;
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
    if (one.retry?.isOutranked) one.attempt.close();
    else {
      this.best?.attempt.close();
      this.best = one;
    }
    this.current = this.best ?? one;
    if (one.retry?.asksAgain) void this.askAgain();
    else this.fallBack();
  }

  private async askAgain(): Promise<void> {
    const resending = new AbortController();
    this.resending = resending;
    this.stall?.restart();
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
    // The head of this reply may go out at any time, and an error status cannot follow it.
    if (isSuccess(reply.head.status) && this.best && !isSuccess(this.best.reply.head.status)) this.choose(undefined);
    this.current = this.tryOf(reply);
    this.stall?.restart();
    this.listen(this.current);
  }

  /** Gives the client the best try that was set aside. */
  private fallBack(): void {
    this.resending?.abort();
    this.resending = undefined;
    const { attempt, treatments, retry } = this.current;
    attempt.resume();
    // It was reported when it was set aside, with its refusals but not its mends.
    const treatment = treatments.get(0);
    if (retry?.labels && treatment) this.mending.setup.recorder.treated(retry.labels, { ...treatment, refused: [] });
  }

  /** Lets go of the try that was kept. The client gets `chosen`, if it is known yet. */
  private choose(chosen: Try<Reply> | undefined): void {
    if (this.best !== chosen) this.best?.attempt.close();
    this.best = undefined;
    chosen?.retry?.markDelivered();
  }

  /** Time in which the client is not reading does not count towards a stall. */
  private progress(): number | undefined {
    if (this.client === "paused") return undefined;
    return this.resending ? 0 : this.current.attempt.textFrames;
  }

  private onStall(): void {
    const { current } = this;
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
    attempt.endWatch(end?.how ?? "left");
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
    this.stall?.stop();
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
