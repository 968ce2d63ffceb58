// What kind of model it is. The rendered prompt and the raw output tell that; its name only breaks ties.
import type { Family } from "../../../dialects/dialect.js";
import { FAMILIES } from "../../../dialects/families.js";
import { FORMS } from "../../../dialects/forms.js";
import { Markup } from "../../../repair/forms/markup.js";
import type { ServerEvidence } from "../evidence.js";
import { PLACE } from "../scenarios.js";
import { WEATHER } from "../tools.js";
import { afterThought, callsIn, EVERY_LIST, holdsAny, markersOf, THINK_CLOSERS, THINK_OPENERS } from "./raw-output.js";

export interface ModelTraits {
  /** Undefined if nothing shows it either way. */
  thinks: boolean | undefined;
  /** With thinking on, and with it off: whether the prompt ends inside a thought. Undefined if it was not shown. */
  promptOpens: { on?: boolean; off?: boolean };
  /** Whether the prompt lists the tools that a request offers. Undefined if it was not shown. */
  seesTools: boolean | undefined;
  thoughtCloser: string | undefined;
  /** One or more calls, as this model writes them. */
  call: string | undefined;
  /** The families that fit best, of those that qualify. More than one are left only if nothing tells them apart. */
  likeliest(qualifies: (family: Family) => unknown): Family[];
  basis: "evidence" | "name" | "nothing";
}

function namePatternOf({ id, names }: Family): RegExp {
  const spelled = id.replaceAll("-", "[-_]?").replace(".", "[._p]");
  return names ?? new RegExp(`${spelled}(?![.p]?\\d)`);
}

/** A model is named after its own family first, and its base later, as in Hermes-3-Llama-3.1. */
export function familyNamed(name: string): Family | undefined {
  const matches = FAMILIES.flatMap((family) => {
    const match = namePatternOf(family).exec(name.toLowerCase());
    return match ? { family, at: match.index, length: match[0].length } : [];
  });
  return matches.sort((a, b) => a.at - b.at || b.length - a.length)[0]?.family;
}

const writes = ({ calls = [] }: Family, call: string) =>
  new Markup(
    call,
    true,
    calls.flatMap((id) => FORMS[id] ?? []),
  ).calls.length > 0;

function best(families: Family[], scoreOf: (family: Family) => number | boolean): Family[] {
  const scores = families.map((family) => Number(scoreOf(family)));
  return families.filter((_, at) => scores[at] === Math.max(...scores));
}

const opensThought = (prompt: string) =>
  prompt === "" ? undefined : THINK_OPENERS.some((marker) => prompt.trimEnd().endsWith(marker.trimEnd()));

/** A grammar can make a model write another family's calls, so the template's own come before any that arrived. */
function callOf({ prompts, samples, observations }: ServerEvidence): string | undefined {
  const replies = [...samples, ...observations];
  const textsOf = (arrived: boolean) =>
    replies.flatMap(({ called, transcript }) =>
      transcript && called === arrived ? transcript.raw || transcript.content : [],
    );
  // The template's instructions show a call too, but before the user's turn.
  const earlierTurn = prompts.toolLoop.slice(prompts.toolLoop.indexOf(PLACE));
  for (const text of [earlierTurn, ...[...textsOf(false), ...textsOf(true)].map((one) => afterThought(one) ?? one)]) {
    const found = callsIn(text);
    if (found) return found.markup;
  }
  return undefined;
}

export function traitsOf(evidence: ServerEvidence): ModelTraits {
  const { prompts, samples, observations, identity, servedModel, model } = evidence;
  const transcripts = [...samples, ...observations].flatMap(({ transcript }) => transcript ?? []);
  const said = transcripts.map(({ raw, reasoning, content }) => raw || `${reasoning}\n${content}`).join("\n");
  const promptOpens = { on: opensThought(prompts.on), off: opensThought(prompts.off) };
  const isShown = promptOpens.on !== undefined && samples.some(({ transcript }) => transcript?.raw);
  const wasSplit = transcripts.some(({ reasoning, content }) => reasoning.trim() && content.trim());
  const thinks =
    promptOpens.on || wasSplit || holdsAny(said, [...THINK_OPENERS, ...THINK_CLOSERS]) || (isShown ? false : undefined);
  const call = callOf(evidence);
  const named = [identity.modelPath ?? "", servedModel, model].map(familyNamed).find(Boolean);

  const text = [...Object.values(prompts), said].join("\n");
  const seenOf = (markers: string[]) => markers.filter((marker) => text.includes(marker)).length;
  const telling = (family: Family) => markersOf([family], "thinkOpen", "thinkClose", "toolOpen");
  const fitting = FAMILIES.filter((family) => (call ? writes(family, call) : seenOf(telling(family)) > 0));
  // A route that renders prompts may ignore the tools, which a model that calls one has seen all the same.
  const hasCalled = samples.some(({ called, transcript }) => called || transcript?.raw.includes(WEATHER.name));
  const seesTools = hasCalled || (prompts.withTool === "" ? undefined : prompts.withTool.includes(WEATHER.name));
  const traits = {
    thinks,
    seesTools,
    promptOpens,
    call,
    thoughtCloser: THINK_CLOSERS.find((marker) => text.includes(marker)),
  };
  if (fitting.length === 0) {
    const guess = named ? [named] : [];
    return { ...traits, likeliest: (qualifies) => guess.filter(qualifies), basis: named ? "name" : "nothing" };
  }

  // A model whose prompt opens the thought never writes the opening tag itself.
  const opens = promptOpens.on ?? (thinks && !holdsAny(said, THINK_OPENERS));
  const ranks: Parameters<typeof best>[1][] = [
    (family) => thinks === undefined || thinks === (family.thinkOpen !== undefined),
    (family) => seenOf(markersOf([family], ...EVERY_LIST)),
    (family) => family === named,
    (family) => !thinks || opens === (family.startsInReasoning ?? false),
    (family) => promptOpens.off === undefined || promptOpens.off === (family.thinkingDefault === "always"),
  ];
  return { ...traits, likeliest: (qualifies) => ranks.reduce(best, fitting.filter(qualifies)), basis: "evidence" };
}
