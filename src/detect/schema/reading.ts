// What a schema's keywords mean, in the spellings that clients really send.
import { type Json, listOf } from "../../wire/json.js";
import type { Effort } from "./effort.js";
import { type JsonType, member } from "./values.js";

const NAMES: [JsonType[], string[]][] = [
  [["null"], ["null", "none"]],
  [["boolean"], ["boolean", "bool"]],
  [["integer"], ["integer", "int", "long"]],
  [
    ["integer", "number"],
    ["number", "float", "double"],
  ],
  [["string"], ["string", "str", "text"]],
  [["array"], ["array", "list", "tuple"]],
  [["object"], ["object", "dict", "map"]],
];
const TYPES = new Map(NAMES.flatMap(([types, names]) => names.map((name) => [name, types])));
const LONGEST_NAME = 8;

/** What `type` allows. Undefined if it is absent, or has a name that is not known. */
export function declaredTypes({ type }: Json, effort: Effort): JsonType[] | undefined {
  const named = (name: unknown) =>
    typeof name === "string" && name.length <= LONGEST_NAME ? TYPES.get(name.toLowerCase()) : undefined;
  if (!Array.isArray(type)) return named(type);
  effort.spend(type.length);
  const types = type.map((name) => named(name ?? "null"));
  return types.length === 0 || types.includes(undefined) ? undefined : [...new Set(types.flat() as JsonType[])];
}

/** What `$ref` points to. Undefined unless that is a part of the schema itself. */
export function referred(ref: unknown, root: unknown, effort: Effort): unknown {
  if (typeof ref !== "string" || !/^#(?:\/|$)/.test(ref)) return undefined;
  effort.spend(ref.length >> 4);
  let target = root;
  for (const step of ref.split("/").slice(1)) {
    target = member(target, percentDecoded(step).replaceAll("~1", "/").replaceAll("~0", "~"));
  }
  return target;
}

function percentDecoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step; // a generator wrote a name's `%` as it was
  }
}

/** The schema of one item of an array, in the tuple form of any draft. */
export function itemSchema({ prefixItems, items, additionalItems }: Json, index: number): unknown {
  if (Array.isArray(items)) return index < items.length ? items[index] : additionalItems;
  return index < listOf(prefixItems).length ? listOf(prefixItems)[index] : items;
}

/** The schema of one property. Only a pattern could tell whether an undeclared one is additional. */
export const propertySchema = ({ properties, patternProperties, additionalProperties }: Json, key: string): unknown =>
  member(properties, key) ?? (patternProperties === undefined ? additionalProperties : undefined);
