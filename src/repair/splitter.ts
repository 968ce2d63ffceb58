// Splits a model's raw text into reasoning and content, as an engine's reasoning parser should.
import type { RequestFacts } from "../apis/request.js";
import { promptQuotes } from "../detect/text/leaks.js";
import { Lookahead, type WordListener } from "../detect/text/lookahead.js";
import { opensQuote, QUOTE_REACH } from "../detect/text/quoting/before.js";
import { QuoteTracker } from "../detect/text/quoting/tracker.js";
import { MarkerScanner } from "../detect/text/scanner.js";
import type { Marker, Vocabulary } from "../detect/text/vocabulary.js";
import type { Dialect } from "../dialects/dialect.js";
import type { Parsed } from "../hosts/parsed.js";

export class Splitter implements WordListener {
  private readonly scanner: MarkerScanner;
  private readonly lookahead = new Lookahead(this);
  private readonly markdown = new QuoteTracker<never>();
  private state: "reasoning" | "content" | "tool" | "ended";
  private out: Parsed = { reasoning: "", content: "" };
  /** The reasoning so far, for as long as it may turn out to be the answer. */
  private answer: string | undefined = "";
  private hasContent = false;
  private hasThought = false;
  private tail = "";
  private afterToolMarker = false;
  private inStrike = false;
  /** EOS tokens that are only text if more text follows, with the whitespace after them. */
  private doubtfulEos = "";

  constructor(
    dialect: Dialect,
    vocabulary: Vocabulary,
    private readonly request: RequestFacts,
    private readonly thinking: boolean,
    /** Even reasoning that was closed is the answer, if nothing else is. */
    private readonly needsContent: boolean,
  ) {
    this.scanner = new MarkerScanner(vocabulary, {
      plain: (text, from, to) => this.lookahead.plain(text, from, to),
      marker: (marker, seen) => this.sight(marker, seen),
    });
    this.state = thinking && dialect.startsInReasoning ? "reasoning" : "content";
  }

  push(text: string): Parsed {
    if (typeof text !== "string") throw new TypeError("parsewatch: push() takes a string; decode bytes first");
    this.assertOpen();
    this.scanner.push(text);
    return this.take();
  }

  end(reason: "stop" | "length"): Parsed {
    if (typeof reason !== "string")
      throw new TypeError('parsewatch: end() takes the finish reason, "stop" or "length"');
    this.assertOpen();
    this.scanner.end();
    this.lookahead.end();
    if (reason === "stop") this.doubtfulEos = this.doubtfulEos.replace(/\S/g, "");
    this.flushEos();
    if (reason === "stop" && !this.hasContent && this.answer?.trim()) this.out.content += this.answer;
    this.state = "ended";
    return this.take();
  }

  plain(text: string, from: number, to: number): void {
    const piece = text.slice(from, to);
    if (this.doubtfulEos !== "" && piece.trim() === "") this.doubtfulEos += piece;
    else {
      this.flushEos();
      this.emit(piece);
    }
  }

  marker(marker: Marker, seen: string, isWord: boolean): void {
    const isTool = marker.roles.includes("tool");
    const isThink = marker.roles.includes("think");
    const isEos = marker.roles.includes("eos") && !isTool && !(seen === "</s>" && this.inStrike);
    if (seen === "<s>" || seen === "</s>") this.inStrike = seen === "<s>";
    if (!isEos) this.flushEos();
    // Inside a call, a marker is data unless it follows the call's own markup.
    const isText =
      this.state === "tool" ? !this.afterToolMarker : this.isQuoted() || isWord || this.isAskedAbout(marker, seen);

    if (isEos) this.doubtfulEos += isText || marker.ambiguous ? seen : "";
    else if (isTool) this.toolMarker(marker, seen, isText);
    else if (isText) this.emit(seen);
    else if (isThink) this.thinkMarker(marker, seen);
    else if (marker.roles.length > 0 || this.state === "reasoning") this.emit(seen); // else a wrapper of the answer
  }

  /** To take a thought's real closer for a word would lose the answer, so that needs the prompt to hold it. */
  private sight(marker: Marker, seen: string): void {
    const { lookahead } = this;
    const endsThought =
      !lookahead.waits && this.state === "reasoning" && marker.roles.includes("think") && !marker.opens;
    lookahead.marker(marker, seen);
    if (endsThought && !this.request.promptHolds(seen)) lookahead.end();
  }

  private toolMarker(marker: Marker, seen: string, isText: boolean): void {
    if (!isText && (marker.opens || !marker.ambiguous)) {
      this.answer = undefined;
      if (marker.opens) this.state = "tool";
    }
    this.emit(seen);
    this.afterToolMarker = !marker.opens;
  }

  private thinkMarker({ opens, ambiguous }: Marker, seen: string): void {
    if (this.state === "tool") return;
    if (this.state === "reasoning") {
      if (opens) return;
      this.state = "content";
      this.hasThought = true;
      if (!this.needsContent) this.answer = undefined;
    } else if (!this.thinking && (this.hasContent || ambiguous)) this.emit(seen);
    else if (opens && !(this.hasContent && this.hasThought)) this.state = "reasoning";
  }

  private isQuoted(): boolean {
    if (this.state === "reasoning") return opensQuote(this.tail);
    return this.markdown.marker() === "fenced" || this.markdown.isInSpan;
  }

  /** The prompt holds the marker. That cannot excuse one that the reply needs to start a thought, end it, or call. */
  private isAskedAbout(marker: Marker, seen: string): boolean {
    const { roles } = marker;
    if (roles.includes("tool") || (roles.includes("think") && (this.state === "reasoning" || !this.hasContent)))
      return false;
    const opener = seen.replace("/", "");
    return promptQuotes({ marker, seen, offset: 0 }, this.request) || this.request.promptHolds(opener);
  }

  private emit(text: string): void {
    const visible = /\S/.test(text);
    this.tail = (this.tail + text).slice(-QUOTE_REACH);
    this.afterToolMarker &&= !visible;
    if (this.state === "reasoning") {
      this.out.reasoning += text;
      if (this.answer !== undefined) this.answer += text;
    } else {
      this.out.content += text;
      this.hasContent ||= visible;
      this.markdown.plain(text, 0, text.length);
    }
  }

  private flushEos(): void {
    if (this.doubtfulEos !== "") this.emit(this.doubtfulEos);
    this.doubtfulEos = "";
  }

  private assertOpen(): void {
    if (this.state === "ended") throw new Error("parsewatch: this parser has ended; make one for each reply");
  }

  private take(): Parsed {
    const { out } = this;
    this.out = { reasoning: "", content: "" };
    return out;
  }
}
