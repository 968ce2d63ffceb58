// What to say of each cause: what is wrong, whether the model or the engine did it, and what to do.
import { type Kind, SPECS } from "../../../detect/kinds.js";
import { isOlder, type Remedy } from "../engines/engine.js";
import type { Hazard, Transcript } from "../evidence.js";
import type { Cause } from "./causes.js";
import { type CheckFinding, shows } from "./findings.js";
import { HAZARDS } from "./hazards.js";
import type { ModelTraits } from "./model.js";
import { flagsAsText, forEachEngine, hasOwnAdvice, parserRemedy, unprovenToolFlags } from "./parsers.js";
import type { CheckRun } from "./rules.js";

/** The findings that share a cause. */
export interface Explanation extends Remedy {
  summary: string;
  findings: CheckFinding[];
  transcript?: Transcript;
}

const REPAIR = "`parsewatch/repair` can send such a thought as the answer, or retry the request.";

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

type Advice = [summary: string, remedy: (run: CheckRun, traits: ModelTraits) => Remedy];

const ADVICE: Record<Exclude<Cause, "own">, Advice> = {
  reasoning: [
    "The engine does not split this model's thought from its answer: the reasoning parser is missing or at fault.",
    (run, traits) => parserRemedy("reasoning", run, traits),
  ],
  tools: [
    "The engine does not deliver this model's tool calls: the tool-call parser is missing or at fault.",
    (run, traits) => parserRemedy("tools", run, traits),
  ],
  template: ["The chat template leaves the tools out of the prompt, so the model cannot call them.", templateRemedy],
  "special-tokens": ["The engine prints the model's special tokens.", specialTokenRemedy],
  "tools-under-none": [
    "The engine shows the model its tools under `tool_choice: none`, and then parses no call.",
    ({ server }) => server.identity.engine.remedies?.["tools-under-none"] ?? { advice: "Send no tools with it." },
  ],
  "forced-call": [
    "With thinking on, the engine's grammar forces a call inside the thought, so the call never arrives.",
    ({ server }) => server.identity.engine.remedies?.["forced-call"] as Remedy,
  ],
  "open-thought": [
    "The model ends without closing its thought, so the parser takes all of it for reasoning.",
    () => ({ advice: `No flag helps. ${REPAIR}` }),
  ],
  "misroute-unexplained": [
    "Answers arrive as reasoning. Without the raw output, it cannot be told whether the model or the parser did that.",
    (run, traits) => ({ advice: `${REPAIR} Check the parser too.\n${parserRemedy("reasoning", run, traits).advice}` }),
  ],
  "no-call-written": [
    "Calls do not come where they are wanted, and the parser was not seen to lose any.",
    missingCallRemedy,
  ],
  "this-api": [
    "The same requests are sound on chat, so the parsers work: the fault is in how the server speaks this API.",
    () => ({ advice: "No parser flag helps. Have clients use Chat Completions." }),
  ],
};

function adviceForKind(kind: CheckFinding["kind"]): [summary: string, advice: string] {
  if (kind === "failed_request") return ["Requests failed.", "The engine's log at the time of the run should say why."];
  if (kind === "refused_request")
    return ["The engine refuses every request of a scenario.", "If your clients send none like it, use `--skip`."];
  if (!(kind in HAZARDS)) return [`Replies show \`${kind}\`.`, SPECS[kind as Kind].remedy];
  const advice = "Keep the baseline's release and parsers, or accept it with `--skip hazards`.";
  return [`${HAZARDS[kind as Hazard]} The baseline does not do that.`, advice];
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

/** `causes` has one entry for each finding. */
export function explain(findings: CheckFinding[], causes: Cause[], run: CheckRun, traits: ModelTraits): Explanation[] {
  const distinct = [...new Set(causes)];
  // Only chat shows the raw output. On another API a faulty chat sample stands in, if one cause lies behind it all.
  const samples = distinct.length === 1 ? run.server.samples.filter(({ symptoms }) => symptoms.length > 0) : [];
  return distinct.flatMap((cause) => {
    const own = findings.filter((_, at) => causes[at] === cause);
    if (cause === "own")
      return own.map((finding) => {
        const [summary, advice] = adviceForKind(finding.kind);
        return { summary, advice, findings: [finding], transcript: finding.transcript };
      });
    const [summary, remedy] = ADVICE[cause];
    const shown = cause === "template" ? [] : [...own, ...samples];
    const transcript = shown.find((one) => one.transcript?.raw)?.transcript;
    return { summary: summary + streamingRemark(own, run), findings: own, transcript, ...remedy(run, traits) };
  });
}
