/**
 * For loops over a reply's text. V8 has many layouts of string, and at a `text.charCodeAt` that has met five of them it
 * looks the method up anew for every character.
 */
export const codeAt = (text: string, at: number) => String.prototype.charCodeAt.call(text, at);

/** Whitespace, and characters that show nothing. */
export function isBlank(code: number): boolean {
  if (code <= 0x20) return code === 0x20 || (code >= 0x09 && code <= 0x0d);
  if (code < 0x2000) return code === 0xa0 || code === 0x85;
  return code <= 0x200d || code === 0x2028 || code === 0x2029 || code === 0x2060 || code === 0x3000 || code === 0xfeff;
}

/** Stands for the text's edge, or a marker, where a character is expected. */
export const EDGE = -1;

export const among = (characters: string) => (code: number) =>
  code > 0 && characters.includes(String.fromCharCode(code));

export const isDigit = (code: number) => code >= 0x30 && code <= 0x39;

export const isLetter = (code: number) => (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;

export const isWordCharacter = (code: number) => isLetter(code) || isDigit(code);

/** The index of the last character that is not blank, or `from - 1`. */
export function lastVisible(text: string, from: number, to: number): number {
  let at = to - 1;
  while (at >= from && isBlank(codeAt(text, at))) at--;
  return at;
}

/** The index of the first character that is not blank, or `to`. */
export function firstVisible(text: string, from: number, to: number): number {
  let at = from;
  while (at < to && isBlank(codeAt(text, at))) at++;
  return at;
}

/** Give `codesOf` a text in slices of this length. A longer one works too, at the cost of an array of its own. */
export const SLICE = 4096;
const IS_LITTLE_ENDIAN = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;
/** Below this, a native copy costs more than a loop. */
const NATIVE = IS_LITTLE_ENDIAN ? 32 : Infinity;

const shared = new Uint16Array(SLICE * 2);
const bytes = Buffer.from(shared.buffer);
let loaded = "";

/**
 * A text's characters as numbers, for the loops that look at every one: a string is three times as slow to read.
 * The array is good until the next call with another text.
 */
export function codesOf(text: string): Uint16Array {
  if (text === loaded) return shared;
  const { length } = text;
  const codes = length > shared.length ? new Uint16Array(length) : shared;
  if (codes === shared && length >= NATIVE) bytes.write(text, "utf16le");
  else for (let at = 0; at < length; at++) codes[at] = codeAt(text, at);
  if (codes === shared) loaded = text;
  return codes;
}
