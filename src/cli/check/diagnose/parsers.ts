// Which parser a model needs, and the flags that give it that one on each engine.
import type { Family } from "../../../dialects/dialect.js";
import { code } from "../../markdown.js";
import { type Engine, type Fix, type ParserRole, type Remedy, setting } from "../engines/engine.js";
import { ENGINES, enginesAt } from "../engines/index.js";
import type { Observation } from "../evidence.js";
import type { ModelTraits } from "./model.js";
import type { CheckRun } from "./rules.js";

const MOST_NAMED = 3;
const SAFETY_NET = "`parsewatch/repair` can mend such replies, or retry them.";

export const flagsAsText = ({ set }: Fix) =>
  Object.entries(set)
    .map(([flag, value]) => (value === true ? flag : `${flag} ${value}`))
    .join(" ");

/** The engine's names for this parser, likeliest first, each with a family that has it. */
function candidates({ parserFlags }: Engine, role: ParserRole, { likeliest, thoughtCloser }: ModelTraits) {
  const nameFor = (family: Family) =>
    parserFlags && (role === "tools" ? family.toolParsers : family.reasoningParsers)?.[parserFlags.key];
  const closesAlike = ({ thinkClose }: Family) =>
    role === "tools" || !thoughtCloser || thinkClose?.includes(thoughtCloser);
  return likeliest((family) => nameFor(family) && closesAlike(family))
    .map((family) => ({ family, name: nameFor(family) as string }))
    .filter(({ name }, at, all) => all.findIndex((other) => other.name === name) === at);
}

function flagsFor(engine: Engine, role: ParserRole, { server }: CheckRun, traits: ModelTraits): Fix | undefined {
  const flags = engine.parserFlags;
  if (!flags) return undefined;
  if (role === "reasoning" && traits.thinks === false) return setting({}, flags.reasoning);
  const [first] = candidates(engine, role, traits);
  if (!first) return undefined;
  if (role === "reasoning") return setting({ [flags.reasoning]: first.name });
  const { identity, samples } = server;
  const takesTools = engine === identity.engine && samples.length > 0 && samples.every(({ cause }) => !cause);
  const template = engine.name === "vllm" && !traits.seesTools && first.family.vllmTemplate;
  return setting({
    ...(!takesTools && flags.withTools),
    [flags.tools]: first.name,
    ...(template && { [flags.template]: template }),
  });
}

/** Families that write the same call, or open and close a thought alike, can share a parser. */
function isDecided(role: ParserRole, { basis, call, thinks, promptOpens }: ModelTraits): boolean {
  if (role === "tools") return basis === "evidence" && call !== undefined;
  return thinks === false || (basis === "evidence" && thinks === true && promptOpens.on !== undefined);
}

/** For an engine that shows its parsers: whether the right one is set. */
function isKnownRight(role: ParserRole, { server }: CheckRun, traits: ModelTraits): boolean {
  const { engine, parsers } = server.identity;
  if (!parsers) return false;
  if (role === "reasoning" && traits.thinks === false) return !parsers.reasoning;
  return candidates(engine, role, traits)[0]?.name === parsers[role];
}

/** The kinds that do not speak against each parser. */
const OTHERS_FAULTS = {
  tools: /think_marker|_reasoning$|eos_leak/,
  reasoning: /tool_(?!markup_in_reasoning)|dropped|eos_leak|unexpected/,
};
const MOST_REPLIES = 0.6;

/** Whether the parser did its work in most replies that needed it, with thinking on and with it off. */
function works(role: ParserRole, { server, scenarios }: CheckRun, stream: boolean): boolean {
  const needsIt = ({ scenario, outcome }: Observation) =>
    role === "tools" ? scenarios[scenario]?.call === "wanted" && outcome !== "busy" : outcome === "completed";
  const isSound = ({ symptoms, called }: Observation) =>
    (called || role === "reasoning") && symptoms.every(({ kind }) => OTHERS_FAULTS[role].test(kind));
  const replies = server.observations.filter((one) => one.stream === stream && needsIt(one));
  const groups = [true, false].map((isOff) => replies.filter(({ thinking }) => isOff === (thinking === "off")));
  return replies.length > 0 && groups.every((group) => group.filter(isSound).length >= group.length * MOST_REPLIES);
}

