// One diagnosis for a run: what is wrong, who did it, and the change that fixes it. Nothing in this folder does I/O.
import { type Kind, SPECS } from "../../../detect/kinds.js";
import type { Fix } from "../engines/engine.js";
import type { Hazard, Transcript } from "../evidence.js";
import { type Cause, causesOf } from "./causes.js";
import { type CheckFinding, findingsOf, shows } from "./findings.js";
import { HAZARDS } from "./hazards.js";
import { type ModelTraits, traitsOf } from "./model.js";
import { notesOf } from "./notes.js";
import { flagsAsText, forEachEngine, hasOwnAdvice, parserRemedy, type Remedy, unprovenToolFlags } from "./parsers.js";
import type { CheckRun } from "./run.js";

/** The findings that share a cause. */
export interface Explanation extends Remedy {
  /** What is wrong, and whether the model or the engine did it. */
  summary: string;
  findings: CheckFinding[];
  transcript?: Transcript;
}

export interface Diagnosis {
  findings: CheckFinding[];
  explanations: Explanation[];
  /** Null unless flags that the evidence decides would cure every finding. */
  fix: Fix | null;
  notes: string[];
}

const SUMMARIES: Record<Exclude<Cause, "own">, string> = {
  reasoning:
    "The engine does not split this model's thought from its answer: the reasoning parser is missing or at fault.",
  tools: "The engine does not deliver this model's tool calls: the tool-call parser is missing or at fault.",
  template: "The chat template leaves the tools out of the prompt, so the model cannot call them.",
  "special-tokens": "The engine prints the model's special tokens.",
  "tools-under-none": "The engine shows the model its tools under `tool_choice: none`, and then parses no call.",
  "open-thought": "The model ends without closing its thought, so the parser takes all of it for reasoning.",
  "misroute-unexplained":
    "Answers arrive as reasoning. Without the raw output, it cannot be told whether the model or the parser did that.",
  "no-call-written": "Calls do not come where they are wanted, and none was seen to be lost by the parser.",
  "this-api":
    "The same requests are sound on chat, so the parsers work: the fault is in how the server speaks this API.",
};

const REPAIR = "`parsewatch/repair` can send such a thought as the answer, or retry the request.";

const OWN_ADVICE: Partial<Record<CheckFinding["kind"], [summary: string, advice: string]>> = {
  failed_request: ["Requests failed.", "The engine's log at the time of the run should say why."],
  refused_request: [
    "The engine refuses every request of a scenario.",
    "Its message says why. If no client of yours sends such requests, leave the scenario out with `--skip`.",
  ],
};

function isOlder(version: string | undefined, than: string): boolean {
  return /^\d+\.\d/.test(version ?? "") && (version as string).localeCompare(than, "en", { numeric: true }) < 0;
}

function specialTokenRemedy(run: CheckRun): Remedy {
  const { engine, version } = run.server.identity;
  const general = "If text follows the token, add it to `eos_token_id` in `generation_config.json`.";
  if (!hasOwnAdvice(engine))
    return { advice: `${general}\n${forEachEngine(run, ({ remedies }) => remedies?.["special-tokens"]?.advice)}` };
  if (engine.eosFixedIn && isOlder(version, engine.eosFixedIn))
    return { advice: `Upgrade to ${engine.title} ${engine.eosFixedIn} or later. ${general}` };
  return engine.remedies?.["special-tokens"] ?? { advice: `${general} If not, \`parsewatch/repair\` can remove it.` };
}

