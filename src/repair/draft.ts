import type { Edited } from "../apis/writing.js";
import type { Kind } from "../detect/kinds.js";

export interface Edit {
  from: number;
  to: number;
  /** "move" sends content to reasoning. Where the two overlap, "drop" wins. */
  action: "drop" | "move";
  kind: Kind;
}

/** Deltas are joined in pages, which cost a byte or two a character, where a string for each costs tens. */
const PAGE = 1024;
/** Every delta is checked against every edit, so their number is bounded. A call is made even past it. */
const MAX_EDITS = 256;

/** One text field of a choice, and the changes planned for the part of it that has not been sent. */
export class Draft {
  length = 0;
  /** How much of the text the client has. It may be ahead of `length`. */
  sent = 0;
  edits: Edit[] = [];
  /** The kinds for which an edit came too late. */
  readonly late = new Set<Kind>();
  private readonly pages: string[] = [];
  /** Where each page ends. */
  private readonly ends: number[] = [];
  private loose: string[] = [];

  /** `isFrozen`: the client gets the text as it came. Its edits still tell what of it would be an answer. */
  constructor(readonly isFrozen = false) {}

  add(text: string): void {
    this.loose.push(text);
    this.length += text.length;
    if (this.length - this.paged < PAGE) return;
    this.pages.push(this.loose.join(""));
    this.ends.push(this.length);
    this.loose = [];
  }

  /** Undefined if it is too late for that. */
  plan(edit: Edit): Edit | undefined {
    if (edit.from < this.sent) return void this.late.add(edit.kind);
    this.edits.push(edit);
    return edit;
  }

  drop(from: number, to: number, kind: Kind): boolean {
    const hasRoom = this.edits.length < MAX_EDITS;
    if (!hasRoom) this.late.add(kind);
    return hasRoom && this.plan({ from, to, action: "drop", kind }) !== undefined;
  }

  dropRest(from: number, kind: Kind): boolean {
    return this.plan({ from, to: this.length, action: "drop", kind }) !== undefined;
  }

  cancel(edit: Edit): void {
    this.edits = this.edits.filter((other) => other !== edit);
  }

  /** Text that comes from now on is no part of any edit. */
  endEdits(): void {
    for (const edit of this.edits) edit.to = Math.min(edit.to, this.length);
  }

  drops(offset: number): boolean {
    return this.edits.some(({ from, to, action }) => action === "drop" && from <= offset && offset < to);
  }

  /** The original text. */
  slice(from: number, to = this.length): string {
    const { pages, ends, paged } = this;
    let text = "";
    for (let index = this.pageAt(from); index < pages.length && (ends[index - 1] ?? 0) < to; index++) {
      const start = ends[index - 1] ?? 0;
      text += (pages[index] as string).slice(Math.max(0, from - start), to - start);
    }
    if (to <= paged) return text;
    if (this.loose.length > 1) this.loose = [this.loose.join("")];
    return text + (this.loose[0] ?? "").slice(Math.max(0, from - paged), to - paged);
  }

  /** What the client gets of the text that starts at an offset. */
  apply(start: number, text: string): Edited {
    return this.isFrozen ? { kept: text, moved: "" } : this.withEdits(start, text);
  }

  /** What the edits make of a stretch of the text. */
  edited(from: number, to = this.length): Edited {
    return this.withEdits(from, this.slice(from, to));
  }

  private withEdits(start: number, text: string): Edited {
    const end = start + text.length;
    const edits = this.edits.filter(({ from, to }) => from < end && to > start);
    const result = { kept: edits.length === 0 ? text : "", moved: "" };
    const dropsAll = ({ from, to, action }: Edit) => action === "drop" && from <= start && to >= end;
    if (edits.length === 0 || edits.some(dropsAll)) return result;
    const cuts = [start, end, ...edits.flatMap(({ from, to }) => [from, to])].filter((at) => at >= start && at <= end);
    cuts.sort((a, b) => a - b);
    for (let index = 1; index < cuts.length; index++) {
      const at = cuts[index - 1] as number;
      const actions = edits.filter(({ from, to }) => from <= at && at < to).map(({ action }) => action);
      if (actions.includes("drop")) continue;
      result[actions.length > 0 ? "moved" : "kept"] += text.slice(at - start, (cuts[index] as number) - start);
    }
    return result;
  }

  private get paged(): number {
    return this.ends.at(-1) ?? 0;
  }

  /** The first page that ends after an offset. */
  private pageAt(offset: number): number {
    let low = 0;
    let high = this.ends.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.ends[middle] as number) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
