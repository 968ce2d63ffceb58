// Gemma's object notation: bare keys, and strings between two tokens with nothing escaped.
import type { Cursor } from "./cursor.js";
import { JSON_NOTATION, type Notation, readMembers } from "./literals.js";
import type { CallStart, WrittenCall } from "./written.js";

const BARE_KEY = /[^:,{}[\]<"\n]*/y;

function notationWith(quote: string): Notation {
  function string(cursor: Cursor): string | undefined {
    if (!cursor.take(quote)) return JSON_NOTATION.string(cursor);
    const text = cursor.before(quote);
    return text !== undefined && cursor.take(quote) ? text : undefined;
  }
  function key(cursor: Cursor): string | undefined {
    cursor.skipSpace();
    return cursor.run(BARE_KEY).trim() || string(cursor);
  }
  return { ...JSON_NOTATION, string, key };
}

export function readGemmaCall({ cursor, name, begin }: CallStart, quote: string): WrittenCall | undefined {
  if (!cursor.take("{")) return undefined;
  begin(name);
  const members = readMembers(cursor, notationWith(quote));
  return members && { name, arguments: members };
}
