import type { Tag } from "../../dialects/form.js";
import { folded, patternOf, type Slot, stepsOf, type TagStep } from "./tags.js";

type Slots = Partial<Record<Slot, string>>;

const SPACE = /\s*/y;
const WORD = /[\p{L}\p{M}\p{N}_.:/-]{0,256}/uy;
const LONGEST_KEY = 256;

/** A key, or a name that ends its tag, may hold anything but a newline up to this. Any other slot is one word. */
function delimiterOf(slot: Slot, next: TagStep | undefined): string | undefined {
  if (typeof next !== "object" || !("literal" in next)) return undefined;
  return slot === "key" || (slot === "name" && next.literal === ">") ? next.literal : undefined;
}

/** Reads text that may still be growing. Whatever fails to match leaves the position as it was. */
export class Cursor {
  at = 0;
  /** Some reading met the end of the text, so more text may change the result. */
  starved = false;
  /** The furthest that any reading came. */
  reach = 0;
  /** A value that is still growing may end in the start of a tag, so `reach` may yet fall back to here. */
  unsureFrom = Infinity;
  private readonly plain: string;

  constructor(readonly text: string) {
    this.plain = folded(text);
  }

  moveTo(at: number): void {
    this.at = at;
    this.reach = Math.max(this.reach, at);
  }

  /** After any whitespace, the first of the alternatives that is there. Returns what its slots held. */
  take(tag: Tag = ""): Slots | undefined {
    for (const one of typeof tag === "string" ? [tag] : tag) {
      const slots: Slots = {};
      const end = one === "" ? this.at : this.match(stepsOf(one), slots);
      if (end < 0) continue;
      this.moveTo(end);
      return slots;
    }
    return undefined;
  }

  /** A run of characters. The pattern is sticky, and matches the empty string too. */
  run(pattern: RegExp): string {
    const from = this.at;
    this.moveTo(this.runEnd(pattern, from));
    return this.text.slice(from, this.at);
  }

  skipSpace(): void {
    this.at = this.runEnd(SPACE, this.at);
  }

  /** The text up to a tag. It fails where one of the `strays` comes first. */
  before(tag: string, strays: readonly string[] = []): string | undefined {
    const from = this.at;
    const rest = this.plain.slice(from);
    const length = rest.search(patternOf(tag));
    const inside = length < 0 ? rest : rest.slice(0, length);
    const stray = Math.min(...strays.map((one) => inside.search(patternOf(one))).filter((at) => at >= 0));
    if (stray === Infinity && length >= 0) {
      this.moveTo(from + length);
      return this.text.slice(from, this.at);
    }
    // At the end of the text, what looks like a stray may be the start of the closer.
    this.starved ||= length < 0 && !rest.includes(">", stray);
    this.reach = Math.max(this.reach, from + Math.min(stray, rest.length));
    const longest = Math.max(...[tag, ...strays].map((one) => one.length));
    this.unsureFrom = Math.min(this.unsureFrom, from + Math.max(0, rest.length - longest));
    return undefined;
  }

  /** Where the steps end, or -1. */
  private match(steps: readonly TagStep[], slots: Slots): number {
    let at = this.runEnd(SPACE, this.at);
    for (let index = 0; index < steps.length && at >= 0; index++) {
      const step = steps[index] as TagStep;
      if (step === "space") at = this.runEnd(SPACE, at);
      else if ("literal" in step) at = this.literalEnd(step.literal, at);
      else {
        const literal = delimiterOf(step.slot, steps[index + 1]);
        const end = literal === undefined ? this.runEnd(WORD, at) : this.delimitedEnd(literal, at);
        slots[step.slot] = this.text.slice(at, end);
        at = end > at ? end : -1;
      }
    }
    return at;
  }

  private literalEnd(literal: string, at: number): number {
    const { plain } = this;
    if (plain.startsWith(literal, at)) return at + literal.length;
    this.starved ||= plain.length - at < literal.length && literal.startsWith(plain.slice(at));
    return -1;
  }

  private delimitedEnd(literal: string, at: number): number {
    const [line = ""] = this.plain.slice(at, at + LONGEST_KEY).split("\n", 1);
    const length = line.indexOf(literal);
    this.starved ||= length < 0 && at + line.length === this.text.length;
    return at + Math.max(0, length);
  }

  private runEnd(pattern: RegExp, at: number): number {
    pattern.lastIndex = at;
    pattern.test(this.text);
    // Half of a surrogate pair may be the start of a letter.
    const rest = this.text.length - pattern.lastIndex;
    this.starved ||= rest === 0 || (rest === 1 && !this.text.slice(-1).isWellFormed());
    return pattern.lastIndex;
  }
}
