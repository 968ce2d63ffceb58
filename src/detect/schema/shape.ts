// Questions about a schema: which types it allows at a path, and whether a value is wrapped in a key that it lacks.
import { type Json, listOf, parseJson } from "../../wire/json.js";
import { LIMITS } from "../limits.js";
import { Effort } from "./effort.js";
import { declaredTypes, itemSchema, propertySchema, referred } from "./reading.js";
import { isFields, type JsonType, jsonTypeOf } from "./values.js";

/** Property names and item indexes, from the root down. */
export type Path = readonly (string | number)[];

/** Undefined stands for any type. */
type Types = JsonType[] | undefined;

const both = (a: Types, b: Types) => (a && b ? a.filter((type) => b.includes(type)) : (a ?? b));

/**
 * The types that a schema allows at a path, to compare with `jsonTypeOf`: "number" comes with "integer".
 * Empty if nothing may be there. Undefined if the schema does not say, or is too costly to ask.
 */
export function typesAt(root: unknown, path: Path, effort = new Effort()): Types {
  function own(schema: Json, at: number, depth: number): Types {
    const declared = declaredTypes(schema, effort);
    const step = path[at];
    if (step === undefined) {
      const options = schema.const === undefined ? listOf(schema.enum) : [schema.const];
      effort.spend(options.length);
      return declared ?? (options.length > 0 ? [...new Set(options.map(jsonTypeOf))] : undefined);
    }
    if (declared?.includes(typeof step === "number" ? "array" : "object") === false) return [];
    return visit(typeof step === "number" ? itemSchema(schema, step) : propertySchema(schema, step), at + 1, depth);
  }

  function either(options: readonly unknown[], at: number, depth: number): Types {
    const each = options.map((option) => visit(option, at, depth));
    const said = [...new Set(each.flatMap((types) => types ?? []))];
    // If some alternatives declare the property, those that do not are ignored.
    const isOpen = each.includes(undefined) && (at === path.length || said.length === 0);
    return isOpen || options.length === 0 ? undefined : said;
  }

  function visit(schema: unknown, at: number, above: number): Types {
    effort.spend();
    if (schema === false) return [];
    if (!isFields(schema) || above === LIMITS.schemaDepth) return undefined;
    const depth = above + 1;
    const types = [
      own(schema, at, depth),
      ...[referred(schema.$ref, root, effort), ...listOf(schema.allOf)].map((part) => visit(part, at, depth)),
      either(listOf(schema.anyOf), at, depth),
      either(listOf(schema.oneOf), at, depth),
    ].reduce(both);
    const addsNull = schema.nullable === true && at === path.length && types?.includes("null") === false;
    return addsNull ? [...types, "null"] : types;
  }

  return effort.attempt(() => visit(root, 0, 0));
}

/** The properties that a schema declares at its root, in any of its alternatives. */
function declaredNames(root: unknown, effort: Effort): Set<string> {
  const names = new Set<string>();
  const parts = new Set([root]);
  for (const schema of parts) {
    if (!isFields(schema)) continue;
    const keys = isFields(schema.properties) ? Object.keys(schema.properties) : [];
    const inner = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf);
    effort.spend(1 + keys.length + inner.length);
    for (const key of keys) names.add(key);
    for (const part of [...inner, referred(schema.$ref, root, effort), schema.then, schema.else]) parts.add(part);
  }
  return names;
}

/**
 * The key, as in `{"arguments": {…}}`, if it is the value's only one, the schema lacks it,
 * and what it holds, as an object or as JSON text, has the schema's own properties or is a wrapper again.
 */
export function wrapperKey(schema: unknown, value: unknown, effort = new Effort(), layers = 4): string | undefined {
  const [key, second] = isFields(value) ? Object.keys(value) : [];
  const isMap = isFields(schema) && isFields(schema.additionalProperties) && "type" in schema.additionalProperties;
  if (key === undefined || second !== undefined || isMap) return undefined;
  const names = effort.attempt(() => declaredNames(schema, effort));
  if (names === undefined || names.has(key)) return undefined;
  const held = (value as Json)[key];
  const inner = typeof held === "string" ? parseJson(held) : held;
  const keys = isFields(inner) ? Object.keys(inner) : [];
  const holdsOwn = keys.length > 0 && keys.every((name) => names.has(name));
  return holdsOwn || (layers > 1 && wrapperKey(schema, inner, effort, layers - 1) !== undefined) ? key : undefined;
}
