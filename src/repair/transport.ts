// What the relay needs of the two sides that it stands between. A fetch and the proxy each supply their own.
import type { Head, Source } from "../watch/source.js";
import type { InputEnd } from "../wire/events.js";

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

/** Describes another try of the same request. It shares the first try's trace. */
export function sourceOfRetry(first: Source, url = first.route.url): Source {
  return {
    ...first,
    startTime: Date.now(),
    clockAtStart: performance.now(),
    route: { url, headers: first.route.headers },
  };
}
