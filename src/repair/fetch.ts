// Puts the relay between a fetch and its caller.
import { setTimeout as sleep } from "node:timers/promises";
import { type Call, describeCall, endOfFailure, type Fetch, hostOf, requestIn } from "../hosts/fetch/call.js";
import { type Feed, headOf, isByteStream, standIn } from "../hosts/fetch/response.js";
import { watchResponse, wrapFetch } from "../hosts/fetch/watch.js";
import type { Head, Source } from "../watch/source.js";
import { withoutStale } from "./head.js";
import type { Job, Mending } from "./mending.js";
import { Relay } from "./relay.js";
import {
  type BodyListener,
  type Downstream,
  type Failure,
  type Resend,
  sourceOfRetry,
  type UpstreamReply,
} from "./transport.js";

/** How long the copy of a streamed request may lag behind the reply's head. */
const COPY_MS = 100;

const ignore = () => undefined;

export function mendFetch(mending: Mending, inner: Fetch): Fetch {
  return wrapFetch(mending.setup, inner, async (call, response, ...args) => {
    const { body } = response;
    if (call.copied) await Promise.race([call.copied, sleep(COPY_MS, undefined, { ref: false })]);
    try {
      const job = body instanceof ReadableStream && !body.locked && mending.jobFor(call.source, headOf(response), true);
      if (job) {
        const isBytes = isByteStream(body);
        const feed = new RelayFeed(mending, job, call, response, resendOf(mending, inner, call, args));
        const head = await feed.started;
        return standIn(head.response, feed, isBytes, head.headers);
      }
    } catch (error) {
      mending.fault(error);
    }
    return watchResponse(mending.setup, call, response);
  });
}

function resendOf({ setup, retry }: Mending, inner: Fetch, first: Call, args: Parameters<Fetch>): Resend<FetchedReply> {
  const fallback = retry?.fallback;
  // The caller may change its own object once its call has returned.
  const given = { redirect: requestIn(args[0])?.redirect, ...args[1] };

  async function send(signal: AbortSignal): Promise<FetchedReply> {
    const source = sourceOfRetry(first.source);
    const { url } = source.route;
    const headers = new Headers(source.route.headers as Record<string, string>);
    for (const name of ["content-length", "content-encoding"]) headers.delete(name);
    // The body as it was read, since the caller's may have been a stream.
    const init = { ...given, method: "POST", headers, body: source.requestText?.(), signal };
    if (fallback === undefined) return new FetchedReply({ ...first, source }, await inner(url, init));

    const request = await setup.ask(fallback, new Request(url, init));
    signal.throwIfAborted();
    if (!(request instanceof Request)) {
      const error = new TypeError('"retry.fallback" must return a Request');
      if (request !== undefined) setup.recorder.error("callback", error);
      throw error;
    }
    // It may go to another model, and so is read anew. On a route that is not watched it still speaks the same API.
    const call = describeCall(setup, request, undefined) ?? first;
    const route = { url: request.url, headers: Object.fromEntries(request.headers) };
    const { request: read, requestText } = call.source;
    const own = { ...source, route, defaultUpstream: hostOf(request.url), request: read, requestText };
    try {
      return new FetchedReply({ ...call, source: own }, await inner(request, { signal }));
    } catch (error) {
      call.release();
      throw error;
    }
  }

  return { failsOver: fallback !== undefined, send };
}

class FetchedReply implements UpstreamReply {
  readonly source: Source;
  readonly head: Head;
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private listener: BodyListener | undefined;
  private isFlowing = false;
  private isReading = false;

  constructor(
    private readonly call: Call,
    readonly response: Response,
  ) {
    this.source = call.source;
    this.source.route.response = response;
    this.head = headOf(response);
  }

  listen(listener: BodyListener): void {
    const { body } = this.response;
    this.listener = listener;
    // A retry may be answered with no body, or with one that cannot be had.
    this.reader = (body instanceof ReadableStream && !body.locked ? body : new Blob([]).stream()).getReader();
    // The connection may break while nobody reads.
    this.reader.closed.catch((error: unknown) => listener.onEnd(endOfFailure(error), { error }));
  }

  resume(): void {
    this.isFlowing = true;
    if (this.isReading) return;
    this.isReading = true;
    this.reader?.read().then(this.onRead, ignore);
  }

  pause(): void {
    this.isFlowing = false;
  }

  close(): void {
    this.isFlowing = false;
    (this.reader ?? this.response.body)?.cancel?.().catch(ignore);
    this.call.release();
  }

  private readonly onRead = ({ done, value }: { done: boolean; value?: Uint8Array }) => {
    if (done) return this.listener?.onEnd("ended");
    if (!ArrayBuffer.isView(value))
      return this.listener?.onEnd("broke", { error: new TypeError("a chunk is not bytes") });
    this.listener?.onChunk(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
    this.isReading = false;
    if (this.isFlowing) this.resume();
  };
}

/** Gives the caller what the relay sends, as fast as the caller reads. */
class RelayFeed implements Feed, Downstream<FetchedReply> {
  /** Resolves with the reply whose head the caller gets, and with other headers for it if its own are stale. */
  readonly started: Promise<{ response: Response; headers: Headers | undefined }>;
  private readonly relay: Relay<FetchedReply>;
  private readonly signal: Call["signal"];
  private pieces: Buffer[] = [];
  private ending: { failure: Failure | undefined } | undefined;
  private wake: () => void = ignore;
  private onHead: (head: Awaited<RelayFeed["started"]>) => void = ignore;

  constructor(mending: Mending, job: Job, call: Call, response: Response, resend: Resend<FetchedReply>) {
    this.started = new Promise((resolve) => {
      this.onHead = resolve;
    });
    this.relay = new Relay(mending, job, new FetchedReply(call, response), this, resend);
    this.signal = call.signal;
    this.signal?.addEventListener("abort", this.onAbort);
    this.relay.start();
    if (this.signal?.aborted) this.onAbort();
  }

  head({ response }: FetchedReply, changed: { length?: number } | undefined): void {
    this.onHead({ response, headers: changed && new Headers(withoutStale([...response.headers], changed.length)) });
  }

  write(pieces: Buffer[]): boolean {
    this.pieces = this.pieces.length === 0 ? pieces : this.pieces.concat(pieces);
    this.wake();
    return false;
  }

  end(failure: Failure | undefined): void {
    this.ending = { failure };
    this.signal?.removeEventListener("abort", this.onAbort);
    this.wake();
  }

  async next(): Promise<Uint8Array | undefined> {
    if (this.pieces.length === 0 && this.ending === undefined) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        this.relay.resume();
      });
    }
    const { pieces } = this;
    if (pieces.length === 0 && this.ending?.failure) throw this.ending.failure.error;
    if (pieces.length === 0) return undefined;
    this.pieces = [];
    // A buffer of its own, which a byte stream may take away.
    const bytes = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
    pieces.reduce((at, piece) => at + piece.copy(bytes, at), 0);
    return bytes;
  }

  async cancel(): Promise<void> {
    this.relay.leave();
  }

  private readonly onAbort = () => {
    this.pieces = [];
    this.relay.leave({ error: this.signal?.reason });
  };
}
