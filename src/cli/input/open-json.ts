// A JSON value that may go on for many lines.
import { MAX_LINE } from "./lines.js";

/** Undefined for bad JSON. */
export type Parse = (text: string) => unknown;

export type JsonItem = { line: number } & (
  | { type: "json"; value: unknown; memberLines?: number[] }
  | { type: "bad"; problem: string }
);

/** A HAR file's entries each get their own line number, as the members of a top-level list do. */
const ENTRIES = /"entries"\s*:\s*$/;

/** The common causes of invalid JSON. Python writes `-Infinity` for a log probability. */
const HINTS = [
  [/": ?-?(?:NaN|Infinity)\b/, "; JSON has no NaN or Infinity"],
  [/, *[}\]]$/, "; JSON allows no comma before a closing bracket"],
] as const;

/** Whether more text could still make this JSON. The parser says where it stopped only for some faults. */
function canGoOn(start: string): boolean {
  try {
    JSON.parse(start);
    return true;
  } catch (error) {
    const { message } = error as Error;
    const position = / JSON at position (\d+)(?: \(.*\))?$/.exec(message)?.[1];
    return message.startsWith("Unexpected end") || Number(position) >= start.length;
  }
}

/** The index of the first line that cannot be part of valid JSON, or the number of lines if there is none. */
function firstBadLine(lines: string[]): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (canGoOn(`${lines.slice(0, middle + 1).join("\n")}\n`)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class OpenJson {
  private readonly lines: string[] = [];
  private readonly memberLines: number[] = [];
  private memberDepth: number | undefined;
  private size = 0;
  private depth = 0;

  constructor(
    private readonly line: number,
    private readonly parse: Parse,
  ) {}

  /** Whether a brace at the start of the next line belongs here, or shows that this value was torn off. */
  get takesObject(): boolean {
    const [first = ""] = this.lines;
    return first.startsWith("[") || (this.lines.length > 1 && /[[,:]\s*$/.test(this.lines.at(-1) ?? ""));
  }

  /** Adds a line. If that ends the value or breaks it, returns the item and the rest of the line. */
  add(text: string): { item: JsonItem; rest?: string } | undefined {
    let inString = false;
    for (let at = 0; at < text.length; at++) {
      const character = text[at];
      if (character === '"') inString = !inString;
      else if (inString) at += character === "\\" ? 1 : 0;
      else if (character === "{" || character === "[") this.open(text, at);
      else if ((character === "}" || character === "]") && this.close()) return this.finish(text, at + 1);
    }
    this.lines.push(text);
    this.size += text.length + 1;
    if (this.size > MAX_LINE) return { item: this.bad("is too large; save it as JSON Lines") };
    return inString ? { item: this.broken() } : undefined;
  }

  broken(): JsonItem {
    const { line, lines } = this;
    const at = lines.length > 1 ? firstBadLine(lines) : 0;
    const near = lines.slice(Math.max(0, at - 1), at + 1).join("");
    const hint = HINTS.find(([sign]) => sign.test(near))?.[1] ?? "";
    if (at === 0 || at === lines.length) return this.bad(`is invalid or cut short${hint}`);
    return { line: line + at, type: "bad", problem: `the JSON that starts on line ${line} is invalid here${hint}` };
  }

  private open(text: string, at: number): void {
    if (this.depth === this.memberDepth) this.memberLines.push(this.line + this.lines.length);
    const isEntries = this.depth === 2 && ENTRIES.test(text.slice(Math.max(0, at - 20), at));
    if (text[at] === "[" && (this.depth === 0 || isEntries)) this.memberDepth ??= this.depth + 1;
    this.depth++;
  }

  /** Says whether that was the value's end. */
  private close(): boolean {
    if (this.depth === this.memberDepth) this.memberDepth = -1;
    return --this.depth === 0;
  }

  private finish(text: string, end: number): { item: JsonItem; rest?: string } {
    const { line, lines, memberLines } = this;
    lines.push(text.slice(0, end));
    const value = this.parse(lines.join("\n"));
    if (value === undefined) return { item: this.broken() };
    return { item: { line, type: "json", value, memberLines }, rest: text.slice(end).replace(/^\s*,/, "") };
  }

  private bad(fault: string): JsonItem {
    return { line: this.line, type: "bad", problem: `the JSON that starts here ${fault}` };
  }
}
