// What the text around a tool call's markup says about it: that the call was only a draft, or that it lost its start.

import { JsonReader } from "../calls/json-reader.js";
import { detached } from "../limits.js";
import { lastVisible } from "./characters.js";
import type { TextEvidence } from "./evidence.js";

const CLOSING_MARKER = /\/|end|^<\w+\|>$/i;
const SENTENCE_END = /[.!?:。！？：]/;
const CALL_END = /[}\]>`]/;

/** Notes whether a text went back to prose after it wrote a call. */
export class Drafts {
  private lastMarker: "none" | "closing" | "other" = "none";
  /** The last visible character since that marker, or 0. */
  private lastCharacter = 0;
  private hadDraft = false;

  text(lastCharacter: number): void {
    this.lastCharacter = lastCharacter;
  }

  markup(seen: string, opensCall: boolean): void {
    this.hadDraft ||= opensCall && this.isInProse;
    this.lastMarker = !opensCall && CLOSING_MARKER.test(seen) ? "closing" : "other";
    this.lastCharacter = 0;
  }

  get proseAfter(): TextEvidence["proseAfterCall"] {
    if (this.isInProse) return "last";
    return this.hadDraft ? "earlier" : "none";
  }

  /** Some families never close a call, so after any other marker it takes a whole sentence to show that it is over. */
  private get isInProse(): boolean {
    if (this.lastMarker === "none" || this.lastCharacter === 0) return false;
    const last = String.fromCharCode(this.lastCharacter);
    return this.lastMarker === "closing" ? !CALL_END.test(last) : SENTENCE_END.test(last);
  }
}

const KEY = '"arguments"';
/** How much of the text before the key is looked at. */
const BEHIND = 32;
/** In a whole object the key follows a brace or another member, and in a mention it follows a quote. */
const HAS_HEAD = /(?:\{|\S\s*,)\s*$|[`'"“‘\\]$/;
const IGNORE = { stringStart() {}, stringText() {}, stringEnd() {} };

/** Finds `"arguments": {…}}`, which is what a parser leaves when it consumes a call's name and then gives up. */
export class CallTail {
  private recent = "";
  /** Reads from the key on, as if the missing brace had come before it. */
  private json: JsonReader | undefined;
  private start = 0;
  private startsText = false;
  private endsInBrace = false;

  /** `offset` is that of the text's start. */
  push(text: string, offset: number): void {
    if (this.json) this.read(this.json, text);
    else this.search(this.recent + text, offset - this.recent.length);
  }

  /** A tail in the middle of a text is most likely being shown. */
  get offset(): number | undefined {
    return this.json?.hadValue && (this.startsText || this.endsInBrace) ? this.start : undefined;
  }

  private search(text: string, offset: number): void {
    const unsearched = Math.max(0, this.recent.length - KEY.length + 1);
    for (let at = text.indexOf(KEY, unsearched); at >= 0; at = text.indexOf(KEY, at + 1)) {
      const before = text.slice(Math.max(0, at - BEHIND), at);
      if (HAS_HEAD.test(before)) continue;
      this.start = offset + at;
      this.startsText = this.start <= BEHIND && /^[\s,]*$/.test(before);
      this.json = new JsonReader(IGNORE);
      this.json.push("{", 0, 1);
      this.read(this.json, text.slice(at));
      break;
    }
    this.recent = detached(text.slice(-BEHIND - KEY.length));
  }

  private read(json: JsonReader, text: string): void {
    json.push(text);
    const last = lastVisible(text, 0, text.length);
    if (last >= 0) this.endsInBrace = text[last] === "}";
  }
}
