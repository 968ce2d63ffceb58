// The passive tap on a Node server's response. Each wrapper delegates first and looks afterwards,
// and returns what the original returned, so bytes, timing and backpressure stay as they were.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Route } from "../../watch/options.js";
import { Setup } from "../../watch/setup.js";
import { arriving, type Head, type Source } from "../../watch/source.js";
import { startWatch, type Watch } from "../../watch/watch.js";
import { Exchange } from "./exchange.js";
import { headOf, payloadOf } from "./headers.js";
import { hasClientLeft, type Method, methodOf, onceClosed } from "./hooks.js";

export interface Match extends Pick<Source, "api" | "guessed"> {
  route: Route & { req: IncomingMessage; res: ServerResponse };
}

/** Undefined for a request that is not to be watched. Never throws. */
export function matchRequest(setup: Setup, req: IncomingMessage, res: ServerResponse): Match | undefined {
  // A response that has already closed will fire no event to release its buffers.
  if (req.method !== "POST" || res.destroyed || res.writableEnded || req.socket?.destroyed) return undefined;
  const url = (req as { originalUrl?: string }).originalUrl ?? req.url ?? "";
  const route = { url, headers: req.headers, req, res };
  const match = setup.match(route);
  return match && { route, ...match };
}

/** With `keepsVerdicts`, this watcher still gets the reports if a later one takes the reply over. Never throws. */
export function tapResponse(setup: Setup, match: Match, keepsVerdicts = true): Tap | undefined {
  try {
    return new Tap(setup, match, keepsVerdicts);
  } catch (error) {
    setup.fault(error);
    return undefined;
  }
}

export class Tap {
  /** Public so that the instrumentation can set its trace context later. */
  readonly source: Source;
  private readonly req: IncomingMessage;
  private readonly res: ServerResponse;
  readonly exchange: Exchange;
  private watch: Watch | undefined;
  private awaitsHead = true;
  /** A layer below may implement `end` with `res.write`, which must not be seen twice. */
  private ending = false;

  constructor(
    private readonly setup: Setup,
    match: Match,
    keepsVerdicts: boolean,
  ) {
    const { req, res } = match.route;
    const exchange = Exchange.of(setup, req, res);
    exchange.yieldTap?.();
    exchange.yieldTap = () => {
      if (keepsVerdicts) exchange.observers = [setup, ...(exchange.observers ?? [])];
      this.source.yielded = true;
      this.stop();
    };
    this.req = req;
    this.res = res;
    this.exchange = exchange;
    this.source = arriving({
      api: match.api,
      guessed: match.guessed,
      route: match.route,
      defaultUpstream: "default",
      // Another copy of this package has classes of its own, and its watchers cannot be served from here.
      observers: exchange.observers?.filter((observer) => observer instanceof Setup),
      request: () => exchange.request(),
      outline: () => exchange.outline?.(),
      requestText: () => exchange.requestText?.(),
      treatments: () => exchange.treatments,
    });
    this.wrap(res as unknown as Record<"writeHead" | "write" | "end", Method>);
    onceClosed(req, res, () => {
      this.awaitsHead = false;
      this.watch?.end(hasClientLeft(req, res) ? "left" : "broke");
      // After the other listeners, among which may be that of a tap nearer the handler.
      queueMicrotask(() => exchange.release());
    });
  }

  /** Stops watching without a report, because another tap or repair reads this reply. */
  stop(): void {
    this.awaitsHead = false;
    this.watch?.cancel();
    this.watch = undefined;
  }

  private wrap(res: Record<"writeHead" | "write" | "end", Method>): void {
    const [writeHead, end] = [methodOf(res, "writeHead"), methodOf(res, "end")];
    // An inherited `write` is looked up only once, when it is first needed, since that costs as much as reading a chunk.
    let write = Object.hasOwn(res, "write") ? res.write : undefined;
    const tap = this;
    res.writeHead = function (...args) {
      const head = tap.awaitsHead ? tap.readHead(args) : undefined;
      const result = writeHead.apply(this, args);
      tap.begin(head);
      return result;
    };
    res.write = function (...args) {
      write ??= Object.getPrototypeOf(res).write as Method;
      const result = write.apply(this, args);
      if (!tap.ending) tap.see(args[0], args[1]);
      return result;
    };
    res.end = function (...args) {
      let result: unknown;
      tap.ending = true;
      try {
        result = end.apply(this, args);
      } finally {
        tap.ending = false;
      }
      tap.see(args[0], args[1]);
      tap.watch?.end(hasClientLeft(tap.req, tap.res) ? "left" : "ended");
      return result;
    };
  }

  private readHead(args: readonly unknown[]): Head | undefined {
    try {
      return headOf(this.res, args);
    } catch (error) {
      this.awaitsHead = false;
      this.setup.fault(error);
      return undefined;
    }
  }

  private begin(head: Head | undefined): void {
    if (!this.awaitsHead || head === undefined) return;
    this.awaitsHead = false;
    try {
      this.exchange.findBody();
      this.watch = startWatch(this.setup, this.source, head);
      if (this.watch === undefined) this.exchange.release();
    } catch (error) {
      this.setup.fault(error);
    }
  }

  private see(chunk: unknown, encoding: unknown): void {
    if (this.awaitsHead) this.begin(this.readHead([]));
    const payload = this.watch && payloadOf(chunk, encoding);
    if (payload !== undefined) this.watch?.write(payload);
  }
}
