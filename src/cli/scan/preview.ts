// `scan --repair`: what repair would have made of a saved reply.
import type { Report } from "../../detect/report.js";
import type { MendedChoice } from "../../repair/preview.js";
import type { Values } from "../command.js";
import type { DetectionOptions } from "../detection.js";
import { UsageError } from "../errors.js";
import { choice } from "../values.js";
import type { Found } from "./replies.js";

export const PREVIEW_FLAGS = {
  repair: { help: "Also show what repair would have made of each reply" },
  "repair-kind": { value: "KIND", multiple: true, help: "Mend this kind, in place of the default five; repeatable" },
  "repair-tool": { value: "NAME", multiple: true, help: "Turn markup into calls to this tool only; * is a wildcard" },
} as const;

export type Previewed = Report & { mended?: MendedChoice };

/** Adds to one reply's reports what repair would have done. */
export type Preview = (reports: Previewed[], saved: Found["saved"]) => Promise<void>;

function bodyOf(reply: unknown): string | unknown[] {
  if (typeof reply === "string" || reply instanceof Buffer) return reply.toString();
  return Array.isArray(reply) ? reply : [reply];
}

export async function previewOf(
  flags: Values<typeof PREVIEW_FLAGS>,
  detection: DetectionOptions,
): Promise<Preview | undefined> {
  const { repair, "repair-kind": kinds, "repair-tool": tools } = flags;
  if (!repair && (kinds || tools)) throw new UsageError("--repair-kind and --repair-tool need --repair");
  if (tools?.includes("")) throw new UsageError("--repair-tool needs a name");
  if (!repair) return undefined;
  const { MENDABLE } = await import("../../repair/options.js");
  const { previewerOf } = await import("../../repair/preview.js");
  const mendable = kinds?.map((kind) => choice(kind, "repair-kind", MENDABLE));
  const run = previewerOf({ ...detection, kinds: mendable, ...(tools && { tools }) });

  return async (reports, saved) => {
    const faulty = reports.find(({ anomalies }) => anomalies.some(({ kind }) => kind !== "engine_error"));
    if (!faulty || !saved) return;
    const { api, model, stream } = faulty;
    // Repair leaves a reply alone if it has not seen the request, so an empty conversation stands in for it.
    const request = saved.request ?? { model, stream, messages: [], input: [] };
    const results = await run({ api, stream, request, body: bodyOf(saved.reply) });
    for (const { report: repaired, mended } of results) {
      const { repairs, refusals } = repaired;
      const report = reports.find((one) => one.choice === repaired.choice);
      if (report) Object.assign(report, { repairs, refusals, mended: repairs && mended });
    }
  };
}
