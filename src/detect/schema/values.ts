// JSON values, as a schema sees them.
import type { Json } from "../../wire/json.js";

/** A whole number is an "integer", and any other a "number". */
export type JsonType = "null" | "boolean" | "integer" | "number" | "string" | "array" | "object";

/** Repair parses a number that a double would change as an object with `toJSON`. This gives the double. */
export function plain(value: unknown): unknown {
  const exact = value as { toJSON?: unknown } | null | undefined;
  return typeof exact?.toJSON === "function" ? exact.toJSON() : value;
}

export function jsonTypeOf(exact: unknown): JsonType {
  const value = plain(exact);
  if (value === null || value === undefined) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : (typeof value as JsonType);
}

/** Unlike `isObject`, this is false for such a number. */
export const isFields = (value: unknown): value is Json => jsonTypeOf(value) === "object";

/** Reads own properties only, since a key may be called `constructor`. */
export const member = (holder: unknown, key: string): unknown =>
  typeof holder === "object" && holder !== null && Object.hasOwn(holder, key) ? (holder as Json)[key] : undefined;
