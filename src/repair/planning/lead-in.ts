// What the text before a block says of it. A wrong "no" here costs only a repair.
import type { Refusal } from "../../detect/report.js";
import { isQuoted } from "../../detect/text/quoting/before.js";
import type { Vocabulary } from "../../detect/text/vocabulary.js";

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const SENTENCE_BREAK = /(?<!e\.g)[.!?]["'”)]?\s+|[。！？](?!$)|\n/;
const FULL_STOP = /[.!。！]["'”)]?$/;

const SHOWS = anyOf(
  /\b(?:for (?:example|instance)|such as|looks? like(?: this| the following)?|something like(?: this)?|like so)$/,
  /\b(?:an|following) example(?: of\b| call| output|\.?$)|e\.g\.$|\bto illustrate|\bhypothetical/,
  /^(?:example|sample|usage|syntax|template|draft)(?: \w+)?$/,
  /(?:例如|比如|示例|例えば|예를 들어|예시|beispiel|exemple|ejemplo|exemplo|esempio|пример).{0,4}$/,
);
const ASKS_LEAVE = /\bif you (?:confirm|agree|approve|want)|\b(?:(?:shall|should|may) I|do you want|would you like)\b/i;

/** The model says that it acts now, which outweighs the patterns below. */
const COMMITS = /\b(?:let me|let's|I(?:'ll| will| am going to|'m going to| need to| would like to))\b(?! not| never)/i;
const DECLINES =
  /\b(?:never|not|cannot|\w+n't|refuse to) (?:call|run|execute|use|write|emit|send|make|do)(?: this| that| it\b| the following|$)/i;
const REPORTS = anyOf(
  /\b(?:says|said|reads|wrote|shows|contains|replied|(?:asks|tells) me to|earlier|previously)\b/,
  /\b(?:syntax|format|payload) (?:is|was)\b/,
);
const HEDGES = /\b(?:maybe|perhaps|could|might|would|option is|what if)\b/i;

/** Every script's question mark, with the ligatures and emoji. */
const QUESTION_MARK = /[?？﹖︖؟⸮፧\u037e᥅⳺⳻꘏꛷\u{11143}‽⁇⁈⁉❓❔]/u;
/** Greek is mostly typed with a semicolon, Armenian marks a word inside the sentence, and CJK may use only a particle. */
const OTHER_QUESTION = /\p{Script=Greek}{2};$|՞[^։:]*[։:]?$|(?:[すんう]か|[吗嗎])[。：:]?$/u;
/** As in "Proceed? (y/n)", or a line break in HTML. */
const LAST_ASIDE = /(?:\([^()]*\)|\[[^[\]]*\]|<br ?\/?>)[\s:*_]*$/;

/** Emphasis, brackets, quotes or emoji may follow the mark, but no word and no full stop. */
function endsInQuestion(text: string): boolean {
  const tail = /[^\p{L}\p{N}.。]*(?:\.{3})?$/u.exec(text)?.[0] ?? "";
  return QUESTION_MARK.test(tail) || OTHER_QUESTION.test(text.replace(/[\s*_]+$/, ""));
}

/** Why markup that follows this text is not meant as a call, if it is not. */
export function doubtFrom(before: string, vocabulary: Vocabulary): Refusal | undefined {
  const end = before.trimEnd().slice(-256);
  const last = end.replaceAll("’", "'").split(SENTENCE_BREAK).at(-1) ?? "";
  const sentence = last.replace(/^[\s#*]+|[\s:：,*]+$/g, "");
  if (isQuoted(before, vocabulary) || SHOWS.test(sentence)) return "quoted";
  if (endsInQuestion(end) || endsInQuestion(end.replace(LAST_ASIDE, ""))) return "mused";
  // A sentence that has ended is mostly about the task, and one that runs into the block is about the block.
  const hasEnded = FULL_STOP.test(sentence);
  if (!hasEnded && ASKS_LEAVE.test(sentence)) return "mused";
  if (COMMITS.test(sentence)) return undefined;
  if (DECLINES.test(sentence)) return "mused";
  if (hasEnded) return undefined;
  if (REPORTS.test(sentence)) return "quoted";
  return HEDGES.test(sentence) ? "mused" : undefined;
}
