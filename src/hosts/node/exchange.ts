import type { IncomingMessage, ServerResponse } from "node:http";
import type { Treatment } from "../../detect/report.js";
import { type ParsedRequest, parseBody, RequestCopy } from "../../watch/request-copy.js";
import type { Setup } from "../../watch/setup.js";
import { isObject } from "../../wire/json.js";
import { payloadOf } from "./headers.js";
import { methodOf } from "./hooks.js";

/**
 * A registered symbol, so that two copies of this package in one process still count a reply once.
 * The other copy may be an older release, so `yieldTap`, `findBody`, `request` and `release` must keep their names,
 * and every other member may be missing.
 */
const KEY = Symbol.for("parsewatch.exchange.v1");

const REQUEST_KEYS = ["model", "messages", "input", "prompt", "contents"];

/** What all the taps on one server request share. */
export class Exchange {
  /** Stops the tap that is reading now, so that one nearer the handler can take over. */
  yieldTap: (() => void) | undefined;
  /** The middlewares whose taps were stopped. They still get the reports. */
  observers: Setup[] | undefined;
  treatments: Map<number, Treatment> | undefined;
  /** Capture wants the request as it was written, even when a body parser has its value. */
  keepsText = false;
  private parsed: ParsedRequest | undefined;
  private readonly copy: RequestCopy | undefined;
  private body: unknown;

  static of(setup: Setup, req: IncomingMessage, res: ServerResponse): Exchange {
    const holder = res as { [KEY]?: Exchange };
    holder[KEY] ??= new Exchange(setup, req);
    holder[KEY].keepsText ||= setup.capture !== undefined;
    return holder[KEY];
  }

  private constructor(
    setup: Setup,
    private readonly req: IncomingMessage,
  ) {
    if (this.findBody() || req.readableEnded) return;
    const copy = new RequestCopy(req.headers["content-encoding"] ?? "", (error) => setup.fault(error));
    this.copy = copy;
    // A `data` listener would start the flow, and starve whoever reads the body later.
    const emit = methodOf(req, "emit");
    req.emit = function (this: IncomingMessage, ...args: unknown[]) {
      const chunk = args[0] === "data" ? payloadOf(args[1], req.readableEncoding) : undefined;
      if (chunk !== undefined) copy.add(typeof chunk === "string" ? Buffer.from(chunk) : chunk);
      return emit.apply(this, args);
    } as IncomingMessage["emit"];
  }

  /** Takes a body parser's result in place of the copy. Express 4 leaves `{}` for a body that it did not parse. */
  findBody(): boolean {
    const { body } = this.req as { body?: unknown };
    const isText = typeof body === "string" || ArrayBuffer.isView(body);
    if (!isText && !(isObject(body) && REQUEST_KEYS.some((key) => key in body))) return false;
    this.body = body;
    if (!this.keepsText) this.release();
    return true;
  }

  /** Undefined until the whole request has arrived. */
  request(): unknown {
    this.parsed ??= parseBody(this.body) ?? this.copy?.peek() ?? this.foreignBody();
    return this.parsed?.value;
  }

  outline(): unknown {
    return this.body === undefined ? this.copy?.outline() : undefined;
  }

  requestText(): string | undefined {
    const copied = this.parsed?.text === undefined ? this.copy?.peek() : this.parsed;
    // The gateway may have changed its parsed body, and the engine answered what it was sent.
    return JSON.stringify(copied?.value) === JSON.stringify(this.request()) ? copied?.text : undefined;
  }

  release(): void {
    this.copy?.release();
  }

  /** A parsed body that has none of an LLM request's keys. It shows that the route only looks like an API's. */
  private foreignBody(): ParsedRequest | undefined {
    const { body } = this.req as { body?: unknown };
    return isObject(body) && Object.keys(body).length > 0 ? { value: body } : undefined;
  }
}
