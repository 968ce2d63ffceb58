/**
 * For loops over a reply's text. V8 has many layouts of string, and at a `text.charCodeAt` that has met five of them it
 * looks the method up anew for every character.
 */
export const codeAt = (text: string, at: number) => String.prototype.charCodeAt.call(text, at);

/** Flattening the sum makes a copy, which does not keep the whole text alive as a slice would. */
export const copied = (text: string) => ` ${text}`.slice(1);

/** Whitespace, and characters that show nothing. */
export function isBlank(code: number): boolean {
  if (code <= 0x20) return code === 0x20 || (code >= 0x09 && code <= 0x0d);
  if (code < 0x2000) return code === 0xa0 || code === 0x85;
  return code <= 0x200d || code === 0x2028 || code === 0x2029 || code === 0x2060 || code === 0x3000 || code === 0xfeff;
}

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
