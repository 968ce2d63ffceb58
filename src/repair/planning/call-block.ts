import type { Refusal } from "../../detect/report.js";
import type { Draft } from "../draft.js";
import { Markup } from "../forms/markup.js";
import type { Sighting } from "./marker-queue.js";

/** Until a call begins or it has this length, a block is read again at each delta, and then as it grows by a quarter. */
const SHORT = 256;
const GROWTH = 1.25;

/** Text that may be tool markup, read again as it grows, at a cost that stays in step with its length. */
export class CallBlock {
  markup: Markup | undefined;
  isOpen = true;
  /** Why it is not whole calls that end the field, if it is not. */
  failure: Refusal | undefined;
  /** The first marker after its whole calls that would close the thought around it. */
  closer: Sighting | undefined;
  private readLength = 0;

  constructor(
    private readonly draft: Draft,
    readonly from: number,
    private readonly startsAnswer: boolean,
    /** Why it cannot become a call. It is followed all the same, since a token in an argument is no leak. */
    public refusal: Refusal | undefined,
  ) {}

  /** Where its whole calls end. */
  get end(): number {
    return this.from + (this.markup?.end ?? 0);
  }

  /** Markers before this offset are its own, or an argument's text. */
  get reach(): number {
    return this.from + (this.markup?.reach ?? 0);
  }

  /** `isLast`: no more text will come. */
  read(isLast: boolean): Markup {
    const { draft, from, markup, readLength } = this;
    const length = draft.length - from;
    const isYoung = length <= SHORT && !markup?.reach;
    const isDue = length > readLength && (isLast || isYoung || length >= readLength * GROWTH);
    if (markup && !(markup.starved && isDue)) return markup;
    // Most of a long text is no part of the block, so only as much is taken as the readers ask for.
    for (let size = Math.max(SHORT, readLength * 2); ; size *= 4) {
      this.markup = new Markup(draft.slice(from, from + size), this.startsAnswer);
      this.readLength = Math.min(size, length);
      if (size >= length || !this.markup.starved) return this.markup;
    }
  }
}
