// The --ignore and --dialects flags, which several commands share.
import { KINDS, type Kind } from "../detect/kinds.js";
import type { Dialect } from "../dialects/dialect.js";
import type { ParsewatchOptions } from "../watch/options.js";
import * as check from "../watch/validate.js";
import type { Values } from "./command.js";
import { UsageError } from "./errors.js";
import { documentsIn } from "./input/documents.js";
import { choice } from "./values.js";

export const DETECTION_FLAGS = {
  ignore: { value: "[MODEL=]KIND", multiple: true, help: "A kind not to report, for all models or one; repeatable" },
  dialects: { value: "FILE", help: "More families' markers, as JSON" },
} as const;

export type DetectionOptions = Pick<ParsewatchOptions, "dialects" | "ignore">;

export async function detectionOptions(values: Values<typeof DETECTION_FLAGS>): Promise<DetectionOptions> {
  const ignore = new Map<string, Kind[]>();
  for (const entry of values.ignore ?? []) {
    const split = entry.lastIndexOf("=");
    const model = split < 0 ? "*" : entry.slice(0, split);
    const kinds = entry
      .slice(split + 1)
      .split(",")
      .map((kind) => choice(kind, "ignore", KINDS));
    ignore.set(model, [...(ignore.get(model) ?? []), ...kinds]);
  }
  const dialects: unknown[] = [];
  if (values.dialects !== undefined) {
    for await (const value of documentsIn(values.dialects)) dialects.push(value);
    try {
      if (dialects.length === 0) throw new Error("the file holds no dialect");
      check.arrayOf(check.dialect)(dialects, "dialects");
    } catch (error) {
      throw new UsageError(`${values.dialects}: ${(error as Error).message.replace("parsewatch: ", "")}`);
    }
  }
  return { ignore: Object.fromEntries(ignore), dialects: dialects as Dialect[] };
}
