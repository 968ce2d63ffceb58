import type { Hit } from "../../detect/text/field.js";

export interface Sighting extends Hit {
  /** The detector does not take it for a mention. */
  exposed: boolean;
}

export const endOf = ({ offset, seen }: Hit) => offset + seen.length;

/** Such a marker is made of words. Nothing waits for one in mid-text, or most words would have to. */
export const isPhrase = (text: string) => /^\w/.test(text);

/** The markers of a field that have been seen, and wait until it is known whether they are an argument's text. */
export class MarkerQueue {
  private hits: Sighting[] = [];
  private head = 0;
  private checked = 0;
  private passed = 0;

  get first(): Sighting | undefined {
    return this.hits[this.head];
  }

  /** Always ask with the same test: those that have failed it are not tried again. */
  firstThat(test: (hit: Sighting) => boolean): Sighting | undefined {
    this.passed = Math.max(this.passed, this.head);
    while (this.passed < this.hits.length && !test(this.hits[this.passed] as Sighting)) this.passed++;
    return this.hits[this.passed];
  }

  /** Those that it has not given before, so that waiting long does not cost more and more. */
  *unchecked(): Generator<Sighting> {
    for (this.checked = Math.max(this.checked, this.head); this.checked < this.hits.length; this.checked++) {
      yield this.hits[this.checked] as Sighting;
    }
  }

  push(hit: Sighting): void {
    this.hits.push(hit);
  }

  shift(): void {
    if (++this.head < this.hits.length) return;
    this.hits = [];
    this.head = 0;
    this.checked = 0;
    this.passed = 0;
  }
}
