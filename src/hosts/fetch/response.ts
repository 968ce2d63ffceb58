// Builds a response that looks like the original to its caller, but whose body passes through our code.
import type { Head } from "../../watch/source.js";
import { whenAbandoned } from "../abandoned.js";

/** Where a stand-in's bytes come from. It must not refer to the stand-in, or an abandoned one is never found. */
export interface Feed {
  /** Undefined at the end. A byte stream detaches the buffer, so the feed must not use it again. */
  next(): Promise<Uint8Array | undefined>;
  cancel(reason?: unknown): Promise<void>;
}

/** `encoded` is left unset, since fetch has already decoded the body, whatever Content-Encoding says. */
export const headOf = ({ status, headers }: Response): Head => ({ status, header: (name) => headers.get(name) ?? "" });

export function isByteStream(stream: ReadableStream): boolean {
  try {
    stream.getReader({ mode: "byob" }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

export function standIn(original: Response, feed: Feed, isBytes: boolean, headers?: Headers): Response {
  const body = streamOf(feed, isBytes);
  const response = disguise(
    new Response(body, { status: original.status, headers: headers ?? original.headers }),
    original,
  );
  whenAbandoned(body, canceller(feed));
  return response;
}

function streamOf(feed: Feed, isBytes: boolean): ReadableStream<Uint8Array> {
  let cancelled = false;
  const source = {
    type: isBytes ? "bytes" : undefined,
    async pull(controller: ReadableStreamDefaultController<Uint8Array> | ReadableByteStreamController) {
      const value = await feed.next();
      if (cancelled) return;
      if (value !== undefined) controller.enqueue(value as Uint8Array<ArrayBuffer>);
      else {
        controller.close();
        if ("byobRequest" in controller) (controller.byobRequest as ReadableStreamBYOBRequest | undefined)?.respond(0);
      }
    },
    cancel(reason: unknown) {
      cancelled = true;
      return feed.cancel(reason);
    },
  };
  // With no high-water mark, nothing is pulled until the caller reads.
  return new ReadableStream(source as never, { highWaterMark: 0 });
}

const canceller = (feed: Feed) => () => void feed.cancel().catch(() => undefined);

/** The constructor cannot set these, and refuses some reason phrases that a server may send. */
function disguise(copy: Response, original: Response): Response {
  const { url, redirected, type, statusText } = original;
  return Object.defineProperties(copy, {
    url: { value: url },
    statusText: { value: statusText },
    redirected: { value: redirected },
    type: { value: type },
    clone: { value: () => disguise(Response.prototype.clone.call(copy), original) },
  });
}
