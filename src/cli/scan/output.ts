// Filters, counts and prints what `scan` finds.
import type { Kind } from "../../detect/kinds.js";
import { placeOf } from "../input/documents.js";
import type { Judgement } from "../judging.js";
import { Counter } from "../tally.js";
import { plural, print, warn } from "../terminal.js";
import { Examples } from "./examples.js";
import type { Preview, Previewed } from "./preview.js";
import type { Found } from "./replies.js";
import { Summary } from "./summary.js";

const MAX_PROBLEMS = 20;
const MAX_UPSTREAMS = 20;

interface OutputOptions {
  json: boolean;
  all: boolean;
  /** An empty list filters nothing. */
  kinds: Kind[];
  upstreams: string[];
  groupBy: string[];
  preview: Preview | undefined;
}

export class Output {
  /** These count all input, including what the filters hide. */
  replies = 0;
  problems = 0;
  readonly skipped = new Counter<string>();
  private readonly summary: Summary;
  private readonly examples: Examples;
  private readonly otherUpstreams = new Set<string>();

  constructor(private readonly options: OutputOptions) {
    this.summary = new Summary(options.groupBy, options.preview !== undefined);
    this.examples = new Examples(options.all, options.preview !== undefined);
  }

  async add(file: string, found: Found): Promise<void> {
    const { line, judgement, problem, skipped } = found;
    if (skipped) this.skipped.add(skipped);
    if (problem !== undefined && (++this.problems <= MAX_PROBLEMS || this.namesAll))
      warn(`${placeOf(file, line)}: ${problem}`);
    if (!judgement) return;
    await this.options.preview?.(judgement.reports, found.saved);
    for (const report of judgement.reports) await this.addReport(file, found, report, judgement);
  }

  /** Resolves with the exit code. */
  async end(): Promise<number> {
    const { summary, examples, skipped, options } = this;
    if (!options.json && summary.replies > 0) await print(...summary.lines(options.kinds.join(" or ") || "anomalies"));
    if (examples.hidden > 0)
      await print(
        `Not shown above: ${plural(examples.hidden, "faulty reply", "faulty replies")}. --all shows every one.`,
      );
    if (summary.replies === 0 && this.replies > 0)
      warn(`no reply is from that upstream; there are: ${[...this.otherUpstreams].join(", ")}`);
    for (const name of summary.replies > 0 ? summary.unmet : []) warn(`--group-by: no reply has "${name}"`);
    if (skipped.size > 0) warn(`passed over: ${[...skipped].map(([why, count]) => `${count} × ${why}`).join(", ")}`);
    if (this.problems > MAX_PROBLEMS && !this.namesAll)
      warn(`${plural(this.problems - MAX_PROBLEMS, "more problem")} with the input; --all names every one`);
    if (this.problems > 0) return 2;
    return summary.anomalous > 0 ? 1 : 0;
  }

  private get namesAll(): boolean {
    return this.options.all || this.options.json;
  }

  private async addReport(file: string, { line, id }: Found, report: Previewed, judgement: Judgement): Promise<void> {
    const { json, kinds, upstreams } = this.options;
    this.replies++;
    if (upstreams.length > 0 && !upstreams.includes(report.upstream)) {
      if (this.otherUpstreams.size < MAX_UPSTREAMS) this.otherUpstreams.add(report.upstream);
      return;
    }
    // Replies without the kind still count, or its rate would always be 100%.
    const anomalies = report.anomalies.filter(({ kind }) => kinds.length === 0 || kinds.includes(kind));
    this.summary.add({ ...report, anomalies });
    if (anomalies.length === 0 && (kinds.length > 0 || !json)) return;
    const plainId = typeof id === "string" || typeof id === "number" ? id : undefined;
    const sought = anomalies.map(({ kind }) => kind);
    const lines = json
      ? [JSON.stringify({ file, line, id: plainId, ...report, error: judgement.failure })]
      : this.examples.describe(placeOf(file, line), report, judgement, sought);
    if (lines.length > 0) await print(...lines);
  }
}
