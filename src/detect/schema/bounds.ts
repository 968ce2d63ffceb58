// The keywords that look at a value alone, and hold no schema of their own.
import type { Json } from "../../wire/json.js";
import { LIMITS } from "../limits.js";
import type { Effort } from "./effort.js";
import { isFields, plain } from "./values.js";

/** A bound that is no number compares false with everything, and so is never broken. */
function bound(keyword: unknown): number {
  const value = plain(keyword);
  return typeof value === "number" ? value : Number.NaN;
}

export const isOutside = (size: number, least: unknown, most: unknown) => size < bound(least) || size > bound(most);

export function numberBreaks(schema: Json, value: number): boolean {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  if (isOutside(value, minimum, maximum)) return true;
  // In draft 4 and OpenAPI 3.0 these two are switches.
  if (value <= bound(exclusiveMinimum === true ? minimum : exclusiveMinimum)) return true;
  if (value >= bound(exclusiveMaximum === true ? maximum : exclusiveMaximum)) return true;
  // 0.3 is a multiple of 0.1, though not in binary.
  const times = value / bound(multipleOf);
  return Math.abs(times - Math.round(times)) > Math.abs(times) * 1e-12;
}

export function stringBreaks({ minLength, maxLength }: Json, value: string, effort: Effort): boolean {
  // Lengths are in code points, of which there are between half as many as code units and as many.
  const mayBreak = value.length / 2 < bound(minLength) || value.length > bound(maxLength);
  if (!mayBreak) return false;
  effort.spend(value.length >> 4);
  return isOutside([...value].length, minLength, maxLength);
}

/** The same text for values that JSON Schema calls equal. */
export function canonical(exact: unknown, effort: Effort, depth = 0): string {
  effort.spend(depth > LIMITS.schemaDepth ? Number.POSITIVE_INFINITY : 1);
  const value = plain(exact);
  const inner = (part: unknown) => canonical(part, effort, depth + 1);
  if (Array.isArray(value)) return `[${value.map(inner)}]`;
  if (isFields(value)) {
    const members = Object.keys(value).map((key) => `${inner(key)}:${inner(value[key])}`);
    return `{${members.sort()}}`;
  }
  if (typeof value === "string") effort.spend(value.length >> 6);
  return JSON.stringify(value);
}

export function isAmong(options: readonly unknown[], value: unknown, effort: Effort): boolean {
  effort.spend(options.length >> 4);
  if (typeof value === "string") return options.includes(value);
  const text = canonical(value, effort);
  return options.some((option) => canonical(option, effort) === text);
}
