import { detached } from "../limits.js";
import { codeAt, codesOf, SLICE } from "./characters.js";
import { MAYBE, markerOfShape, shapeEnd } from "./shapes.js";
import { type Marker, pairOf, type Vocabulary } from "./vocabulary.js";

export interface ScanListener {
  plain(text: string, from: number, to: number): void;
  marker(marker: Marker, seen: string): void;
}

/**
 * Splits text into plain runs and markers, taking the longest marker at each place. It holds back only
 * what may still become a marker, so the result is the same however the text is chunked.
 */
export class MarkerScanner {
  /** Text that has been pushed but not yet passed on. */
  held = "";

  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly listener: ScanListener,
  ) {}

  push(text: string): void {
    for (let at = 0; at < text.length; at += SLICE) this.scan(this.held + text.slice(at, at + SLICE), false);
  }

  /** Passes on what was held. The scanner may be used again. */
  end(): void {
    if (this.held !== "") this.scan(this.held, true);
  }

  private scan(text: string, last: boolean): void {
    const { pairs, columns, next, width, markers, continues, clipped, forDetection } = this.vocabulary;
    const { length } = text;
    let plainFrom = 0;
    let at = 0;
    while (at < length) {
      at = firstPair(pairs, codesOf(text), at, length);
      let node = next[columns[codeAt(text, at)] as number] as number;
      if (node === 0) {
        at++;
        continue;
      }
      let marker = markers[node];
      let end = at + 1;
      let walked = end;
      while (walked < length) {
        node = next[node * width + (columns[codeAt(text, walked++)] as number)] as number;
        if (node === 0) break;
        if (markers[node] !== undefined) {
          marker = markers[node];
          end = walked;
        }
      }
      if (node !== 0 && !last && continues[node]) break;
      const clip = node === 0 ? undefined : clipped[node];
      if (clip !== undefined) {
        if (marker === undefined || marker.roles.length === 0) marker = clip;
        if (marker.roles[0] === clip.roles[0]) end = length;
      }
      if (marker === undefined && forDetection) {
        end = shapeEnd(text, at);
        if (end === MAYBE && !last) break;
        if (end > 0) marker = markerOfShape(text.slice(at, end));
      }
      if (marker === undefined) at++;
      else {
        if (plainFrom < at) this.listener.plain(text, plainFrom, at);
        this.listener.marker(marker, text.slice(at, end));
        plainFrom = at = end;
      }
    }
    if (plainFrom < at) this.listener.plain(text, plainFrom, at);
    this.held = at === length ? "" : length > 256 ? detached(text.slice(at)) : text.slice(at);
  }
}

/** Where two characters first stand that may start a marker, or else the last character. */
function firstPair(pairs: Uint8Array, codes: Uint16Array, from: number, to: number): number {
  let at = from;
  for (let code = codes[at] as number; at + 1 < to; at++) {
    const following = codes[at + 1] as number;
    if (pairs[pairOf(code, following)] === 1) break;
    code = following;
  }
  return at;
}
