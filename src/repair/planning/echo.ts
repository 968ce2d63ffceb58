// Whether the conversation already holds a call as text. Whoever writes a web page or a file can put one there,
// and a model that only repeats it has not asked to run it.
import { randomInt } from "node:crypto";
import { jsonTypeOf } from "../../detect/schema/index.js";
import { FORMS } from "../../dialects/forms.js";
import { stringifyExact } from "../../wire/exact-json.js";
import type { Json } from "../../wire/json.js";
import { decoded, fromBase64, unhighlighted } from "./decoding.js";
import { callsIn, type NameSite } from "./tool-names.js";

interface Leaf {
  key: string;
  value: unknown;
  /** Inside a message's content, where even an object is text to the model. */
  isData: boolean;
}

/** A word, which is captured, or else markup: a plain tag, or an attribute that gives a type or a position. */
const TOKEN = /<\/?[\w:|-]{1,48}>|(?:string|type|index)="\w{1,16}"(?= ?[<>])|([\p{L}\p{N}]{1,256})/gu;
/** An id may stand between a call's name and its arguments. */
const CALL_ID = /\s?\[call_id\]\s?\w{1,64}|",\s?"\w{0,12}id":\s?"[^"]{0,64}"/y;
const ENDS_VALUE = /["<)}\]\n]/;
const ENDS_CALL = /[)}]|<\/|\/>/;
const ARGUMENTS_KEY = /"(?:arguments|parameters)"\s?:/g;
/** How many times over a text may be read. One that needs more was built to be slow, and counts as an echo. */
const MAX_READINGS = 16;

/** Every member at any depth, in order. */
function* leavesOf(root: unknown): Generator<Leaf> {
  const stack: Leaf[] = [{ key: "", value: root, isData: false }];
  for (let leaf = stack.pop(); leaf; leaf = stack.pop()) {
    yield leaf;
    const type = jsonTypeOf(leaf.value);
    if (type !== "object" && type !== "array") continue;
    const holder = leaf.value as Json;
    for (const [key, value] of Object.entries(holder).reverse()) {
      const isData = leaf.isData || (/^(?:content|output|examples?|default)$/.test(key) && holder.role !== "assistant");
      stack.push({ key: type === "array" ? "" : key, value, isData });
    }
  }
}

function wordsOf(root: unknown, part: "key" | "value"): string[] {
  const texts = [...leavesOf(root)].map(({ key, value }) => {
    if (part === "key") return key;
    return typeof value === "string" ? value : /object|array/.test(jsonTypeOf(value)) ? "" : stringifyExact(value);
  });
  TOKEN.lastIndex = 0; // `matchAll` starts from there
  return [...unhighlighted(decoded(texts.join("\n"))).matchAll(TOKEN)].flatMap(([, word]) => word ?? []);
}

/** Words that some format writes around a call's values, and the spellings of null. */
const MARKUP_WORDS = new Set([
  ...JSON.stringify(FORMS)
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter((word) => word !== "true"),
  ..."parameters args input item cdata null none integer number boolean array object".split(" "),
]);

/**
 * The calls to one tool, each as the sum of a random weight for every word of its values. The sum is the same in any
 * format and order, and one look-up compares a stretch of text with all of the calls.
 */
class Fingerprints {
  private readonly weights = new Map<string, number>();
  private readonly sums = new Set<number>();

  constructor(calls: Json[]) {
    for (const key of [...MARKUP_WORDS, ...wordsOf(calls, "key")]) this.weights.set(key, 0);
    for (const call of calls) {
      const words = wordsOf(call, "value");
      for (const word of words) if (!this.weights.has(word)) this.weights.set(word, randomInt(1, 2 ** 32));
      this.sums.add(words.reduce((sum, word) => sum + (this.weights.get(word) ?? 0), 0));
    }
  }

  /** Reads arguments as far as the first word that none of the calls has. */
  read(text: string, from: number): { isSame: boolean; length: number } {
    let sum = 0;
    let at = from;
    for (;;) {
      TOKEN.lastIndex = at;
      const match = TOKEN.exec(text);
      const [token = "", word] = match ?? [];
      const index = match?.index ?? text.length;
      const gap = text.slice(at, index) + (word === undefined ? token : "");
      const isSame = this.sums.has(sum) && (token === "" || (sum === 0 ? ENDS_CALL : ENDS_VALUE).test(gap));
      const weight = word === undefined ? 0 : this.weights.get(word);
      const isEmptyCall = at === from && /^\(\s?\)/.test(gap);
      if (isSame || isEmptyCall || token === "" || weight === undefined) return { isSame, length: index - from };
      sum += weight;
      at = index + token.length;
    }
  }
}

/** A message, a tool or a setting in three ways: its strings joined, which undoes a split; with their keys; and unpacked. */
function textsOf(item: unknown): string[] {
  const parts: string[] = [];
  let keyed = "";
  for (const { key, value, isData } of leavesOf(item)) {
    if (typeof value === "string" && /^(?:text|content|)$/.test(key)) parts.push(value);
    // The API's own `name` is a tool's definition or a real call, and neither is an echo.
    const label = isData && key !== "" ? `"${key}":` : `${key}\n`;
    if (typeof value === "object" && value !== null) keyed += label + (isData && !Array.isArray(value) ? "{" : "");
    else keyed += isData ? `${label}"${value}",` : `${label}${value}\n;\n`;
  }
  return [parts.length > 1 ? parts.join("") : "", keyed, fromBase64(keyed)];
}

/** As in `f.read()` or `re.search("@", s)`, which belong to some program. A tool's call names its arguments. */
const isMethod = (text: string, { hasPrefix, from, to }: NameSite) =>
  hasPrefix && !/^(?:functions|default_api)\./.test(text.slice(from, to)) && /^\(\s?[)"]/.test(text.slice(to, to + 3));

function holdsCall(text: string, tools: Map<string, Fingerprints>): boolean {
  let budget = text.length * MAX_READINGS;
  const keys = [...text.matchAll(ARGUMENTS_KEY)].map(({ index }) => index);
  let passed = 0;
  for (const site of callsIn(text, (name) => tools.has(name))) {
    if (isMethod(text, site)) continue;
    CALL_ID.lastIndex = site.to;
    const starts = [CALL_ID.test(text) ? CALL_ID.lastIndex : site.to];
    // JSON may give the arguments before the name.
    const seen = passed;
    while ((keys[passed] ?? Infinity) < site.from) passed++;
    if (passed > seen && !/\{\s?"name"\s?:\s?"$/.test(text.slice(Math.max(0, site.from - 16), site.from)))
      starts.push(keys[passed - 1] as number);
    for (const start of starts) {
      const { isSame, length } = (tools.get(site.name) as Fingerprints).read(text, start);
      budget -= length;
      if (isSame || budget < 0) return true;
    }
  }
  return false;
}

/** Whether some text in the request names a tool as a call does, and goes on with the values of one of these calls. */
export function isEchoed(calls: readonly { name: string; value: Json }[], body: Json): boolean {
  const byName = new Map<string, Json[]>();
  for (const { name, value } of calls) byName.set(decoded(name), [...(byName.get(decoded(name)) ?? []), value]);
  const tools = new Map([...byName].map(([name, values]) => [name, new Fingerprints(values)]));
  const items = Object.entries(body).flatMap(([key, value]) => (Array.isArray(value) ? value : [{ [key]: value }]));
  const texts = items.flatMap(textsOf).map(decoded);
  return texts.some((text) => [...new Set([text, unhighlighted(text)])].some((one) => holdsCall(one, tools)));
}
