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
  /** The first and last visible characters since that marker, or 0. */
  private firstCharacter = 0;
  private lastCharacter = 0;
  private hadDraft = false;

  text(firstCharacter: number, lastCharacter: number): void {
    this.firstCharacter ||= firstCharacter;
    this.lastCharacter = lastCharacter;
  }

  markup(seen: string, opensCall: boolean): void {
    this.hadDraft ||= opensCall && this.isInProse;
    this.lastMarker = !opensCall && CLOSING_MARKER.test(seen) ? "closing" : "other";
    this.firstCharacter = 0;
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
    if (this.lastMarker !== "closing") return SENTENCE_END.test(last);
    return /\p{L}/u.test(String.fromCharCode(this.firstCharacter)) || !CALL_END.test(last);
  }
}

/** A parser drops whole tokens, and the one that closes the name may hold this key's opening quote too. */
const KEY = /"?(?:arguments|parameters)$/;
const KEY_END = '":';
/** How much of the text before the key's end is looked at. */
const BEHIND = 44;
const REST_OF_NAME = /^\s*(?:"?,\s*)?$/;
/** Without its own quote, the word may only be the end of a longer key. */
const INSIDE_KEY = /["`][^\n]*$|[\w-]$/;
/** In a whole object the key follows a brace, another member or a deep indent, and in a mention it follows a quote. */
const HAS_HEAD = /(?:\{|\S\s*,|\s{30})\s*$|[`'"“‘\\]$/;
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
    const unsearched = Math.max(0, this.recent.length - 1);
    for (let at = text.indexOf(KEY_END, unsearched); at >= 0; at = text.indexOf(KEY_END, at + 1)) {
      const upToKey = text.slice(Math.max(0, at - BEHIND), at);
      const key = KEY.exec(upToKey);
      if (key === null) continue;
      const before = upToKey.slice(0, key.index);
      this.start = offset + at - key[0].length;
      this.startsText = this.start === before.length && REST_OF_NAME.test(before);
      if (!this.startsText && (key[0].startsWith('"') ? HAS_HEAD : INSIDE_KEY).test(before)) continue;
      this.json = new JsonReader(IGNORE);
      this.json.push('{"');
      this.read(this.json, text.slice(at));
      break;
    }
    this.recent = detached(text.slice(-BEHIND - 1));
  }

  private read(json: JsonReader, text: string): void {
    json.push(text);
    const last = lastVisible(text, 0, text.length);
    if (last >= 0) this.endsInBrace = text[last] === "}";
  }
}
