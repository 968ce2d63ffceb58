// Puts repair between a handler and its Node response.
import type { ServerResponse } from "node:http";
import { headOf, payloadOf } from "../hosts/node/headers.js";
import { hasClientLeft, type Method, methodOf, onceClosed } from "../hosts/node/hooks.js";
import { type Middleware, middlewareOf } from "../hosts/node/middleware.js";
import { type Match, type Tap, tapResponse } from "../hosts/node/tap.js";
import { ByteStore } from "../wire/budget.js";
import type { InputEnd } from "../wire/events.js";
import { MAX_BYTES } from "../wire/limits.js";
import { codingOf, isEncoded, isStreamType } from "../wire/sniff.js";
import { mendCompressed } from "./compressed.js";
import { NodeHead } from "./head.js";
import { type Mending, mendsApi } from "./mending.js";
import { Attempt } from "./stream/attempt.js";
import { asAdmitted } from "./stream/memory.js";
import { Outlet } from "./stream/outlet.js";

const WRAPPED = ["writeHead", "flushHeaders", "write", "end", "destroy"] as const;

type Methods = Record<(typeof WRAPPED)[number], Method>;

// The global is a getter, and every write asks.
const { isBuffer } = Buffer;

function bytesOf(payload: Uint8Array | string): Buffer {
  if (typeof payload === "string") return Buffer.from(payload);
  return isBuffer(payload) ? payload : Buffer.from(payload.buffer, payload.byteOffset, payload.byteLength);
}

export const mendingMiddleware = (mending: Mending): Middleware =>
  middlewareOf(mending.setup, (_setup, match) => rewriteResponse(mending, match));

/** Never throws. */
function rewriteResponse(mending: Mending, match: Match): void {
  let rewriter: Rewriter | undefined;
  try {
    if (mendsApi(match.api)) rewriter = new Rewriter(mending, match.route.res);
  } catch (error) {
    mending.fault(error);
  }
  // Tapped last, and so nearer the handler: the counters tell what the engine did.
  const tap = tapResponse(mending.setup, match);
  if (rewriter) rewriter.tap = tap;
}

class Rewriter {
  /** It watches the replies that are not mended. */
  tap: Tap | undefined;
  private readonly inner: Methods;
  /** "sniff" waits for the first bytes, which alone say whether an encoded reply is compressed yet. */
  private mode: "head" | "sniff" | "mend" | "compressed" | "pass" = "head";
  private attempt: Attempt | undefined;
  private outlet: Outlet | undefined;
  private encoding = "";
  private streams = false;
  private head: NodeHead | undefined;
  private readonly body = new ByteStore("a reply to repair", MAX_BYTES.reply);
  /** What the outlet has sent during this write. Undefined between writes. */
  private out: Buffer[] | undefined;

  constructor(
    private readonly mending: Mending,
    private readonly res: ServerResponse,
  ) {
    const methods = res as unknown as Methods;
    this.inner = Object.fromEntries(WRAPPED.map((name) => [name, methodOf(res, name)])) as Methods;
    const { flushHeaders, destroy } = this.inner;
    methods.writeHead = (...args) => this.writeHead(args);
    methods.write = (...args) => this.write(args);
    methods.end = (...args) => this.end(args);
    methods.flushHeaders = () => {
      this.readHead([]);
      if (!this.holdsHead) flushHeaders.call(res);
    };
    methods.destroy = (...args) => {
      // The upstream died. What was held back would have reached the client by now.
      if (this.mode !== "pass" && !res.destroyed) {
        this.sendNow(this.stop(this.collect(() => this.attempt?.end(this.unlessLeft("broke")))));
        res.socket?.uncork();
      }
      return destroy.apply(res, args);
    };
    onceClosed(res.req, res, () => {
      this.attempt?.close();
      this.attempt?.endWatch(this.unlessLeft("broke"));
      this.stop([]);
    });
  }

  private get holdsHead(): boolean {
    return this.head?.isHeld === true;
  }

  private unlessLeft(how: InputEnd): InputEnd {
    return hasClientLeft(this.res.req, this.res) ? "left" : how;
  }

  private writeHead(args: unknown[]): unknown {
    this.readHead(args);
    return this.head ? this.head.write(this.inner.writeHead, args) : this.inner.writeHead.apply(this.res, args);
  }

  private write(args: unknown[]): unknown {
    const payload = payloadOf(args[0], args[1]);
    if (this.mode === "head") this.readHead([]);
    if (this.mode === "pass" || payload === undefined) return this.inner.write.apply(this.res, args);
    const bytes = bytesOf(payload);
    const out = this.feed(bytes);
    if (out.length === 1 && out[0] === bytes) return this.inner.write.apply(this.res, args);
    const callback = args.find((arg) => typeof arg === "function");
    if (out.length > 0)
      return this.inner.write.call(this.res, Buffer.concat(out), ...(callback ? [undefined, callback] : []));
    if (!this.holdsHead && !this.res.headersSent) this.res.writeHead(this.res.statusCode);
    if (callback) process.nextTick(callback as () => void);
    // A `drain` event is sure to follow only if an earlier write was refused.
    return !this.res.writableNeedDrain;
  }