function templateRemedy(run: CheckRun, traits: ModelTraits): Remedy {
  const flag = run.server.identity.engine.parserFlags?.template;
  const fix = unprovenToolFlags(run, traits);
  if (flag && fix?.set[flag]) return { advice: `Start it with \`${flagsAsText(fix)}\`.`, fix };
  return { advice: `Give the engine a template that lists them${flag ? `, with \`${flag}\`` : ""}.` };
}

function missingCallRemedy(run: CheckRun, traits: ModelTraits): Remedy {
  if (run.server.samples.some(({ transcript }) => transcript?.raw))
    return { advice: "The model itself wrote no call. If it is not meant to, pass `--skip tools`." };
  const { advice } = parserRemedy("tools", run, traits);
  return { advice: `The parser may drop them, or the tools may not reach the prompt.\n${advice}` };
}

function remedyFor(cause: Exclude<Cause, "own">, run: CheckRun, traits: ModelTraits): Remedy {
  const { engine } = run.server.identity;
  switch (cause) {
    case "reasoning":
    case "tools":
      return parserRemedy(cause, run, traits);
    case "template":
      return templateRemedy(run, traits);
    case "special-tokens":
      return specialTokenRemedy(run);
    case "tools-under-none":
      return engine.remedies?.[cause] ?? { advice: "Have clients send no tools with it." };
    case "open-thought":
      return { advice: `No flag helps. ${REPAIR}` };
    case "misroute-unexplained":
      return { advice: `${REPAIR} Check the reasoning parser too.\n${parserRemedy("reasoning", run, traits).advice}` };
    case "this-api":
      return { advice: "No parser flag helps. Have clients use Chat Completions." };
    case "no-call-written":
      return missingCallRemedy(run, traits);
  }
}

function ownExplanation(finding: CheckFinding): Explanation {
  const { kind } = finding;
  const isHazard = kind in HAZARDS;
  const [summary, advice] =
    OWN_ADVICE[kind] ??
    (isHazard
      ? [
          `${HAZARDS[kind as Hazard]} The baseline does not do that.`,
          "Keep the baseline's release and parsers, or accept it with `--skip hazards`.",
        ]
      : [`Replies show \`${kind}\`.`, SPECS[kind as Kind].remedy]);
  return { summary, advice, findings: [finding], transcript: finding.transcript };
}

/** Said only if nothing at all failed unstreamed, in the scenarios that showed these findings. */
function streamingRemark(findings: CheckFinding[], run: CheckRun): string {
  if (!findings.some(({ conditions }) => conditions.includes("only streamed"))) return "";
  const scenarios = new Set(findings.flatMap(({ cases }) => cases.map(({ scenario }) => scenario)));
  const unstreamed = run.server.observations.filter(({ stream, scenario }) => !stream && scenarios.has(scenario));
  const fails = unstreamed.some(
    (one) => one.outcome === "refused" || run.ruling.failing.some((measure) => shows(run, measure, one)),
  );
  return fails ? "" : " Unstreamed replies were sound.";
}

function merged(fixes: Fix[]): Fix {
  return {
    set: Object.assign({}, ...fixes.map(({ set }) => set)),
    remove: [...new Set(fixes.flatMap(({ remove }) => remove))],
  };
}

export function diagnose(run: CheckRun): Diagnosis {
  const traits = traitsOf(run.server);
  const findings = findingsOf(run);
  const causes = causesOf(findings, run, traits);
  const explanations = [...new Set(causes)].flatMap((cause) => {
    const own = findings.filter((_, at) => causes[at] === cause);
    if (cause === "own") return own.map(ownExplanation);
    // Only chat shows the raw output, so on another API a faulty chat sample stands in.
    const shown = [...own, ...run.server.samples.filter((one) => one.symptoms[0] && causes.every((c) => c === cause))];
    const transcript = shown.find((one) => one.transcript?.raw)?.transcript;
    const summary = SUMMARIES[cause] + streamingRemark(own, run);
    return { summary, findings: own, transcript, ...remedyFor(cause, run, traits) };
  });
  const fixes = explanations.flatMap(({ fix }) => fix ?? []);
  const isCured = fixes.length > 0 && fixes.length === explanations.length;
  const hidesTools = isCured && causes.includes("reasoning") && !causes.includes("tools");
  const hidden = hidesTools ? unprovenToolFlags(run, traits) : undefined;
  const fix = isCured ? merged(hidden ? [...fixes, hidden] : fixes) : null;
  const why = hidden ? ["This fault hides whether the tool-call parser works, so the fix names that too."] : [];
  return { findings, explanations, fix, notes: [...why, ...notesOf(run, traits)] };
}

/** Why a run with no finding still cannot pass. */
export function whyUnjudged({ server, score, scenarios }: CheckRun): string | undefined {
  if (score.whole.tally.completed === 0)
    return `no reply from ${server.address} ran to its end, so there is too little to judge`;
  const starved = scenarios.filter((_, at) => score.scenarios[at]?.requests === 0).map(({ name }) => name);
  if (starved.length > 0)
    return `${server.address} was too busy to answer any request of ${starved.join(", ")}; try later, or lower --concurrency`;
  return undefined;
}
