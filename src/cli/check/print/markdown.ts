// The verdict as Markdown. What is wrong and its fix come first, and the tables last.
import { VERSION } from "../../../telemetry/scope.js";
import { code, markdownTable } from "../../markdown.js";
import { inWords, type Share } from "../../tally.js";
import { plural } from "../../terminal.js";
import { COMPARED, type Counts, type Score } from "../diagnose/counts.js";
import type { Explanation } from "../diagnose/explanations.js";
import type { CheckFinding } from "../diagnose/findings.js";
import { HAZARDS } from "../diagnose/hazards.js";
import type { Diagnosis } from "../diagnose/index.js";
import { flagsAsText } from "../diagnose/parsers.js";
import type { CheckRun } from "../diagnose/rules.js";
import type { Fix } from "../engines/engine.js";
import type { Measure, ServerEvidence, Transcript } from "../evidence.js";

/** With more scenarios than this, the table has only those in which something was seen, and no more of them. */
const MAX_ROWS = 20;
const MAX_MARKERS = 4;
const MAX_SCENARIOS_NAMED = 4;
const MAX_QUOTED = 240;

const TITLES: Partial<Record<Measure, string>> = { failed_request: "failed or refused", fewer_calls: "no call" };

/** A long text loses its middle: faults are at the edges of a thought. */
function quote(text: string): string {
  const half = MAX_QUOTED / 2;
  return code(text.length > MAX_QUOTED ? `${text.slice(0, half)}…${text.slice(-half)}` : text);
}

function sideBySide({ raw, reasoning, content, calls }: Transcript): string[] {
  const fields = Object.entries({ reasoning, content, calls: calls.trim() });
  const got = fields.map(([name, text]) => (text.trim() ? `${name} ${quote(text)}` : `no ${name}`));
  return [`The model said: ${quote(raw)}`, `The client got: ${got.join(", ")}`];
}

function describeFinding({ kind, scenarios, worst, conditions, share, baseline, markers }: CheckFinding): string {
  if (!share) return `**${kind}**`;
  const named = scenarios.length > MAX_SCENARIOS_NAMED ? plural(scenarios.length, "scenario") : scenarios.join(", ");
  const where = [named, ...(worst && scenarios.length > 1 ? [`worst in ${worst}`] : []), ...conditions].join("; ");
  const rate = baseline
    ? `${inWords(share)}, against the baseline's ${inWords(baseline)}`
    : `${share.count} of ${share.of}`;
  const leaked = markers.length > 0 ? ` (${markers.slice(0, MAX_MARKERS).map(code).join(", ")})` : "";
  return `**${kind}**${leaked} in ${where}: ${kind.endsWith("_calls") ? "no call in " : ""}${rate}`;
}

function explain({ summary, advice, findings, transcript }: Explanation): string[] {
  const examples = findings.find((finding) => finding.examples.length > 0)?.examples ?? [];
  const details = [
    ...(transcript ? sideBySide(transcript) : examples.map((example) => `Seen: ${quote(example)}`)),
    ...findings.map(describeFinding),
    ...advice.split("\n"),
  ];
  return [`- ${summary}`, ...details.map((line) => `  - ${line}`)];
}

function describeFix(fix: Fix, { identity }: ServerEvidence): string {
  const [set, remove] = [flagsAsText(fix), fix.remove.map(code).join(" or ")];
  const changes = [set && `with ${code(set)}`, remove && `without ${remove}`].filter(Boolean).join(", and ");
  return `**Fix**: restart ${identity.engine.name === "dynamo" ? "Dynamo's workers" : identity.engine.title} ${changes}.`;
}

function hazardLines({ hazards }: ServerEvidence): string[] {
  if (hazards.size === 0) return [];
  const present = [...hazards].sort().filter(([, { isPresent }]) => isPresent);
  const lines = present.flatMap(([hazard, { transcript }]) => [
    `- **${hazard}**: ${HAZARDS[hazard]}`,
    ...sideBySide(transcript).map((line) => `  - ${line}`),
  ]);
  return [
    `Hazards, which wait for an unlucky text: ${present.length} found, of ${hazards.size} tried.`,
    "",
    ...(lines.length > 0 ? [...lines, ""] : []),
  ];
}