  private end(args: unknown[]): unknown {
    const last = payloadOf(args[0], args[1]);
    // Node throws for a chunk of the wrong type, and the handler may still send an error page.
    if (args[0] && last === undefined && typeof args[0] !== "function") return this.inner.end.apply(this.res, args);
    this.readHead([]);
    if (this.mode === "pass") return this.inner.end.apply(this.res, args);
    const fed = last === undefined ? [] : this.feed(bytesOf(last));
    const how = this.unlessLeft("ended");
    const rest = this.mode === "compressed" ? [this.mendWhole()] : this.collect(() => this.attempt?.end(how));
    const out = Buffer.concat([...fed, this.stop(rest, fed.length === 0)]);
    const callback = args.find((arg) => typeof arg === "function");
    const result = this.inner.end.call(this.res, out.length > 0 ? out : undefined, undefined, callback);
    this.attempt?.endWatch(how);
    return result;
  }

  private readHead(args: readonly unknown[]): void {
    const { res, tap, mending } = this;
    if (this.mode !== "head") return;
    this.mode = "pass";
    try {
      if (tap === undefined || res.headersSent) return;
      const head = headOf(res, args);
      tap.exchange.findBody();
      const job = mending.jobFor(tap.source, head, false);
      if (job === undefined) return;
      this.encoding = head.header("content-encoding");
      this.streams = job.request.stream || isStreamType(head.header("content-type"));
      this.mode = isEncoded(this.encoding) ? "sniff" : "mend";
      // The tap inflates as the reply goes by, and repair only what is whole, so there the tap still reports.
      const source = this.mode === "mend" ? tap.source : { ...tap.source, yielded: true };
      tap.exchange.treatments ??= new Map();
      this.outlet = new Outlet(job.writer, (bytes) => (this.out ? this.out.push(bytes) : this.sendLater(bytes)));
      this.attempt = new Attempt(mending, job, { source, head }, this.outlet, tap.exchange.treatments);
      if (this.mode === "mend") tap.stop();
      this.head = new NodeHead(res, head, this.streams);
    } catch (error) {
      mending.fault(error);
    }
  }

  /** Returns what can be sent now. */
  private feed(bytes: Buffer): Buffer[] {
    if (this.mode === "sniff" && bytes.length > 0) this.sniff(bytes);
    if (this.mode !== "mend") return this.mode === "compressed" ? this.hold([bytes]) : [bytes];
    const out: Buffer[] = [];
    this.out = out;
    this.attempt?.write(bytes);
    this.out = undefined;
    return this.holdsHead ? this.hold(out) : out;
  }

  private collect(action: () => void): Buffer[] {
    const out: Buffer[] = [];
    this.out = out;
    action();
    this.out = undefined;
    return out;
  }

  private hold(pieces: Buffer[]): Buffer[] {
    for (const [at, bytes] of pieces.entries()) {
      try {
        asAdmitted(() => this.body.append(bytes));
      } catch (error) {
        if (this.mode === "compressed" || this.attempt?.state === "committed") this.mending.fault(error);
        const rest = this.collect(() => this.mode === "mend" && this.attempt?.stopMending());
        const mode = this.mode === "mend" ? "mend" : "pass";
        const held = this.stop([...pieces.slice(at), ...rest], false);
        this.mode = mode;
        return [held];
      }
    }
    return [];
  }

  /** A compressed stream cannot be both mended and left byte for byte. */
  private sniff(bytes: Buffer): void {
    try {
      // A few bytes of brotli can look like text.
      const isPlain = bytes.length > 5 && codingOf(this.encoding, bytes) === undefined;
      this.mode = isPlain ? "mend" : this.streams && !this.holdsHead ? "pass" : "compressed";
    } catch {
      this.mode = this.holdsHead ? "compressed" : "pass"; // the tap counts an encoding that cannot be read
    }
  }

  private mendWhole(): Buffer {
    const body = this.body.take();
    const mend = (plain: Buffer) =>
      Buffer.concat(
        this.collect(() => {
          this.attempt?.write(plain);
          this.attempt?.end("ended");
        }),
      );
    try {
      return mendCompressed(body, this.encoding, mend) ?? body;
    } catch (error) {
      this.mending.fault(error);
      return body;
    }
  }

  /** Passes everything from now on. Returns what was held, and then `rest`; `isWhole` if that is all of the body. */
  private stop(rest: Buffer[], isWhole = false): Buffer {
    const out = Buffer.concat([this.body.take(), ...rest]);
    this.mode = "pass";
    this.head?.release(this.outlet?.changed === true, isWhole ? out.length : undefined);
    return out;
  }

  /** For what a timer lets go. */
  private sendLater(bytes: Buffer): void {
    for (const piece of this.holdsHead ? this.hold([bytes]) : [bytes]) this.sendNow(piece);
  }

  private sendNow(bytes: Buffer): void {
    if (bytes.length === 0 || this.res.destroyed) return;
    this.inner.write.call(this.res, bytes);
    // `compression` sends nothing until it is told to.
    (this.res as { flush?(): void }).flush?.();
  }
}
