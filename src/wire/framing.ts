// Bytes to payloads. This works on bytes, not on decoded text, so that it can hand over to the
// envelope path at any frame boundary.
import { ByteStore, budget } from "./budget.js";
import { isObject, parseJson } from "./json.js";
import { MAX_BYTES, tooLarge, Unreadable } from "./limits.js";

const LF = 10;
const CR = 13;
const BETWEEN_ELEMENTS = Buffer.from("[], \t\r\n");

export interface Frames {
  /** `isUnnamed`: it came in a server-sent event with no `event:` line. */
  payload(text: string, isUnnamed?: boolean): void;
  /** A JSON document that had to be parsed to find its end. */
  document(value: unknown, text: string): void;
  /** The framing itself announced an error. */
  error(text: string): void;
}

export interface Framer {
  /** Between two frames. */
  readonly idle: boolean;
  /** Consumes bytes up to the end of one frame at most, and returns where it stopped. */
  next(bytes: Buffer, from: number, to: number): number;
  /** Hands on a last frame that lacks its terminator. */
  end(): void;
  release(): void;
}

/** Server-sent events. */
export class SseFramer implements Framer {
  private readonly partial = new ByteStore("an event", MAX_BYTES.event);
  private data: string | undefined;
  private reserved = 0;
  private inEvent = false;
  private isNamed = false;
  private isError = false;
  private afterCr = false;

  constructor(private readonly frames: Frames) {}

  get idle(): boolean {
    return !this.inEvent && !this.afterCr && this.partial.length === 0;
  }

  next(bytes: Buffer, from: number, to: number): number {
    if (this.afterCr) {
      this.afterCr = false;
      if (bytes[from] === LF) return from + 1;
    }
    let at = from;
    do {
      const start = at;
      while (at < to && bytes[at] !== LF && bytes[at] !== CR) at++;
      if (at === to || this.partial.length > 0) this.partial.append(bytes.subarray(start, at));
      if (at === to) break;
      if (this.partial.length > 0) this.line(this.partial.take().toString());
      else this.line(start === at ? "" : bytes.toString("utf8", start, at));
      if (bytes[at++] === CR) {
        if (at === to) this.afterCr = true;
        else if (bytes[at] === LF) at++;
      }
    } while (at < to && this.inEvent);
    return at;
  }

  end(): void {
    if (this.partial.length > 0) this.line(this.partial.take().toString());
    this.dispatch();
  }

  release(): void {
    this.partial.clear();
    this.forget();
  }

  private line(line: string): void {
    if (line === "") this.dispatch();
    else if (line.startsWith("data:")) this.addData(line.slice(line.charCodeAt(5) === 32 ? 6 : 5));
    else if (line.startsWith("event:")) {
      this.inEvent = this.isNamed = true;
      this.isError = line.slice(6).trim() === "error";
    } else if (line.startsWith("id:") || line.startsWith("retry:")) this.inEvent = true;
    else if (line.startsWith("error:")) this.frames.error(line.slice(6).trim()); // not in the standard; older llama.cpp sends it
  }

  private addData(text: string): void {
    const size = text.length + 1;
    if (this.reserved + size > MAX_BYTES.event) throw tooLarge("an event", MAX_BYTES.event);
    budget.reserve(size);
    this.reserved += size;
    this.data = this.data === undefined ? text : `${this.data}\n${text}`;
    this.inEvent = true;
  }

  private dispatch(): void {
    const { data, isNamed, isError } = this;
    this.forget();
    if (isError) this.frames.error(data ?? "");
    else if (data) this.frames.payload(data, !isNamed);
  }

  private forget(): void {
    budget.release(this.reserved);
    this.reserved = 0;
    this.data = undefined;
    this.inEvent = this.isNamed = this.isError = false;
  }
}

/** One JSON document, or one a line. The first line tells which: it is a whole document or it is not. */
export class JsonFramer implements Framer {
  private readonly partial = new ByteStore("the reply", MAX_BYTES.reply);
  private layout: "unknown" | "lines" | "document" = "unknown";

  constructor(private readonly frames: Frames) {}

  get idle(): boolean {
    return this.layout === "lines" && this.partial.length === 0;
  }

  next(bytes: Buffer, from: number, to: number): number {
    const piece = bytes.subarray(from, to);
    const length = this.layout === "document" ? 0 : piece.indexOf(LF) + 1;
    if (length === 0) {
      this.partial.append(piece);
      return to;
    }
    if (this.idle) this.frames.payload(piece.toString("utf8", 0, length));
    else {
      this.partial.append(piece.subarray(0, length));
      if (this.layout === "lines") this.end();
      else this.firstLine(this.partial.take());
    }
    return from + length;
  }

  end(): void {
    if (this.partial.length > 0) this.frames.payload(this.partial.take().toString());
  }

  release(): void {
    this.partial.clear();
  }

  private firstLine(line: Buffer): void {
    const text = line.toString();
    const value = line.length > 3 ? parseJson(text) : undefined;
    this.layout = isObject(value) ? "lines" : "document";
    if (this.layout === "lines") this.frames.document(value, text);
    else this.partial.append(line);
  }
}

/** A JSON array that arrives element by element. */
export class ArrayFramer implements Framer {
  /** An element shares its line with brackets and commas, so the fast path never takes over. */
  readonly idle = false;
  private readonly partial = new ByteStore("an event", MAX_BYTES.event);
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(private readonly frames: Frames) {}

  next(bytes: Buffer, from: number, to: number): number {
    let start = from;
    for (let at = from; at < to; at++) {
      const byte = bytes[at] as number;
      if (this.depth === 0) {
        if (BETWEEN_ELEMENTS.includes(byte)) start = at + 1;
        else if (byte === 0x7b) this.depth = 1;
        else throw new Unreadable("the reply is a list of something other than objects");
      } else if (this.closesElement(byte)) {
        this.partial.append(bytes.subarray(start, at + 1));
        this.end();
        return at + 1;
      }
    }
    this.partial.append(bytes.subarray(start, to));
    return to;
  }

  end(): void {
    if (this.partial.length > 0) this.frames.payload(this.partial.take().toString());
  }

  release(): void {
    this.partial.clear();
  }

  private closesElement(byte: number): boolean {
    if (this.escaped) this.escaped = false;
    else if (byte === 0x22) this.inString = !this.inString;
    else if (this.inString) this.escaped = byte === 0x5c;
    else if (byte === 0x7b) this.depth++;
    else if (byte === 0x7d) this.depth--;
    return this.depth === 0;
  }
}
