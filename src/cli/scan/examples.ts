// The replies that `scan` shows to people.
import { type Kind, SPECS } from "../../detect/kinds.js";
import { excerptOf, type Judgement } from "../judging.js";
import type { Previewed } from "./preview.js";

const EXAMPLES_OF_A_KIND = 2;
const SHOWN_TEXT = 160;

const shortened = (text: string) =>
  text.length > SHOWN_TEXT ? `${text.slice(0, SHOWN_TEXT / 2)}…${text.slice(-SHOWN_TEXT / 2)}` : text;

function repairLines({ repairs, refusals, mended }: Previewed): string[] {
  const lines = refusals ? [`  repair refuses: ${refusals.join(", ")}`] : [];
  if (!mended) return refusals ? lines : ["  repair leaves it as it is"];
  lines.push(`  repair mends: ${repairs?.join(", ")}`);
  if (mended.content) lines.push(`    answer: ${shortened(mended.content)}`);
  return [...lines, ...mended.calls.map((call) => `    call:   ${shortened(`${call.name} ${call.arguments}`)}`)];
}

export class Examples {
  hidden = 0;
  private readonly shown = new Map<Kind, number>();

  constructor(
    private readonly showsAll: boolean,
    private readonly showsRepairs: boolean,
  ) {}

  /** Returns no lines once each of `kinds` has had its examples. Only a kind's first example shows the remedy. */
  describe(place: string, report: Previewed, judgement: Judgement, kinds: Kind[]): string[] {
    if (!this.showsAll && kinds.every((kind) => (this.shown.get(kind) ?? 0) >= EXAMPLES_OF_A_KIND)) {
      this.hidden++;
      return [];
    }
    const facts = [report.model, report.api, report.stream ? "streamed" : "not streamed", report.outcome];
    if (report.upstream !== "default") facts.push(`upstream ${report.upstream}`);
    if (judgement.reports.length > 1) facts.push(`choice ${report.choice}`);
    const lines = [
      `${place}  ${facts.join(", ")}`,
      `  ${["start", ...report.transitions.map(({ to }) => to)].join(" → ")}`,
    ];
    for (const anomaly of report.anomalies) {
      const { kind, field, marker, offset } = anomaly;
      const where = [marker && ` ${marker}`, field && ` in ${field}`, offset !== undefined && ` at offset ${offset}`]
        .filter(Boolean)
        .join("");
      lines.push(`  ${kind}${where && `:${where}`}`);
      const text = excerptOf(judgement, report.choice, anomaly);
      if (text) lines.push(`    ${kind === "engine_error" ? "error:" : "text: "}  ${text}`);
      const before = this.shown.get(kind) ?? 0;
      if (before === 0) lines.push(`    remedy: ${SPECS[kind].remedy}`);
      this.shown.set(kind, before + 1);
    }
    return [...lines, ...(this.showsRepairs ? repairLines(report) : []), ""];
  }
}
