// Which cause lies behind each finding, so that findings which share one are explained together.
import { FAMILIES } from "../../../dialects/families.js";
import { isOlder } from "../engines/engine.js";
import type { Observation } from "../evidence.js";
import type { CheckFinding } from "./findings.js";
import type { ModelTraits } from "./model.js";
import { afterThought, callsIn, holdsAny, markersOf, THINK_OPENERS } from "./raw-output.js";
import type { CheckRun } from "./rules.js";

/** "reasoning" and "tools" are the two parsers. "own" is for a finding that is its own explanation. */
export type Cause =
  | "reasoning"
  | "tools"
  | "template"
  | "special-tokens"
  | "tools-under-none"
  | "forced-call"
  | "open-thought"
  | "misroute-unexplained"
  | "no-call-written"
  | "this-api"
  | "own";

const SPECIAL_TOKENS = markersOf(FAMILIES, "eos", "control");

/** A broken parser or a printed token upsets much else, so these are put down to one if there is one. */
const KNOCK_ON = [
  "control_token_leak",
  "engine_error",
  "failed_request",
  "finish_reason_mismatch",
  "invalid_structured_output",
  "invalid_tool_arguments",
  "protocol_violation",
  "tool_choice_ignored",
];

/** The scenarios whose prompts the chat samples have. */
const SAMPLED = ["plain-chat", "one-call"];
/** Fewer could all fail by a model's chance. */
const FEWEST_ALIKE = 4;

const most = <Item>(items: Item[], holds: (item: Item) => unknown) => items.filter(holds).length > items.length / 2;

/** Where an API has no raw output, a deleted call looks like a misroute or a refusal. The chat samples tell. */
const dropsCalls = (samples: Observation[]) =>
  samples.some(({ symptoms }) => symptoms.some(({ kind }) => kind === "dropped_output"));

/** The model ended inside a thought, so no parser could have known where its answer began. */
function leftThoughtOpen({ transcript, thinking }: Observation, { promptOpens }: ModelTraits): boolean | undefined {
  if (!transcript?.raw) return undefined;
  if (afterThought(transcript.raw) !== undefined) return false;
  return holdsAny(transcript.raw, THINK_OPENERS) || promptOpens[thinking === "off" ? "off" : "on"];
}

/** For an answer or a call that arrived as reasoning. */
function causeOfMisrouting({ cases, conditions }: CheckFinding, run: CheckRun, traits: ModelTraits): Cause {
  const known = cases.map((one) => leftThoughtOpen(one, traits)).filter((isOpen) => isOpen !== undefined);
  if (known.length > 0) return most(known, Boolean) ? "open-thought" : "reasoning";
  if (traits.thinks === false || conditions.includes("only with thinking off")) return "reasoning";
  return dropsCalls(run.server.samples) ? "tools" : "misroute-unexplained";
}

function causeOfMissingCalls({ server }: CheckRun, { seesTools }: ModelTraits, others: Cause[]): Cause {
  if (seesTools === false) return "template";
  const raws = server.samples.flatMap(({ transcript }) => transcript?.raw || []);
  if (others.includes("tools") || dropsCalls(server.samples)) return "tools";
  if (raws.length > 0 && !raws.some(callsIn)) return "no-call-written";
  return others.find((cause) => cause === "reasoning" || cause === "special-tokens") ?? "no-call-written";
}

/** The chat samples are sound, yet on this API every like request shows the finding, streamed or else whole. */
function isOnlyOnThisApi({ cases, scenarios }: CheckFinding, { api, server }: CheckRun): boolean {
  const { samples, observations } = server;
  const isChatSound = samples.some(({ called }) => called) && samples.every((one) => !one.cause && !one.symptoms[0]);
  if (api === "chat" || !isChatSound || !scenarios.some((name) => SAMPLED.includes(name))) return false;
  const [failing, where] = [new Set(cases), new Set(cases.map(({ scenario }) => scenario))];
  return [true, false].some((stream) => {
    const alike = observations.filter(
      (one) => one.stream === stream && one.thinking === "on" && where.has(one.scenario),
    );
    return alike.length >= FEWEST_ALIKE && alike.every((one) => failing.has(one));
  });
}

/** Forced calls fail only where the prompt has opened a thought, on an engine that has a flag for that. */
function isForcedInThought({ cases }: CheckFinding, { server, scenarios }: CheckRun, traits: ModelTraits): boolean {
  const { engine, version } = server.identity;
  const remedy = engine.remedies?.["forced-call"];
  if (!remedy || isOlder(version, remedy.since ?? "0") || !traits.promptOpens.on) return false;
  const isForced = ({ scenario, thinking }: Observation) => scenarios[scenario]?.call === "forced" && thinking === "on";
  return cases.length > 0 && cases.every(isForced) && cases.length === server.observations.filter(isForced).length;
}

function directCause(finding: CheckFinding, run: CheckRun, traits: ModelTraits): Cause {
  const { kind, cases, scenarios, examples } = finding;
  const offeredTools = ({ scenario }: Observation) => run.scenarios[scenario]?.offersTools;
  if (isOnlyOnThisApi(finding, run)) return "this-api";
  switch (kind) {
    case "think_marker_leak":
    case "missing_reasoning":
    case "unexpected_reasoning":
      return "reasoning";
    case "misroute":
    case "tool_markup_in_reasoning":
      return causeOfMisrouting(finding, run, traits);
    case "tool_markup_in_content":
    case "dropped_output":
    case "empty_response":
    case "malformed_tool_call":
      if (scenarios.join() === "tool-choice-none") return "tools-under-none";
      return most(cases, offeredTools) ? "tools" : "reasoning";
    case "refused_request":
      if (!cases.every(offeredTools) || scenarios.every((name) => name.startsWith("tool-choice"))) return "own";
      if (/tool.?(?:call.?parser|choice)|support tools|jinja/i.test(examples.join())) return "tools";
      return traits.seesTools === false ? "template" : "own";
    case "eos_leak":
      return "special-tokens";
    case "engine_error":
      // An engine's parser quotes the text at which it gave up.
      if (holdsAny(examples.join(), SPECIAL_TOKENS)) return "special-tokens";
      return /pars/i.test(examples.join()) ? "tools" : "own";
    default:
      return "own";
  }
}

/** In the findings' order. */
export function causesOf(findings: CheckFinding[], run: CheckRun, traits: ModelTraits): Cause[] {
  const direct = findings.map((finding) => directCause(finding, run, traits));
  const roots = (["special-tokens", "template", "tools", "reasoning"] as const).filter((cause) =>
    direct.includes(cause),
  );
  const leaksCalls = findings.some(({ kind }) => kind === "tool_markup_in_content");
  return findings.map((finding, at) => {
    const { kind, cases } = finding;
    if (direct[at] === "this-api") return "this-api";
    // Without a tool parser there is no grammar for calls, whatever the flag says.
    if (!leaksCalls && isForcedInThought(finding, run, traits)) return "forced-call";
    if (kind === "no_calls" || kind === "fewer_calls") return causeOfMissingCalls(run, traits, direct);
    const hasTools = cases.every(({ scenario }) => run.scenarios[scenario]?.offersTools);
    // A thought whose call was deleted looks misrouted.
    if (direct[at] === "misroute-unexplained" && hasTools && roots.includes("tools")) return "tools";
    if (direct[at] !== "own" || !KNOCK_ON.includes(kind)) return direct[at] as Cause;
    return roots.find((cause) => hasTools || (cause !== "tools" && cause !== "template")) ?? "own";
  });
}
