// Whether a marker stands as a word would, judged by the few characters on each side of it.
import type { Marker } from "./vocabulary.js";

/** In the text around a marker, these stand for another marker or the text's end, and for its own closing tag. */
export const OTHER = "\ue000";
export const PARTNER = "\ue001";

/** What comes before a marker. A word may stand in any of these places. */
export type WordPlace = "sentence" | "label" | "start" | "unspaced" | "element";

const CJK = "\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af";
const pattern = (source: string, flags = "") => new RegExp(source, flags);

/** The first that matches decides. A real token is glued to the text before it, or to another token. */
const PLACES: [before: RegExp, place: WordPlace | undefined][] = [
  [/\ue000\s*$/, undefined],
  [/(?:\n| {2})(?:[-*+•]|\d+[.)]|#+) +$|[:=：] +$|=$/, "label"],
  [/(?:\n|[.!?] |[。！？]) *$/, "start"],
  [/(?:[ \t(（【[|/、，：—„»‹]|[\s(（[|][*_]{1,3})$/, "sentence"],
  [pattern(`[${CJK}][*_]{1,3}$`), "sentence"],
  [pattern(`[${CJK}]$`), "unspaced"],
  [/<(?:b|i|em|strong|td|th|li)>$/, "element"],
];

/** Words that follow a marker's name, and that no thought, answer or call begins with. */
const NOUNS =
  "(?:(?:tag|token|block|marker|delimiter|section|element)s?\\b|(?:这个)?(?:标签|标记)|標籤|タグ|トークン|태그|토큰)";
const VERBS = "(?:is|and|or|marks|means|opens|closes|starts|begins|ends|tells|signals|denotes|indicates)\\s";
const PARTICLES = "(?:[,，。、）とはをがで]|和|或|之间|之后|之前|作为|表示|结束|开始|开头|结尾)";

const NAMED = pattern(`^[ -]?${NOUNS}`, "i");
const SUBJECT = pattern(`^(?: ${VERBS}|[,:] |\\)|\\(\\d| (?:[-–—→=]|->) |[은는이가을를와과] )`);
/** Any other verb, by its ending. A thought may start with such a word. */
const THIRD_PERSON = /^ [a-z]{2,}s (?![{[(<\ue000])/;
const GOES_ON_UNSPACED = pattern(`^ ?${PARTICLES}`);
const UNSPACED_WORD = pattern(`^[${CJK}]`);
/** The rest of a regular expression. */
const WILDCARD = /^\(?(?:\.[*+]|\[[\\^]|\\s)/;
const PUNCTUATED = pattern(
  `^(?:[*_)\\],.;:!?…]+(?:[\\s|\\ue000${CJK}，。、：]|$)|[）】，。、；：—“«›]| *[|/=]|\\(\\d|['’]s )`,
);
/** The sentence goes on: with a plain word, not with a new sentence, a tool's name or its arguments. */
const GOES_ON = pattern(
  `^ +(?:[-–—→+&]>? |--\\w|\\.{3}|…|\\([\\w .-]+\\)|\\(?(?:[\\p{Ll}\\p{Lo}][\\p{L}\\p{M}'’-]*|[A-Z]{2,}|I)(?:[,.;:!?)*]*(?:\\s(?!\\s*[{[])|\\ue000)|/)|[${CJK}])`,
  "u",
);
const ENDS_LINE = /^[ \r]*\n\s*[^\s\ue000{[<]/;

/** `<think>…</think>` is one word. */
const SHORT_PAIR = /^[^\n\ue000\ue001]{0,32}\ue001/;
const EMPTY_PAIR = /^ ?[{[]?(?:\.{2,3}|…)?[}\]]? ?\ue001/;
/** What completes a marker such as `<function=`, or names the role after one such as `<|im_start|>`. */
const REST_OF_TAG = /^(?:"[^"\n]*"|[\w-]+(?:\.[\w-]+)*|\.{3}|…)?>?/;
const ROLE = /^(?:system|user|assistant)\b/;

/** Undefined where no word stands. `before` is the last few characters, and a text starts after a newline. */
export function placeOf(before: string, { roles, opens, ambiguous }: Marker): WordPlace | undefined {
  // Granite's think markers are phrases, and always stand in a sentence.
  if (ambiguous && roles[0] === "think") return undefined;
  const place = PLACES.find(([shape]) => shape.test(before))?.[1];
  // This is how most thoughts end, and repair must not have to wait for what follows.
  const endsThought = place === "start" && roles.includes("think") && !opens && !before.endsWith(" ");
  return endsThought ? undefined : place;
}

/** How much of the text after a marker decides: this many characters, or up to the end of a match. */
export function reachAt(place: WordPlace): { length: number; enough: RegExp } {
  return place === "start" ? SHORT_REACH : LINE_REACH;
}

export const LINE_REACH = { length: 72, enough: /^[^\n\ue000]*(?:\ue000|\n\s*\S)/ };
const SHORT_REACH = { length: 12, enough: /^(?:[\w\n<{[\ue000]|[^\n\ue000]*[\n\ue000])/ };

/** How many markers make up the word that starts here: none if it is no word, two for a pair of tags. */
export function wordAt(place: WordPlace, marker: Marker, seen: string, after: string): 0 | 1 | 2 {
  if (isPairOfTags(place, marker, after)) return 2;
  const rest = after.replace(/[=.]$/.test(seen) ? REST_OF_TAG : ROLE, "");
  return endsWord(place, marker, rest) ? 1 : 0;
}

function isPairOfTags(place: WordPlace, marker: Marker, after: string): boolean {
  const inside = SHORT_PAIR.exec(after)?.[0];
  if (inside === undefined) return false;
  const rest = after.slice(inside.length);
  // What stands between a call's tags, or between tags that start a sentence, is most likely the real thing.
  const mayBeReal = (marker.roles[0] === "tool" || place === "start") && !EMPTY_PAIR.test(inside);
  return mayBeReal ? NAMED.test(rest) && !/[{(]/.test(inside) : endsWord(place, marker, rest);
}

function endsWord(place: WordPlace, { roles, opens }: Marker, after: string): boolean {
  const isThink = roles.includes("think");
  if (NAMED.test(after) || (opens && WILDCARD.test(after))) return true;
  if (place === "start") return SUBJECT.test(after) || (!isThink && THIRD_PERSON.test(after));
  if (place === "element") return after.startsWith("</");
  if (place === "unspaced") {
    // Only after a thought's closer does real text go straight on.
    return GOES_ON_UNSPACED.test(after) || ((opens || !isThink) && UNSPACED_WORD.test(after));
  }
  if (PUNCTUATED.test(after) || GOES_ON.test(after)) return true;
  // A list's item or a setting's value may end its line. So may a real closer, or a call's opener.
  return place === "label" && (roles[0] === "eos" || roles[0] === "control") && ENDS_LINE.test(after);
}
