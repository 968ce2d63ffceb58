// The totals with which `scan` ends.
import { toLabel } from "../../detect/limits.js";
import type { Report } from "../../detect/report.js";
import { Counter, Tally } from "../tally.js";
import { percent, plural, table } from "../terminal.js";

/** Replies that would start a further group are counted under "other". */
const MAX_GROUPS = 100_000;
const MAX_SHOWN_GROUPS = 500;

interface Group {
  /** The values that the totals are split by, then the upstream and the model. */
  labels: string[];
  tally: Tally;
}

function rowsOf({ labels, tally }: Group): string[][] {
  if (tally.kinds.size === 0)
    return [[...labels, "none", `0 of ${tally.readable}`, tally.readable > 0 ? percent(0) : "-"]];
  return [...tally.kinds.keys()].map((kind) => {
    const { count, of, rate } = tally.rateOf(kind);
    return [...labels, kind, `${count} of ${of}`, percent(rate)];
  });
}

export class Summary {
  anomalous = 0;
  /** The names in `groupBy` that no reply had. */
  readonly unmet: Set<string>;
  private mended = 0;
  private hasUpstreams = false;
  private readonly outcomes = new Counter<string>();
  private readonly groups = new Map<string, Group>();

  constructor(
    private readonly groupBy: string[],
    private readonly showsRepairs: boolean,
  ) {
    this.unmet = new Set(groupBy);
  }

  get replies(): number {
    return this.outcomes.total;
  }

  add(report: Report): void {
    const { upstream, model, anomalies, repairs } = report;
    this.groupOf([...this.groupBy.map((name) => this.labelOf(report, name)), upstream, model]).tally.add(report);
    this.outcomes.add(report.outcome);
    this.hasUpstreams ||= upstream !== "default";
    if (anomalies.length > 0) this.anomalous++;
    if (anomalies.some(({ kind }) => repairs?.includes(kind))) this.mended++;
  }

  /** `sought` names what was looked for. */
  lines(sought: string): string[] {
    const { groupBy, hasUpstreams } = this;
    const groups = [...this.groups].sort(([a], [b]) => a.localeCompare(b)).map(([, group]) => group);
    const unshown = groups.length - MAX_SHOWN_GROUPS;
    if (groupBy.length > 0 || unshown > 0) groups.sort((a, b) => b.tally.kinds.total - a.tally.kinds.total);
    const head = [...groupBy, "upstream", "model", "kind", "replies", "rate"];
    const rows = [head, ...groups.slice(0, MAX_SHOWN_GROUPS).flatMap(rowsOf)];
    const outcomes = [...this.outcomes].map(([outcome, count]) => `${count} ${outcome}`).join(", ");
    return [
      ...table(hasUpstreams ? rows : rows.map((row) => row.filter((_, column) => column !== groupBy.length))),
      ...(unshown > 0 ? [`… and ${plural(unshown, "more group")}, none with more faults than these`] : []),
      "",
      `${plural(this.replies, "reply", "replies")} (${outcomes}); ${this.anomalous} with ${sought}.`,
      ...(this.showsRepairs ? [`Repair would mend ${this.mended} of those.`] : []),
    ];
  }

  private labelOf({ attributes = {}, fingerprint }: Report, name: string): string {
    const builtIn = name === "fingerprint" ? fingerprint : undefined;
    const value = Object.hasOwn(attributes, name) ? attributes[name] : builtIn;
    if (value === undefined) return "-";
    this.unmet.delete(name);
    return toLabel(String(value));
  }

  private groupOf(given: string[]): Group {
    const hasRoom = this.groups.size < MAX_GROUPS || this.groups.has(given.join("\n"));
    const labels = hasRoom ? given : given.map(() => "other");
    const group = this.groups.get(labels.join("\n")) ?? { labels, tally: new Tally() };
    this.groups.set(labels.join("\n"), group);
    return group;
  }
}
