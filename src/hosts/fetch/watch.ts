// The upstream side: a fetch whose replies are watched as the caller reads them.
import { MAX_ERROR_BYTES } from "../../apis/parse-failure.js";
import type { Setup } from "../../watch/setup.js";
import { isSuccess } from "../../watch/source.js";
import { startWatch, type Watch } from "../../watch/watch.js";
import { type Call, describeCall, endOfFailure, type Fetch } from "./call.js";
import { type Feed, headOf, isByteStream, standIn } from "./response.js";

/** How long an error response's body is waited for. */
const ERROR_BODY_MS = 2000;

/** `respond` gets the reply to each call that is to be watched, and must not throw. */
export function wrapFetch(
  setup: Setup,
  inner: Fetch,
  respond: (call: Call, response: Response, ...args: Parameters<Fetch>) => Response | Promise<Response>,
): Fetch {
  return async (input, init) => {
    const call = describeCall(setup, input, init);
    if (call === undefined) return inner(input, init);
    try {
      return await respond(call, await inner(input, init), input, init);
    } catch (error) {
      call.release();
      throw error;
    }
  };
}

/** Returns a watched response, or the original if it cannot be watched. Never throws. */
export function watchResponse(setup: Setup, call: Call, response: Response): Response {
  try {
    const watched = tap(setup, call, response);
    if (watched !== undefined) return watched;
  } catch (error) {
    setup.fault(error);
  }
  call.release();
  return response;
}

function tap(setup: Setup, call: Call, response: Response): Response | undefined {
  const { body, status } = response;
  if (body === null) return undefined;
  if (!(body instanceof ReadableStream)) {
    if (!isSuccess(status)) return undefined;
    throw new TypeError("this fetch's bodies are not web streams, so they go unwatched");
  }
  if (body.locked) return undefined;
  call.source.route.response = response;
  const watch = startWatch(setup, call.source, headOf(response));
  if (watch === undefined) return undefined;
  if (!isSuccess(status)) {
    void readError(response.clone(), watch).finally(call.release);
    return response;
  }
  const isBytes = isByteStream(body);
  const reader = body.getReader();
  try {
    const watched = standIn(response, feedOf(reader, watch), isBytes);
    endWithFailure(reader, watch, call.signal);
    return watched;
  } catch (error) {
    reader.releaseLock(); // the caller gets the original
    throw error;
  }
}

function feedOf(reader: ReadableStreamDefaultReader<Uint8Array>, watch: Watch): Feed {
  const see = ({ done, value }: { done: boolean; value?: Uint8Array }) => {
    if (done) watch.end("ended");
    else watch.write(value as Uint8Array);
    return value;
  };
  return {
    next: () => reader.read().then(see),
    cancel(reason) {
      watch.end("left");
      return reader.cancel(reason);
    },
  };
}

/** Listens on `closed`, because the body may fail or be aborted while no read is pending. */
const endWithFailure = (reader: ReadableStreamDefaultReader<Uint8Array>, watch: Watch, signal: Call["signal"]) =>
  void reader.closed.catch((error) => watch.end(endOfFailure(error, signal)));

/** Reads a copy, since a client that is about to try again does not read an error's body. */
async function readError(copy: Response, watch: Watch): Promise<void> {
  const reader = (copy.body as ReadableStream<Uint8Array>).getReader();
  // The caller's own `cancel` waits until this copy has ended too.
  const stop = () => void reader.cancel().catch(() => undefined);
  const timer = setTimeout(stop, ERROR_BODY_MS).unref();
  try {
    for (let size = 0; size <= MAX_ERROR_BYTES; ) {
      const { done, value } = await reader.read();
      if (done) break;
      size += value.length;
      watch.write(value);
    }
    watch.end("ended");
  } catch {
    watch.cancel(); // the caller reads the same failure
  }
  clearTimeout(timer);
  stop();
}