/** A parser for another call form reads none. One for another way of thinking can be right in half of the cases. */
function seemsRight(role: ParserRole, run: CheckRun): boolean {
  const [streamed, whole] = [works(role, run, true), works(role, run, false)];
  return role === "tools" ? streamed || whole : streamed && whole;
}

function instruction(engine: Engine, role: ParserRole, run: CheckRun, traits: ModelTraits): string | undefined {
  const { parserFlags, remedies } = engine;
  if (!parserFlags) return remedies?.[role]?.advice;
  const fix = flagsFor(engine, role, run, traits);
  if (!fix) return `Set ${code(parserFlags[role])} to the name that the model's card gives.`;
  if (fix.remove.length > 0) return `The model does not think, so remove ${code(parserFlags[role])}.`;
  const [first, ...others] = candidates(engine, role, traits).slice(0, MOST_NAMED);
  if (others.length === 0 || isDecided(role, traits)) return `Start it with ${code(flagsAsText(fix))}.`;
  const more = others.map(({ family, name }) => `${code(name)} for ${family.id}`).join(", ");
  return `Start it with ${code(flagsAsText(fix))} for ${first?.family.id}, or ${more}.`;
}

/** For a gateway, or an engine that cannot be named. */
export function forEachEngine({ server }: CheckRun, adviceFor: (engine: Engine) => string | undefined): string {
  const known = enginesAt(server.identity.engine, server.fingerprint);
  return (known.length > 1 ? known : ENGINES)
    .flatMap((engine) => (adviceFor(engine) ? `${engine.title}: ${adviceFor(engine)}` : []))
    .join("\n");
}

export const hasOwnAdvice = ({ parserFlags, remedies }: Engine) => parserFlags !== undefined || remedies !== undefined;

export function parserRemedy(role: ParserRole, run: CheckRun, traits: ModelTraits): Remedy {
  const { engine, parsers } = run.server.identity;
  const guess =
    traits.basis === "name" ? `Going by its name alone, the model is ${traits.likeliest(Boolean)[0]?.id}. ` : "";
  if (!hasOwnAdvice(engine))
    return { advice: `${guess.trim()}\n${forEachEngine(run, (one) => instruction(one, role, run, traits))}`.trim() };
  const fix = flagsFor(engine, role, run, traits);
  if (isKnownRight(role, run, traits) && !fix?.set["--chat-template"])
    return { advice: `The right parser is set, so no flag helps. ${SAFETY_NET}` };
  if (seemsRight(role, run) && !parsers)
    return {
      advice: `The parser reads most replies rightly, so it is likely the right one, and no flag helps. ${SAFETY_NET}`,
    };
  if (!engine.parserFlags) return engine.remedies?.[role] ?? { advice: SAFETY_NET };
  const caveat = parsers || !works(role, run, false) ? "" : ` If it already runs so, no flag helps: ${SAFETY_NET}`;
  return {
    advice: `${guess}${instruction(engine, role, run, traits)}${caveat}`,
    fix: isDecided(role, traits) ? fix : undefined,
  };
}

/** A broken reasoning parser or template can hide the tool parser's faults. These are its flags, unless it was seen to work. */
export function unprovenToolFlags(run: CheckRun, traits: ModelTraits): Fix | undefined {
  const isUnproven = run.scenarios.some(({ call }) => call === "wanted") && !seemsRight("tools", run);
  if (!isUnproven || isKnownRight("tools", run, traits) || !isDecided("tools", traits)) return undefined;
  return flagsFor(run.server.identity.engine, "tools", run, traits);
}
