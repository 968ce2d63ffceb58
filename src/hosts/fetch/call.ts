// A call of fetch, as the watcher sees it before there is a reply.
import { type ParsedRequest, parseBody, RequestCopy } from "../../watch/request-copy.js";
import type { Setup } from "../../watch/setup.js";
import { arriving, type Source } from "../../watch/source.js";
import type { InputEnd } from "../../wire/events.js";
import { objectOf, stringOf } from "../../wire/json.js";
import { uncalledFetch } from "../node/misuse.js";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface Call {
  source: Source;
  /** If the request's body is a stream, this settles once it has been copied. */
  copied: Promise<void> | undefined;
  /** The caller's abort signal. */
  signal?: AbortSignal | null;
  release(): void;
}

/** Tells an abort from a broken upstream. The error's name counts too, since a wrapped fetch may have its own signal. */
export function endOfFailure(error: unknown, signal?: AbortSignal | null): InputEnd {
  return signal?.aborted || /Abort|^TimeoutError/.test(stringOf(objectOf(error).name)) ? "left" : "broke";
}

/** The `fetch` method of a watcher or a repairer. */
export function fetchMethod(wrap: (inner: Fetch) => Fetch): (inner?: Fetch) => Fetch {
  // The global is taken now, so that `globalThis.fetch = watcher.fetch()` does not call itself.
  return (inner = globalThis.fetch, init?: RequestInit) => {
    if (typeof inner === "function") return wrap(inner);
    if (init !== undefined) return uncalledFetch(inner, init);
    throw new TypeError("parsewatch: fetch() takes the fetch function to wrap, and returns a new one");
  };
}

export const hostOf = (url: string) => (URL.canParse(url) && new URL(url).host) || "default";

export const requestIn = (input: string | URL | Request) =>
  typeof input === "object" && "url" in input ? input : undefined;

/** Undefined for a call that is not to be watched. Never throws. */
export function describeCall(
  setup: Setup,
  input: string | URL | Request,
  init: RequestInit | undefined,
): Call | undefined {
  try {
    return describe(setup, input, init);
  } catch (error) {
    setup.fault(error);
    return undefined;
  }
}

function describe(setup: Setup, input: string | URL | Request, init: RequestInit | undefined): Call | undefined {
  const request = requestIn(input);
  const url = request?.url ?? String(input);
  if ((init?.method ?? request?.method)?.toUpperCase() !== "POST") return undefined;
  const given = init?.headers ?? request?.headers;
  // Reading an iterator would use it up before the real fetch gets it.
  const headers = given && "next" in given ? {} : Object.fromEntries(new Headers(given));
  const route = { url, headers };
  const match = setup.match(route);
  if (match === undefined) return undefined;

  const body = init?.body;
  const copy = new RequestCopy(headers["content-encoding"] ?? "", (error) => setup.fault(error));
  const usesRequestBody = body === undefined && request?.body && !request.bodyUsed;
  const stream = usesRequestBody ? request.clone().body : body instanceof Blob && body.stream();
  let parsed: ParsedRequest | undefined;
  const source = arriving({
    route,
    ...match,
    defaultUpstream: hostOf(url),
    request() {
      parsed ??= copy.peek() ?? parseBody(isInMemory(body) ? body : undefined);
      copy.release();
      return parsed?.value;
    },
    requestText: () => parsed?.text,
  });
  const signal = init?.signal ?? request?.signal;
  return { source, signal, copied: stream ? copyStream(stream, copy) : undefined, release: () => copy.release() };
}

const isInMemory = (body: unknown) =>
  typeof body === "string" || body instanceof ArrayBuffer || ArrayBuffer.isView(body);

async function copyStream(stream: ReadableStream<Uint8Array>, copy: RequestCopy): Promise<void> {
  try {
    for await (const chunk of stream) if (!copy.add(chunk)) break;
  } catch {
    copy.release(); // the real fetch reads the same failure, and tells the caller
  }
}
