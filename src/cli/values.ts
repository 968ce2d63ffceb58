// Parses a flag's value, or throws an error that names the flag.
import { UsageError } from "./errors.js";

export function required(value: string | undefined, flag: string): string {
  if (value === undefined) throw new UsageError(`--${flag} is required; see --help`);
  return value;
}

export function integer(
  value: string | undefined,
  flag: string,
  min: number,
  max = Number.MAX_SAFE_INTEGER,
): number | undefined {
  if (value === undefined) return undefined;
  if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new UsageError(`${flag.length === 1 ? "-" : "--"}${flag} must be a whole number ${range}, not "${value}"`);
}

export function rate(value: string | undefined, flag: string): number | undefined {
  if (value === undefined) return undefined;
  if (/^\d*\.?\d+$/.test(value) && Number(value) <= 1) return Number(value);
  throw new UsageError(`--${flag} must be a number from 0 to 1, such as 0.02, not "${value}"`);
}

export function choice<const T extends string>(value: string, flag: string, choices: readonly T[]): T {
  if (!choices.includes(value as T))
    throw new UsageError(`--${flag} must be one of ${choices.join(", ")}, not "${value}"`);
  return value as T;
}

/** The value is never repeated in the message: a URL may hold a key. With no `flag` it is an argument. */
export function httpUrl(value: string | undefined, flag?: string): URL {
  const text = required(value, flag ?? "url");
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new UsageError(`${flag ? `--${flag}` : "the address"} must be a URL that starts with http:// or https://`);
}
