import { KINDS } from "../../detect/kinds.js";
import { Causes, type Delivery, hasReasoned } from "../endpoint/send.js";
import { code, markdownTable } from "../markdown.js";
import { inWords, Tally } from "../tally.js";
import { THINKING_OFF } from "./variants.js";

export class Result {
  readonly tally = new Tally();
  readonly failures = new Causes();
  /** The errors that judged replies carried. */
  readonly errors = new Causes();
  reasoned = 0;

  constructor(readonly name: string) {}

  add(attempt: Delivery): void {
    if ("cause" in attempt) {
      this.failures.add(attempt.cause);
      return;
    }
    const { reports, failure } = attempt.judgement;
    for (const report of reports) this.tally.add(report);
    this.reasoned += reports.filter(hasReasoned).length;
    if (failure) this.errors.add(failure);
  }
}

export function asJson(results: Result[]): string {
  const variants = results.map(({ name, tally, failures, reasoned }) => {
    const kinds = KINDS.map((kind) => {
      const { count, rate, low, high } = tally.rateOf(kind);
      return [kind, { count, rate, low, high }];
    });
    const counts = { replies: tally.readable, completed: tally.completed, reasoned, failed: failures.total };
    return { name, ...counts, failures: Object.fromEntries(failures), kinds: Object.fromEntries(kinds) };
  });
  return JSON.stringify({ variants });
}

function listed(title: string, results: Result[], key: "failures" | "errors"): string[] {
  const lines = results.flatMap((result) =>
    [...result[key]].map(([cause, count]) => `- ${result.name}: ${count} × ${code(cause)}`),
  );
  return lines.length > 0 ? ["", title, ...lines] : [];
}

/** Without this, a row that still shows the fault would say that turning thinking off does not help. */
function stillThinking(results: Result[]): string | undefined {
  const off = results.find(({ name, reasoned }) => name === THINKING_OFF && reasoned > 0);
  if (!off) return undefined;
  return `Reasoning came back in ${off.reasoned} of ${off.tally.readable} ${THINKING_OFF} replies. The model cannot stop thinking, a gateway dropped the switch, or the parser takes the answer for a thought.`;
}

export function asMarkdown(results: Result[]): string[] {
  const kinds = KINDS.filter((kind) => kind === "misroute" || results.some(({ tally }) => tally.kinds.has(kind)));
  const rows = results.map(({ name, tally, failures }) => [
    name,
    ...[tally.readable, tally.completed, failures.total].map(String),
    ...kinds.map((kind) => inWords(tally.shareOf(kind))),
  ]);
  const thinking = stillThinking(results);
  return [
    ...markdownTable([["Variant", "Replies", "Completed", "Failed", ...kinds], ...rows]),
    "",
    "Ranges are 95% Wilson intervals. No reply showed any other kind.",
    ...(thinking ? ["", thinking] : []),
    ...listed("The engine's errors:", results, "errors"),
    ...listed("Failed requests, which no kind's rate includes:", results, "failures"),
  ];
}
