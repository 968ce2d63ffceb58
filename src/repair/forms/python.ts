// Python-like calls, with keyword arguments only.
import type { Cursor } from "./cursor.js";
import { JSON_NOTATION, type Notation, readMembers } from "./literals.js";
import type { CallStart, WrittenCall } from "./written.js";

const KEYWORD = /[\p{L}\p{N}_-]{0,256}/uy;
const UNESCAPED = /[^'"\\]*/y;
const ANY = /.?/sy;
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5})|([0-7]{1,3})|.)/gs;
const ESCAPED: Record<string, string> = {
  ...{ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" },
  ...{ "\n": "", "\\": "\\", "'": "'", '"': '"' },
};

/** As in Python, an escape that means nothing keeps its backslash. */
function unescaped(whole: string, byte?: string, unit?: string, point?: string, octal?: string): string {
  const hex = byte ?? unit ?? point;
  if (hex !== undefined) return String.fromCodePoint(Number.parseInt(hex, 16));
  return octal === undefined ? (ESCAPED[whole.slice(1)] ?? whole) : String.fromCharCode(Number.parseInt(octal, 8));
}

function pythonString(cursor: Cursor): string | undefined {
  const quote = ['"""', "'''", '"', "'"].find((one) => cursor.take(one));
  if (quote === undefined) return undefined;
  const from = cursor.at;
  for (cursor.run(UNESCAPED); !cursor.text.startsWith(quote, cursor.at); cursor.run(UNESCAPED)) {
    const stop = cursor.run(ANY);
    if (stop === "") return undefined;
    if (stop === "\\") cursor.run(ANY);
  }
  const text = cursor.text.slice(from, cursor.at);
  cursor.take(quote);
  return text.replace(ESCAPE, unescaped);
}

export const PYTHON_NOTATION: Notation = {
  string: pythonString,
  key: pythonString,
  words: new Map([...JSON_NOTATION.words, ["True", true], ["False", false], ["None", null]]),
  lists: ["[]", "()"],
  allowsLastComma: true,
};

function keyword(cursor: Cursor): string | undefined {
  cursor.skipSpace();
  return cursor.run(KEYWORD) || undefined;
}

export function readPythonCall({ cursor, name, begin }: CallStart): WrittenCall | undefined {
  begin(name);
  const members = readMembers(cursor, PYTHON_NOTATION, { key: keyword, sign: "=", closer: ")" });
  return members && { name, arguments: members };
}
