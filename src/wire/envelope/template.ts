// The shape of one frame: fixed bytes, with gaps where its text and its counters stand.
import {
  decode,
  scratch,
  skipCopy,
  skipLine,
  skipNumber,
  skipSpaces,
  skipString,
  skipText,
  skipValue,
  view,
} from "./scratch.js";

/** What the fast path must know of a reader. */
export interface EnvelopeKeys {
  /** Every key from which it takes text. */
  text: RegExp;
  /** Keys whose values vary from frame to frame. A test fails if it looks at one in a frame that only adds text. */
  ignored: RegExp;
  /** Those of them that few servers change. Fixed bytes are cheaper, so they are fixed until a stream shows otherwise. */
  steady?: RegExp;
}

/** What varies after a run of fixed bytes. */
enum Gap {
  None,
  Text,
  /** The text again, byte for byte: some servers send reasoning under two names. */
  Repeat,
  String,
  Number,
  /** An object or a list, such as a token's log probabilities. */
  Value,
  Spaces,
  /** An event's `id`. */
  Line,
}

/**
 * For each run of fixed bytes: its length, its bytes, and the gap after it. A run of eight bytes or more is kept as
 * doubles, which compare eight at a time; JSON text holds no zero byte, so no 0 meets -0. It is one flat list because
 * a busy gateway finds none of a stream's objects in the processor's cache.
 */
type Steps = number[];

/** A loop reads an imported name anew at every turn. */
const bytes = view;

const MAX_FRAME = 8192;
const MAX_STEPS = 256;
const ONE_LINE_FRAME = /^(?:(?:event|id): ?[\w.:-]*\r?\n){0,2}(?:data: ?)?\{[^\r\n]*\r?\n(?:\r?\n)?$/;

/** Cuts a frame that is known to be valid JSON, and whose one event was `payload`. */
export function templateOf(from: number, to: number, payload: string, keys: EnvelopeKeys): Template | undefined {
  const frame = to - from > MAX_FRAME ? "" : scratch.toString("latin1", from, to);
  if (!ONE_LINE_FRAME.test(frame)) return undefined;
  const steps: Steps = [];
  let done = from;
  function addGap(gap: Gap, start: number, end: number): number {
    steps.push(start - done);
    if (start - done < 8) for (let at = done; at < start; at++) steps.push(bytes.getUint8(at));
    else for (let at = done; at < start; at += 8) steps.push(bytes.getFloat64(Math.min(at, start - 8), true));
    steps.push(gap);
    done = end;
    return end;
  }

  const id = /^id:(.*)/m.exec(frame);
  if (id) addGap(Gap.Line, from + id.index + 3, from + id.index + id[0].length);

  const varies = (key: string) => keys.ignored.test(key) && !keys.steady?.test(key);
  let hasText = false;
  for (let at = from; at < to; at++) {
    if (bytes.getUint8(at) !== 0x22) continue;
    const keyEnd = skipString(at + 1, to);
    const key = frame.slice(at + 1 - from, keyEnd - from);
    if (keyEnd < 0 || key.includes("\\")) return undefined;
    at = keyEnd;
    const colon = skipSpaces(keyEnd + 1, to);
    if (bytes.getUint8(colon) !== 0x3a) continue;
    const value = skipSpaces(colon + 1, to);
    const first = frame.charAt(value - from);
    if (first === '"') {
      at = skipString(value + 1, to);
      if (keys.text.test(key) && decode(value + 1, at) === payload) {
        addGap(hasText ? Gap.Repeat : Gap.Text, value + 1, at);
        hasText = true;
      } else if (varies(key)) addGap(Gap.String, value + 1, at);
    } else if (!"ntf".includes(first) && varies(key)) {
      at = addGap("{[".includes(first) ? Gap.Value : Gap.Number, value, skipValue(value, to)) - 1;
    }
    if (at < 0) return undefined;
  }

  // Anthropic pads each event with a varying number of spaces, before or after its last brace.
  const brace = frame.lastIndexOf("}");
  const padding = frame[brace - 1] === " " ? frame.slice(0, brace).trimEnd().length : brace + 1;
  if (frame[padding] === " ") addGap(Gap.Spaces, from + padding, skipSpaces(from + padding, to));
  addGap(Gap.None, to, to);
  return hasText && steps.length <= MAX_STEPS ? new Template(steps) : undefined;
}

export class Template {
  /** Where `match` last found the text. It is kept here so that a frame allocates nothing. */
  textFrom = 0;
  textTo = 0;

  constructor(private readonly steps: Steps) {}

  /** Where the frame at `from` ends, or -1 if it does not fit. */
  match(from: number, to: number): number {
    const { steps } = this;
    let next = 0;
    // Each `| 0` tells the compiler that a number is whole.
    for (let at = from | 0; at >= 0; ) {
      const end = (at + (steps[next] as number)) | 0;
      next = end > to ? -1 : compare(steps, next + 1, at, end);
      if (next < 0) return -1;
      const gap = (steps[next++] as number) | 0;
      if (gap === Gap.None) return end;
      if (gap === Gap.Text) {
        this.textFrom = end;
        at = this.textTo = skipText(end, to) | 0;
      } else at = this.skipGap(gap, end, to) | 0;
    }
    return -1;
  }

  private skipGap(gap: Gap, from: number, to: number): number {
    if (gap === Gap.Number) return skipNumber(from, to);
    if (gap === Gap.String) return skipString(from, to);
    if (gap === Gap.Value) return skipValue(from, to);
    if (gap === Gap.Spaces) return skipSpaces(from, to);
    if (gap === Gap.Line) return skipLine(from, to);
    return skipCopy(from, to, this.textFrom, this.textTo - this.textFrom);
  }
}

/** Where the steps go on after the fixed bytes that they have at `first`, or -1 if the bytes differ. */
function compare(steps: Steps, first: number, from: number, to: number): number {
  let next = first;
  let at = from;
  if (to - at < 8) {
    for (; at < to; at++) if (bytes.getUint8(at) !== steps[next++]) return -1;
    return next;
  }
  // Four at a time, since a turn of the loop costs as much as a comparison. This saves a twelfth of a chunk's cost.
  for (; at < to - 32; at += 32, next += 4) {
    if (bytes.getFloat64(at, true) !== steps[next]) return -1;
    if (bytes.getFloat64(at + 8, true) !== steps[next + 1]) return -1;
    if (bytes.getFloat64(at + 16, true) !== steps[next + 2]) return -1;
    if (bytes.getFloat64(at + 24, true) !== steps[next + 3]) return -1;
  }
  for (; at < to - 8; at += 8) if (bytes.getFloat64(at, true) !== steps[next++]) return -1;
  return bytes.getFloat64(to - 8, true) === steps[next] ? next + 1 : -1;
}
