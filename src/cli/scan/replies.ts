// Gathers a file's items into replies, and works out which API each one speaks.
import { type Api, apiOfDocument, specOf } from "../../apis/index.js";
import { isObject, objectOf, parseJson, stringOf } from "../../wire/json.js";
import { Unreadable } from "../../wire/limits.js";
import type { EventItem, Item } from "../input/items.js";
import type { LogFormat, SavedExchange } from "../input/logs/exchange.js";
import { exchangeIn } from "../input/logs/index.js";
import { type Judged, judgeExchange } from "../input/verdict.js";
import type { OpenReply, StartReading } from "../judging.js";
import { whyUnknown } from "./unknown.js";

export interface Found extends Judged {
  line: number;
  id?: unknown;
  /** What was judged. A stream outside a log has its body only with `keepsBodies`. */
  saved?: Pick<SavedExchange, "request" | "reply">;
}

export interface FinderOptions {
  /** The request behind the replies that come without one. */
  given?: Pick<SavedExchange, "request" | "url" | "api">;
  /** The only format in which to read JSON. */
  format?: LogFormat;
  keepsBodies?: boolean;
}

/** In these APIs, a stream's last piece looks like a whole reply. */
const ENDS_IN_WHOLE: Api[] = ["ollama", "gemini"];

function recognise(document: unknown): { api: Api; whole: boolean } | undefined {
  if (!isObject(document)) return undefined;
  // An error alone could be any API's.
  const api = apiOfDocument(document) ?? (document.error || document.type === "error" ? "chat" : undefined);
  return api && { api, whole: specOf(api).isWhole(document) || Boolean(document.error) };
}

const frameOf = ({ name, data }: EventItem) =>
  `${name === undefined ? "" : `event: ${name}\n`}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;

interface OpenStream {
  line: number;
  api: Api;
  id: string;
  reading: OpenReply;
  body: string;
  /** A bad frame is an interruption if it is the last, and damage if more follows. */
  badLine?: number;
}

export class ReplyFinder {
  private found: Found[] = [];
  private stream: OpenStream | undefined;
  private inErrorResponse = false;
  /** An error response's head is kept until its body shows whether the parser failed. */
  private errorHead: { line: number; status: number } | undefined;

  constructor(
    private readonly start: StartReading,
    private readonly options: FinderOptions = {},
  ) {}

  push(item: Item): Found[] {
    const { line } = item;
    if (item.type === "head") {
      this.endStream();
      this.endError();
      this.inErrorResponse = item.status >= 300;
      if (item.status >= 400) this.errorHead = item;
    } else if (item.type === "bad" && (line === 0 || !this.inErrorResponse)) this.bad(line, item.problem);
    else if (item.type === "event" && !this.inErrorResponse) this.event(item);
    else if (item.type === "json" && !this.inErrorResponse) this.guarded(line, () => this.json(line, item.value));
    else if (item.type === "json") this.guarded(line, () => this.endError(item.value));
    return this.found.splice(0);
  }

  end(): Found[] {
    this.endStream();
    this.endError();
    return this.found.splice(0);
  }

  /** `JSON.parse` takes any depth, but `JSON.stringify` does not. */
  private guarded(line: number, read: () => void): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.found.push({ line, problem: "this JSON is nested too deeply" });
    }
  }

  private endError(reply?: unknown): void {
    if (!this.errorHead) return;
    const { line, status } = this.errorHead;
    const { judgement } = judgeExchange({ ...this.options.given, status, reply }, this.start);
    const problem = judgement ? undefined : `HTTP ${status} is an error response, not a reply`;
    this.found.push({ line, judgement, problem });
    this.errorHead = undefined;
  }

  private bad(line: number, problem: string): void {
    this.found.push({ line, problem });
    if (this.stream) this.stream.badLine ??= line;
  }

  private event(event: EventItem): void {
    const { line, data, isError } = event;
    const document = parseJson(data);
    if (isError) {
      (this.stream ?? this.open(line, "chat", "", true)).reading.feed((reader) => reader.error(data));
      this.keep(() => frameOf({ ...event, name: "error" }));
    } else if (document !== undefined) this.piece(line, document, event);
    else if (data.startsWith("{")) this.bad(line, "the event's JSON is invalid or cut short");
    else if (data === "[DONE]") {
      this.stream?.reading.feed((reader) => reader.payload(data));
      this.keep(() => frameOf(event));
      this.endStream();
    }
  }

  private json(line: number, value: unknown): void {
    const { given, format } = this.options;
    const exchange = Array.isArray(value) ? { reply: value } : exchangeIn(value, parseJson, format);
    if (exchange && (exchange.reply !== undefined || exchange.skipped || exchange.problem)) {
      this.endStream();
      const whole = { ...exchange, request: exchange.request ?? given?.request, url: exchange.url || given?.url };
      this.found.push({ line, id: exchange.id, saved: whole, ...judgeExchange(whole, this.start) });
    } else if (exchange || !this.piece(line, value)) this.found.push({ line, problem: whyUnknown(value, exchange) });
  }

  /** Adds a document to the open reply, or opens one. Returns false if it belongs to no known API. */
  private piece(line: number, document: unknown, event?: EventItem): boolean {
    const isEvent = event !== undefined;
    const known = recognise(document);
    const fields = objectOf(document);
    const id = stringOf(fields.id ?? fields.responseId);
    const { stream } = this;
    if (stream && known && !fields.error && fields.type !== "error") {
      const starts = fields.type === "message_start" || fields.type === "response.created";
      const isOther = known.api !== stream.api || (id !== stream.id && id !== "" && stream.reading.finished);
      const mayEndIt = ENDS_IN_WHOLE.includes(known.api) && !stream.reading.finished;
      if (starts || isOther || (known.whole && !isEvent && !mayEndIt)) this.endStream();
    }
    const open = this.stream ?? (known && this.open(line, known.api, id, isEvent));
    if (!open) return false;
    open.id = id || open.id;
    open.reading.feed((reader) => {
      if (open.badLine !== undefined)
        throw new Unreadable(`line ${open.badLine} is missing from the reply that starts here`);
      reader.document(document, undefined, isEvent && event.name === undefined);
    });
    this.keep(() => (event ? frameOf(event) : `${JSON.stringify(document)}\n`));
    if (known?.whole && !isEvent) this.endStream();
    return true;
  }

  private keep(frame: () => string): void {
    if (this.stream && this.options.keepsBodies) this.stream.body += frame();
  }

  private open(line: number, api: Api, id: string, isEvents: boolean): OpenStream {
    const reading = this.start(api, { ...this.options.given, contentType: isEvents ? "text/event-stream" : "" });
    this.stream = { line, api, id, reading, body: "" };
    return this.stream;
  }

  private endStream(): void {
    if (!this.stream) return;
    const { line, reading, body } = this.stream;
    const judgement = reading.end("unknown");
    const saved = { request: this.options.given?.request, reply: body };
    this.found.push({ line, judgement, saved, problem: judgement.problem });
    this.stream = undefined;
  }
}
