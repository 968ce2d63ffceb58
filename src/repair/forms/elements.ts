// One element for each argument. Nothing in a value is escaped.
import { LIMITS } from "../../detect/limits.js";
import type { Argument, Tag } from "../../dialects/form.js";
import type { Cursor } from "./cursor.js";
import { Bare, type CallStart, Elements, type WrittenCall } from "./written.js";

const ENTITIES: Record<string, string> = { "&quot;": '"', "&lt;": "<", "&gt;": ">", "&amp;": "&" };

const first = (tag: Tag) => (typeof tag === "string" ? tag : (tag[0] as string));

export function readElementCall({ cursor, name, begin }: CallStart, argument: Argument): WrittenCall | undefined {
  const elements = readElements(cursor, argument, () => begin(name), 0);
  return elements && { name, arguments: elements };
}

function readElements(cursor: Cursor, argument: Argument, begin: () => void, depth: number): Elements | undefined {
  const members: Elements["members"] = [];
  for (let tag = takeOpener(cursor, argument); tag; tag = takeOpener(cursor, argument)) {
    begin();
    const value = argument.nests ? readNested(cursor, argument, depth) : readBare(cursor, argument, tag.type);
    const closer = value && cursor.take(argument.close);
    if (!value || !closer || (closer.key ?? tag.key) !== tag.key) return undefined;
    members.push([keyOf(tag.key ?? "", argument), value]);
  }
  return new Elements(members);
}

function takeOpener(cursor: Cursor, { open, nests }: Argument) {
  const from = cursor.at;
  const tag = cursor.take(open);
  if (!nests || !tag?.key?.startsWith("/")) return tag;
  cursor.at = from; // where a tag is named after its key, a closer looks like an opener
  return undefined;
}

/** Only an attribute is escaped. */
const keyOf = (key: string, { open }: Argument) =>
  first(open).includes('"$key"') ? key.replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity) : key.trim();

const unpadded = (text: string) => text.replace(text.startsWith("\r\n") ? /^\r\n|\r?\n$/g : /^\n|\n$/g, "");

function readBare(cursor: Cursor, argument: Argument, type: string | undefined): Bare | undefined {
  const { open, close, cdata, padded, stray } = argument;
  if (cdata && cursor.take("<![CDATA[")) {
    const text = cursor.before("]]>");
    return text !== undefined && cursor.take("]]>") ? new Bare(text) : undefined;
  }
  // An opening tag inside a value means that a closing one went missing.
  const opener = first(open).replace(/["']?\$.*/, "");
  const text = cursor.before(first(close), stray === undefined ? [opener] : [opener, stray]);
  if (text === undefined) return undefined;
  const isString = type === undefined ? undefined : type === "true" || type === "string";
  return new Bare(padded ? unpadded(text) : text, isString);
}

function readNested(cursor: Cursor, argument: Argument, depth: number): Bare | Elements | undefined {
  const text = depth < LIMITS.argumentDepth ? cursor.before(first(argument.open)) : undefined;
  if (text === undefined) return undefined;
  if (text.trim() !== "") return new Bare(text);
  const inner = readElements(cursor, argument, () => {}, depth + 1);
  return inner?.members.length === 0 ? new Bare(text) : inner;
}
