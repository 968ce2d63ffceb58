// Finds where text names a tool as code or a call does, in any format, known or not.
import { AFTER_NAME, BEFORE_NAME, NAMED_JSON } from "../../dialects/forms.js";

type IsTool = (name: string) => boolean;

export interface NameSite {
  name: string;
  /** The word that holds the name, with any prefix or counter, as in `functions.run:0`. */
  from: number;
  to: number;
  hasPrefix: boolean;
}

/** Bounded, since V8 overflows its stack on an unbounded run. Scripts without spaces may touch a name in ASCII. */
const WORD = /[\w.:-]{1,256}/g;
const ANY_WORD = /[\p{L}\p{N}_.:-]{1,256}/gu;
const CONTEXT = 64;
/** No sentence has such a word: `next_ferry`, `web-search`, `getTime`, `s3`. */
const CODE_NAME = /[\d_.:-]|\p{Ll}\p{Lu}/u;

function* namesIn(text: string, isTool: IsTool): Generator<NameSite> {
  for (const pattern of /[^\0-\x7f]/.test(text) ? [WORD, ANY_WORD] : [WORD]) {
    for (const { 0: word, index } of text.matchAll(pattern)) {
      const whole = word.replace(/:\d*$|\.{1,3}$/, "");
      const name = [whole, ...whole.split(/[.:]/).slice(-1), whole.slice(whole.indexOf(".") + 1)].find(isTool);
      if (name !== undefined) yield { name, from: index, to: index + word.length, hasPrefix: name !== whole };
    }
  }
}

function isWrittenAsCall(text: string, { from, to }: NameSite): boolean {
  const after = text.slice(to, to + CONTEXT);
  return (
    AFTER_NAME.some((shape) => shape.test(after)) || BEFORE_NAME.test(text.slice(Math.max(0, from - CONTEXT), from))
  );
}

/** The places where a tool's name is written as a call. */
export function* callsIn(text: string, isTool: IsTool): Generator<NameSite> {
  for (const site of namesIn(text, isTool)) if (isWrittenAsCall(text, site)) yield site;
}

/** Whether a thought was about to call a tool, or ends in something like a call, and so is no answer. */
export function suggestsCall(thought: string, isTool: IsTool): boolean {
  const text = thought.trimEnd();
  // gpt-oss may go from its thought straight into the arguments, with no name at all.
  const endsInArguments = text.endsWith("}") && /^\s*[^\s{[]/.test(text) && /[.\n]\{\s*"/.test(text);
  if (endsInArguments || NAMED_JSON.test(text)) return true;
  // Prose may join a name to its own punctuation: an ellipsis, a compound, Markdown's italics or its escapes.
  const words = text.replaceAll("\\_", "_").replace(/[.:-]|\b_|_\b/g, " ");
  for (const { name } of namesIn(words, isTool)) if (CODE_NAME.test(name)) return true;
  const isSentence = /[.!?。！？]$/.test(text);
  const lastParagraph = /[)\]}>;,:"'`]$/.test(text) ? 0 : text.lastIndexOf("\n\n");
  for (const site of namesIn(text, isTool)) {
    const { name, from, to } = site;
    const isCode = CODE_NAME.test(name) || text.startsWith("functions.", from);
    const isInBackticks = text[from - 1] === "`" && text[to] === "`";
    const hasArguments = !site.hasPrefix && text[to] === "(" && (text[from - 1] === "`" || isWrittenAsCall(text, site));
    if (isCode || isInBackticks || hasArguments) return true;
    if (!isSentence && from >= lastParagraph && isWrittenAsCall(text, site)) return true;
  }
  return false;
}
