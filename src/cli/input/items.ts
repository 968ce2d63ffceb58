// Parses lines into items: JSON on one line or many, server-sent events, and the heads that `curl -i` saves.
import { SseFramer } from "../../wire/framing.js";
import { Unreadable } from "../../wire/limits.js";
import type { Line } from "./lines.js";
import { type JsonItem, OpenJson, type Parse } from "./open-json.js";

export interface EventItem {
  line: number;
  type: "event";
  data: string;
  /** It came as an `error:` field, or under that name. */
  isError: boolean;
  /** From the `event:` line before it, even if an editor has put a blank line between them. */
  name: string | undefined;
}

export type Item = JsonItem | EventItem | { line: number; type: "head"; status: number };

const STATUS_LINE = /^HTTP\/[\d.]+ (\d{3})\b/;
const EVENT_FIELD = /^(data|event|id|retry|error|): ?(.*)$/s;
/** What `curl -v` and editors add around a reply. */
const NOISE = /^(?:[<>*](?: |$)|[{}] \[\d+ bytes data\]|```)/;

export class ItemReader {
  private items: Item[] = [];
  private inHead = false;
  private json: OpenJson | undefined;
  /** The rest of a broken document is passed over, so that it is named once. */
  private inBrokenJson = false;
  private eventLine = 0;
  private eventName: string | undefined;
  private hasData = false;
  private readonly events = new SseFramer({
    payload: (data) => this.addEvent(data, false),
    error: (data) => this.addEvent(data, true),
    document: () => undefined,
  });

  constructor(private readonly parse: Parse) {}

  push({ number, text, problem }: Line): Item[] {
    if (problem !== undefined) {
      this.inBrokenJson = this.json !== undefined;
      this.json = undefined;
      this.items.push({ line: number, type: "bad", problem });
    } else for (let rest: string | undefined = text; rest !== undefined; ) rest = this.read(number, rest);
    return this.items.splice(0);
  }

  end(): Item[] {
    this.endEvent();
    if (this.json) this.endJson(this.json.broken());
    return this.items.splice(0);
  }

  /** Returns what is left of the line after a JSON value: `curl` appends one reply right behind another. */
  private read(line: number, text: string): string | undefined {
    const startsAnew = text.startsWith("{") || STATUS_LINE.test(text) || text.startsWith("data:");
    if (this.json && startsAnew && !(text.startsWith("{") && this.json.takesObject)) this.endJson(this.json.broken());
    if (this.json) return this.readJson(this.json, text);
    if (this.inBrokenJson && !startsAnew) return undefined;
    this.inBrokenJson = false;

    const trimmed = text.trim();
    const status = STATUS_LINE.exec(trimmed)?.[1];
    const field = EVENT_FIELD.exec(trimmed);
    if (this.inHead && !startsAnew) {
      this.inHead = trimmed !== "";
      return undefined;
    }
    this.inHead = status !== undefined;
    if (field) return this.readField(line, field[1] as string, field[2] as string);
    this.endEvent();
    if (status) this.items.push({ line, type: "head", status: Number(status) });
    else if (trimmed === "" || NOISE.test(trimmed)) return undefined;
    else if (/^[[{]/.test(trimmed)) return this.startJson(line, trimmed);
    else this.items.push({ line, type: "bad", problem: "the line is neither JSON nor a server-sent event" });
    return undefined;
  }

  /** Copied streams often lose their blank lines, so a line that is whole by itself is an event. */
  private readField(line: number, name: string, value: string): undefined {
    const isData = name === "data";
    if (this.hasData && (name === "event" || (isData && (value === "[DONE]" || value.startsWith('{"')))))
      this.endEvent();
    const isWhole = isData && !this.hasData && (value === "[DONE]" || (value.startsWith("{") && value.endsWith("}")));
    if (!this.hasData) this.eventLine = line;
    if (name === "event") this.eventName = value;
    this.hasData ||= isData;
    try {
      const bytes = Buffer.from(`${name}: ${value}\n`);
      this.events.next(bytes, 0, bytes.length);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.events.release();
      this.items.push({ line, type: "bad", problem: error.message });
    }
    if (isWhole) this.endEvent();
  }

  private addEvent(data: string, isError: boolean): void {
    this.items.push({ line: this.eventLine, type: "event", data, isError, name: this.eventName });
    this.eventName = undefined;
  }

  private endEvent(): void {
    this.events.end();
    this.hasData = false;
  }

  private startJson(line: number, text: string): string | undefined {
    const value = this.parse(text);
    if (value !== undefined) {
      this.items.push({ line, type: "json", value });
      return undefined;
    }
    this.json = new OpenJson(line, this.parse);
    return this.readJson(this.json, text);
  }

  private readJson(json: OpenJson, text: string): string | undefined {
    const ended = json.add(text);
    if (ended) this.endJson(ended.item);
    return ended?.rest;
  }

  private endJson(item: JsonItem): void {
    this.items.push(item);
    this.json = undefined;
    this.inBrokenJson = item.type === "bad";
  }
}
