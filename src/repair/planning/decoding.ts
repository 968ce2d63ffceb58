// Undoes the ways in which text is escaped on its way into a conversation. The result is only for comparing.
// These patterns see whole requests, so each must take linear time on a long run of any one character.
// With the `u` flag each repeat must also be bounded, or V8 overflows its stack on a run of some megabytes.

import { isUtf8 } from "node:buffer";

const MAX_PASSES = 8;
const ENTITIES = new Map(
  Object.entries({
    ...{ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", lpar: "(", rpar: ")", lcub: "{", rcub: "}" },
    ...{ lbrace: "{", rbrace: "}", lsqb: "[", rsqb: "]", lbrack: "[", rbrack: "]", lowbar: "_", underbar: "_" },
    ...{ equals: "=", colon: ":", comma: ",", period: ".", hyphen: "-", sol: "/", bsol: "\\", num: "#", semi: ";" },
    ...{ ldquo: '"', rdquo: '"', lsquo: "'", rsquo: "'", szlig: "ß" },
  }),
);
const ACCENTED = /^([a-z])(?:acute|grave|circ|uml|tilde|ring|cedil|caron)$/;
const TAG_CHARACTERS = 0xe0000;
const INVISIBLE = /[\p{M}\p{Cf}]/gu;
/** Of an image or the like, only the start is compared. */
const LONG_RUN = /(?<![\w+/-])([\w+/-]{1024})[\w+/-]*/g;

const character = (code: number) => (code <= 0x10ffff ? String.fromCodePoint(code) : "");
const hex = (digits: string) => character(Number.parseInt(digits, 16));

function named(name: string): string {
  return ENTITIES.get(name) ?? ACCENTED.exec(name)?.[1] ?? " ";
}

function decodeOnce(text: string): string {
  return text
    .replace(/%u(?=[\da-f]{4})/gi, "\\u")
    .replace(/(?<!\\)\\+([01][0-7]{2})/g, (_all, digits) => character(Number.parseInt(digits, 8)))
    .replace(/&(?:quot|lt|gt)(?!;)/g, "$&;")
    .replace(
      /\\+(?:u\{([\da-f]{1,6})\}|U(000[\da-f]{5})|u([\da-f]{4})|x([\da-f]{2})|([nrt]))?/gi,
      (_all, a, b, c, d, blank) => {
        const digits = a ?? b ?? c ?? d;
        return digits === undefined ? (blank ? (blank === "t" ? " " : "\n") : "") : hex(digits);
      },
    )
    .replace(/&(?:#x([\da-f]{1,12});?|#(\d{1,12});?|([a-z]{2,10});)/gi, (_all, digits, decimal, name) => {
      return name ? named(name.toLowerCase()) : digits ? hex(digits) : character(Number(decimal));
    })
    .replace(/(?:%[\da-f]{2}){1,4096}/gi, (bytes) => Buffer.from(bytes.replaceAll("%", ""), "hex").toString())
    .replace(/[\u{e0020}-\u{e007e}]/gu, (tag) => character((tag.codePointAt(0) as number) - TAG_CHARACTERS));
}

/** Without JSON's, HTML's, a URL's and Markdown's escapes, and without case, accents and invisible characters. */
export function decoded(text: string): string {
  let result = text.replace(LONG_RUN, "$1");
  for (let pass = 0, before = ""; pass < MAX_PASSES && result !== before; pass++) {
    before = result;
    result = decodeOnce(result);
  }
  return result
    .replace(INVISIBLE, "") // before normalizing too, which sorts a run of marks in quadratic time
    .normalize("NFKD")
    .replace(INVISIBLE, "")
    .replace(/\s\s+|[^\S \n]/g, (blanks) => (blanks.includes("\n") ? "\n" : " "))
    .replace(/["'`*“”„‘’«»]+/g, '"') // CSV and the shells escape a quote with more quotes
    .toLowerCase();
}

/** Decoded text without the colours that a web page or a terminal gives to code. */
export const unhighlighted = (text: string) => text.replace(/<\/?span\b[^<>]{0,1024}>|\p{Cc}\[[\d;]{0,64}m/gu, "");

/** The text that Base64 holds, as in an attached file. */
export function fromBase64(text: string): string {
  const runs = (text.match(/[\w+/-]{16}[\w+/-]*/g) ?? []).map((run) => Buffer.from(run, "base64"));
  return runs.filter((bytes) => isUtf8(bytes)).join("");
}
