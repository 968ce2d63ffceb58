import { KINDS, type Kind, kindsWhere } from "../detect/kinds.js";
import type { ParsewatchOptions } from "../watch/options.js";
import * as check from "../watch/validate.js";

export const MENDED_BY_DEFAULT = [
  "misroute",
  "eos_leak",
  "think_marker_leak",
  "tool_markup_in_reasoning",
  "tool_markup_in_content",
] as const satisfies Kind[];

export const MENDABLE = [
  ...MENDED_BY_DEFAULT,
  "invalid_tool_arguments",
  "invalid_structured_output",
  "finish_reason_mismatch",
] as const satisfies Kind[];

export const RETRIED_BY_DEFAULT: readonly Kind[] = kindsWhere(({ retry }) => retry);

export const MAX_RETRIES = 10;
export const MAX_HOLD_MS = 600_000;
export const MAX_STALL_MS = 3_600_000;

export interface RetryOptions {
  /** How many more times a request may be sent. */
  times: number;
  /** What to ask again for. By default, the kinds that lose the answer or the call. */
  kinds?: readonly Kind[];
  /** How long an answer's first text waits for the verdict. Text that has gone out cannot be retried. 0 by default. */
  holdMs?: number;
  /** A stream that sends no text for this long is closed, and counts as cut. Off by default, and at 0. */
  stallMs?: number;
  /** Turns the request into the one to send instead, to another engine or model. */
  fallback?: (request: Request) => Request | Promise<Request>;
}

export interface RepairOptions extends ParsewatchOptions {
  /** What to mend. By default, misroutes, leaked end and think markers, and tool markup. */
  kinds?: readonly (typeof MENDABLE)[number][];
  /** Whose replies to mend and retry, by name, in which `*` stands for anything. By default, every model's. */
  models?: readonly string[];
  /** The tools that markup may become a call to, by name, in which `*` stands for anything. By default, all. */
  tools?: readonly string[];
  /** Asks again when a reply is faulty. Only `.fetch()` can. */
  retry?: RetryOptions;
}

const upTo = (most: number) =>
  check.must(
    `a whole number from 0 to ${most}`,
    (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= most,
  );

export const checkOptions = check.fields({
  ...check.WATCHER_OPTIONS,
  kinds: check.arrayOf(check.oneOf(MENDABLE)),
  models: check.arrayOf(check.text),
  tools: check.arrayOf(check.text),
  retry: check.fields(
    {
      times: upTo(MAX_RETRIES),
      kinds: check.arrayOf(check.oneOf(KINDS)),
      holdMs: upTo(MAX_HOLD_MS),
      stallMs: upTo(MAX_STALL_MS),
      fallback: check.callback,
    },
    "times",
  ),
});
