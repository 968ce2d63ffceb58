// Steps over pieces of JSON without making them. Each `skip` returns where its piece ends, or -1 if it is invalid.
import { parseJson, stringOf } from "../json.js";

const SIZE = 64 * 1024;
/** This many bytes can be read at any place in `scratch`, its last included. */
const SLACK = 8;

// A loop reads an exported name anew at every turn, so this file has one of its own.
const bytes = new DataView(new ArrayBuffer(SIZE + SLACK));

/** Every write is copied here first: one long-lived view is far cheaper than a new view for each write. */
export const scratch = Buffer.from(bytes.buffer, 0, SIZE);
export const view = bytes;

const ENCODER = new TextEncoder();

/** Copies a write to `scratch`, and returns its length in bytes: -1 if it may not fit. */
export function load(chunk: Uint8Array | string): number {
  if (typeof chunk === "string") return chunk.length * 3 > SIZE ? -1 : ENCODER.encodeInto(chunk, scratch).written;
  if (chunk.length > SIZE) return -1;
  scratch.set(chunk);
  return chunk.length;
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const MAX_DEPTH = 16;
const SHORT_TEXT = 12;

const tableOf = (characters: string) =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(characters.includes(String.fromCharCode(byte))));
const SHORT_ESCAPES = tableOf('"\\/bfnrt');
const HEX_DIGITS = tableOf("0123456789abcdefABCDEF");

const byteAt = (at: number) => bytes.getUint8(at);
const holds = (at: number, to: number, byte: number) => at < to && byteAt(at) === byte;
const isExponent = (byte: number) => (byte | 0x20) === 0x65;

/** The inside of a string, up to its closing quote. */
export function skipString(from: number, to: number): number {
  for (let at = from; at >= 0 && at < to; ) {
    const byte = byteAt(at);
    if (byte === QUOTE) return at;
    if (byte < SPACE) break;
    at = byte === BACKSLASH ? skipEscape(at + 1, to) : at + 1;
  }
  return -1;
}

function skipEscape(from: number, to: number): number {
  if (from < to && SHORT_ESCAPES[byteAt(from)] === 1) return from + 1;
  if (from + 5 > to || byteAt(from) !== 0x75) return -1;
  for (let at = from + 1; at < from + 5; at++) if (HEX_DIGITS[byteAt(at)] === 0) return -1;
  return from + 5;
}

/** The inside of a string that is not empty, and may be joined to the one before it. */
export function skipText(from: number, to: number): number {
  const byte = byteAt(from);
  // A stray continuation byte could complete a character that the token before it left broken.
  return byte === QUOTE || byte >> 6 === 2 ? -1 : skipString(from, to);
}

function skipDigits(from: number, to: number): number {
  let at = from;
  while (at < to && (byteAt(at) ^ ZERO) < 10) at++;
  return at === from ? -1 : at;
}

export function skipNumber(from: number, to: number): number {
  const start = byteAt(from) === MINUS ? from + 1 : from;
  const at = skipDigits(start, to);
  if (at < 0 || (byteAt(start) === ZERO && at > start + 1)) return -1;
  return byteAt(at) === POINT || isExponent(byteAt(at)) ? skipFraction(at, to) : at;
}

/** What may follow a number's whole part. */
function skipFraction(from: number, to: number): number {
  const at = holds(from, to, POINT) ? skipDigits(from + 1, to) : from;
  if (at < 0 || at === to || !isExponent(byteAt(at))) return at;
  return skipDigits(holds(at + 1, to, MINUS) || holds(at + 1, to, 0x2b) ? at + 2 : at + 1, to);
}

function skipWord(from: number, to: number, word: string): number {
  for (let at = 0; at < word.length; at++) if (!holds(from + at, to, word.charCodeAt(at))) return -1;
  return from + word.length;
}

/** Any value on one line. */
export function skipValue(from: number, to: number, depth = 0): number {
  const at = skipSpaces(from, to);
  if (at === to) return -1;
  const byte = byteAt(at);
  if (byte === QUOTE) return skipString(at + 1, to) + 1 || -1;
  if (byte === 0x7b || byte === 0x5b) return depth < MAX_DEPTH ? skipMembers(at, to, depth + 1) : -1;
  if (byte < 0x40) return skipNumber(at, to);
  return skipWord(at, to, byte === 0x6e ? "null" : byte === 0x74 ? "true" : "false");
}

/** An object or a list. */
function skipMembers(from: number, to: number, depth: number): number {
  const closer = byteAt(from) + 2;
  let at = skipSpaces(from + 1, to);
  if (holds(at, to, closer)) return at + 1;
  for (;;) {
    if (closer === 0x7d) {
      at = holds(at, to, QUOTE) ? skipString(at + 1, to) : -1;
      if (at < 0 || !holds(at + 1, to, 0x3a)) return -1;
      at += 2;
    }
    at = skipValue(at, to, depth);
    if (at < 0 || at === to) return -1;
    if (byteAt(at) !== 0x2c) return byteAt(at) === closer ? at + 1 : -1;
    at = skipSpaces(at + 1, to);
  }
}

export function skipSpaces(from: number, to: number): number {
  let at = from;
  while (holds(at, to, SPACE)) at++;
  return at;
}

export function skipLine(from: number, to: number): number {
  let at = from;
  while (at < to && byteAt(at) >= SPACE) at++;
  return at;
}

/** A copy of the `length` bytes at `original`. */
export function skipCopy(from: number, to: number, original: number, length: number): number {
  if (from + length > to) return -1;
  for (let at = 0; at < length; at++) if (byteAt(from + at) !== byteAt(original + at)) return -1;
  return from + length;
}

/** Whether the inside of a string holds a byte that `stops` marks, or a `\u` escape, which could stand for one. */
export function holdsAny(stops: Uint8Array, from: number, to: number): boolean {
  for (let at = from; at < to; at++) {
    const byte = byteAt(at);
    if (stops[byte] === 1 || (byte === BACKSLASH && byteAt(at + 1) === 0x75)) return true;
  }
  return false;
}

/** What the inside of a valid string says. Most tokens are a few plain letters, for which a native call costs more. */
export function decode(from: number, to: number): string {
  let text = "";
  for (let at = from; at < to; at++) {
    const byte = byteAt(at);
    if (byte > 0x7e || byte === BACKSLASH || to - from > SHORT_TEXT)
      return stringOf(parseJson(scratch.toString("utf8", from - 1, to + 1)));
    text += String.fromCharCode(byte);
  }
  return text;
}
