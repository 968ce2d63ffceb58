// Special tokens that no family lists, recognised by their shape.
import { isBlank } from "./characters.js";
import type { Marker } from "./vocabulary.js";

const LONGEST = 56;
const FULL_WIDTH_BAR = 0xff5c;

const shape = (pattern: RegExp, name: string, ambiguous = false) => ({
  pattern,
  marker: {
    spellings: [name],
    roles: ["control"],
    opens: false,
    ambiguous,
    element: undefined,
    origin: "shape",
  } as Marker,
});

const SHAPES = [
  shape(/^<\/?｜[^｜\s][^｜]*｜>$/, "<｜…｜>"),
  shape(/^<\/?\|\/?[A-Za-z][A-Za-z\d]*(?:[_▁:][\w▁:.-]*[A-Za-z\d])\|>$/, "<|…|>"),
  shape(/^<\/?\|\/?[A-Za-z][A-Za-z\d]{7,}\|>$/, "<|…|>"),
  // A short bare word may be a name between F# pipes.
  shape(/^<\/?\|\/?[A-Za-z][A-Za-z\d]{2,}\|>$/, "<|…|>", true),
  shape(/^<\|[a-z]{2,}(?:_[a-z]{2,})+>$/, "<|…>"),
  shape(/^<[a-z]{2,}(?:_[a-z]{2,})+\|>$/, "<…|>"),
  shape(/^<\|[a-z]{4,}>$/, "<|…>", true),
  shape(/^<[a-z]{4,}\|>$/, "<…|>", true),
  shape(/^<(?:unused|SPECIAL_|extra_id_|reserved_(?:special_token_)?|dummy_?|ctrl)\d+>$/, "<unusedN>"),
  shape(/^<\/?(?:start|end|begin|beginning)_of_(?:turn|text|image|audio|video|sentence|utterance)>$/, "<…_of_…>"),
  shape(/^\[(?:PAD|UNUSED_TOKEN_|control_)\d+\]$/, "[PADn]"),
  shape(/^\[UNK_BYTE_0x/, "[UNK_BYTE_…]"),
  shape(/^<\/?\w+_never_used_[\da-f]{32}>$/, "<…_never_used_…>"),
];

/** Dirac's kets and averages of a magnitude: <|psi|>, <phi_n|>, <|x_i|>. */
const MATHS =
  /^<\|?(?:[A-Za-z]|alpha|beta|gamma|delta|epsilon|eta|theta|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi|omega)(?:\d|_\w{1,3})?\|?>$/i;

export const MAYBE = -1;

/** Where a token-like run that starts at `from` ends: 0 if there is none, `MAYBE` if the text ends first. */
export function shapeEnd(text: string, from: number): number {
  const opener = text.charCodeAt(from);
  if (opener !== 0x3c && opener !== 0x5b) return 0;
  const spaced = text.charCodeAt(from + 1) === FULL_WIDTH_BAR;
  for (let at = from + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === opener + 2) return at - from > 4 ? at + 1 : 0;
    if (code === opener || code === 0x3c || at - from >= LONGEST) return 0;
    if (isBlank(code) && !(spaced && code === 0x20)) return 0;
  }
  return MAYBE;
}

export function markerOfShape(token: string): Marker | undefined {
  if (!/[|｜\d_]/.test(token) || MATHS.test(token)) return undefined;
  return SHAPES.find(({ pattern }) => pattern.test(token))?.marker;
}