function seenIn({ tally, failed, refused, requests }: Counts): string[] {
  const part = (title: string, { count, of }: Share) => (count > 0 ? [`${title} ${count}/${of}`] : []);
  return [
    ...[...tally.kinds.keys()].flatMap((kind) => part(kind, tally.shareOf(kind))),
    ...part("failed", { count: failed, of: requests }),
    ...part("refused", { count: refused, of: requests }),
  ];
}

function scenarioRows({ scenarios, score }: CheckRun, { findings }: Diagnosis): string[][] {
  const failing = new Set(findings.flatMap((finding) => finding.scenarios));
  return score.scenarios.map((counts, at) => {
    const name = scenarios[at]?.name ?? "";
    const result = failing.has(name) ? "FAIL" : counts.tally.completed > 0 ? "pass" : "unchecked";
    return [name, `${counts.requests}`, result, seenIn(counts).join(", ")];
  });
}

function scenarioTable(rows: string[][]): string[] {
  const telling = rows.filter(([, , , seen]) => seen).sort((a, b) => Number(b[2] === "FAIL") - Number(a[2] === "FAIL"));
  const shown = rows.length > MAX_ROWS ? telling.slice(0, MAX_ROWS) : rows;
  if (shown.length === 0) return [];
  const rest = shown.length < rows.length ? ["", `\`--json\` has all ${rows.length} scenarios.`] : [];
  return [...markdownTable([["Scenario", "Requests", "Result", "Seen"], ...shown]), ...rest, ""];
}

function comparison(scores: Score[]): string[] {
  const rows = COMPARED.flatMap((measure) => {
    const shares = scores.map(({ whole }) => whole.shareOf(measure));
    const isShown = measure in TITLES || shares.some(({ count }) => count > 0);
    return isShown ? [[TITLES[measure] ?? measure, ...shares.map(inWords)]] : [];
  });
  const table = markdownTable([["Whole run", "Checked", "Baseline"], ...rows]);
  return [...table, "", "Ranges are 95% Wilson intervals.", ""];
}

function describeServer({ address, model, fingerprint, identity: { engine, version } }: ServerEvidence): string {
  const build = version || fingerprint;
  return `${code(model)} on ${engine.title}${build && ` ${code(build)}`} at ${code(address)}`;
}

export function asMarkdown(run: CheckRun, diagnosis: Diagnosis): string[] {
  const { api, server, score, baseline, baselineScore } = run;
  const { findings, explanations, fix, notes } = diagnosis;
  const rows = scenarioRows(run, diagnosis);
  const unchecked = rows.filter(([, , result]) => result === "unchecked").length;
  const gap = unchecked > 0 ? ` ${plural(unchecked, "scenario is", "scenarios are")} unchecked.` : "";
  const passed = baseline ? "nothing is surely worse than the baseline" : "no fault of the engine";
  const verdict = findings.length > 0 ? `**FAIL**: ${plural(findings.length, "finding")}` : `**PASS**: ${passed}`;
  const { requests, tally } = score.whole;
  return [
    `${verdict} in ${plural(tally.readable, "reply", "replies")} to ${plural(requests, "request")}.${gap}`,
    "",
    ...(fix ? [describeFix(fix, server), ""] : []),
    ...explanations.flatMap((explanation) => [...explain(explanation), ""]),
    ...(notes.length > 0 ? ["Notes:", "", ...notes.map((note) => `- ${note}`), ""] : []),
    // The fix changes the parsers, and with them the hazards.
    ...(fix ? [] : hazardLines(server)),
    ...scenarioTable(rows),
    ...(baselineScore ? comparison([score, baselineScore]) : []),
    `Parsewatch ${VERSION} checked ${describeServer(server)}, on the ${api} API.`,
    ...(baseline ? [`The baseline is ${describeServer(baseline)}.`] : []),
  ];
}
