// A sound model of its family. It sees what a model sees: the rendered prompt, and any grammar.
import type { LabFamily } from "../families.js";
import { example, type Schema } from "./example.js";
import { textOfEbnf, textOfRegex } from "./forced-text.js";
import { type CallArguments, type MeantCall, spacedJson } from "./forms.js";
import { type ListedTool, offeredTools, script } from "./prompt.js";
import { obeyTag, type StructuralTag, type Unsaid } from "./structural-tag.js";

/** Engines hold a schema or a tag either parsed or as JSON text. */
export interface Grammar {
  json?: Schema | string;
  structural_tag?: StructuralTag | string;
  choice?: string[];
  regex?: string;
  ebnf?: string;
}

export interface Question {
  prompt: string;
  grammar: Grammar;
  /** The grammar binds the first token. Otherwise the engine holds it back until the thought has closed. */
  boundAtOnce: boolean;
}

const THOUGHT = "Let me think about this.\n";
const WISH = { city: "Paris", text: "鬱金香が咲いた 🌷, Grüße aus Łódź" };

const parsed = <T>(value: T | string): T => (typeof value === "string" ? JSON.parse(value) : value);

function thoughtAfter(prompt: string, family: LabFamily): string {
  if (/<think>\s*$/.test(prompt)) return `${THOUGHT}</think>`;
  return family.opensThought && !/<\/think>\s*$/.test(prompt) ? `<think>\n${THOUGHT}</think>` : "";
}

function answerTo(turn: string): string {
  if (/Japanese/.test(turn)) return "おはよう 🌅, सुप्रभात 🙏, Доброго ранку 🌻";
  return "It is green.";
}

/** It calls the tool whose name shares most words with the turn, unless the turn needs no call. */
function callsFor(turn: string, tools: ListedTool[]): MeantCall[] {
  const isGreeting = /^\s*(hello|hi|good morning)\W*(<|$)/i.test(turn);
  const hasResult = /<tool_response>|<tool_result>|<｜tool▁output▁begin｜>/.test(turn);
  if (isGreeting || hasResult || /cannot look it up/.test(turn)) return [];
  const words = new Set(turn.toLowerCase().split(/\W+/));
  const shared = (tool: ListedTool) => tool.name.split(/[_-]/).filter((word) => words.has(word)).length;
  const [tool] = tools.toSorted((a, b) => shared(b) - shared(a));
  if (!tool) return [];
  const schema = { properties: {}, ...tool.parameters };
  const wishes = /all at once/.test(turn) ? [WISH, { ...WISH, city: "Tokyo" }] : [WISH];
  return wishes.map((wish) => ({ name: tool.name, arguments: example(schema, wish) as CallArguments }));
}

function obey(grammar: Grammar, unsaid: Unsaid, family: LabFamily): string | undefined {
  if (grammar.structural_tag) return obeyTag(parsed(grammar.structural_tag), unsaid, family.calls, WISH);
  // An engine that forces a call through a schema puts the arguments under one of these keys.
  if (grammar.json) {
    const schema = parsed(grammar.json);
    const wish = JSON.stringify(schema).includes('"properties"')
      ? { ...WISH, parameters: WISH, arguments: WISH }
      : WISH;
    return spacedJson(example(schema, wish));
  }
  if (grammar.regex) return textOfRegex(grammar.regex);
  if (grammar.ebnf) return textOfEbnf(grammar.ebnf);
  return grammar.choice?.[0];
}

/** A text, to be said a token a step, or a list of texts, one a step. The end token follows either. */
export function speak({ prompt, grammar, boundAtOnce }: Question, family: LabFamily, preamble = ""): string | string[] {
  const scripted = script(prompt);
  if (scripted !== undefined) return scripted;

  const turn = prompt.split(family.userTurn).at(-1) ?? "";
  const thought = thoughtAfter(prompt, family);
  const calls = callsFor(turn, offeredTools(prompt));
  const text = calls.length > 0 ? preamble : answerTo(turn);
  const gap = thought && family.afterThought;
  const free = gap + text + (calls.length > 0 ? family.calls(calls) : "");

  if (boundAtOnce) return obey(grammar, { thought: thought + gap, text, calls }, family) ?? thought + free;
  // A grammar that waits for the end of a thought never binds a model that does not think.
  if (!thought) return free;
  return thought + (obey(grammar, { thought: "", text: gap + text, calls }, family) ?? free);
}
