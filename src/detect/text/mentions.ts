import { QuoteTracker } from "./quoting/tracker.js";

export class MentionFilter<T> extends QuoteTracker<T> {
  get underCover(): boolean {
    return this.isInSpan;
  }
}
