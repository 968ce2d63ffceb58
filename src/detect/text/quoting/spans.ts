/** How far an opening delimiter waits for its partner. */
export enum Reach {
  Line,
  Paragraph,
  Text,
}

/** An inline code span, an element for code or a quotation that has opened. It hides nothing until it closes. */
interface Span {
  closer: number;
  /** Of its run of delimiters. For an element, which one it is. */
  length: number;
  reach: Reach;
  /** How many markers had been kept when it opened. */
  kept: number;
}

/** The spans that are open, and the markers that each would hide by closing. */
export class OpenSpans<T> {
  /** Markers in the open, or in a span that has not closed. */
  readonly kept: T[] = [];
  private spans: Span[] = [];

  /** Where in `kept` the markers start that the innermost span would hide. */
  get innermost(): number {
    return this.spans.at(-1)?.kept ?? 0;
  }

  /** How many of `kept` no span can hide any more. */
  get settled(): number {
    return this.spans[0]?.kept ?? this.kept.length;
  }

  get isInSpan(): boolean {
    return this.spans.length > 0;
  }

  /** A line, a paragraph or the text has ended, and so have the spans that reach no further. They hide nothing. */
  protected endSpans(ended: Reach): void {
    if (this.spans.length > 0) this.spans = this.spans.filter((span) => span.reach > ended);
  }

  protected find(closer: number, length: number): number {
    const { spans } = this;
    for (let at = spans.length - 1; at >= 0; at--) {
      const span = spans[at] as Span;
      if (span.closer === closer && span.length === length) return at;
    }
    return -1;
  }

  protected open(closer: number, length: number, reach: Reach, replacing: number): void {
    if (replacing >= 0) this.spans.splice(replacing, 1);
    if (this.spans.length < 8) this.spans.push({ closer, length, reach, kept: this.kept.length });
  }

  protected close(index: number): void {
    const { kept } = this.spans[index] as Span;
    while (this.kept.length > kept) this.kept.pop();
    while (this.spans.length > index) this.spans.pop();
  }
}
