// Every word that repair lists decides some case.
import { expect, test } from "vitest";
import { vocabularyWith } from "../../src/detect/text/vocabulary.js";
import { decoded } from "../../src/repair/planning/decoding.js";
import { doubtFrom } from "../../src/repair/planning/lead-in.js";
import { tool } from "../support/replies.js";
import { planned } from "./plan.js";

const vocabulary = vocabularyWith();
/** The frame with each of the words in place of its `_`. */
const filled = (frame: string, words: string) => words.split("|").map((word) => frame.replace("_", word));

test.each([
  {
    list: "shows an example",
    reason: "quoted",
    leads: [
      ...filled("Calls _:", "for example|for instance|such as|look like|look like this|look like the following"),
      ...filled("It is _", "something like|something like this|like so|e.g.|an example of one|an example call"),
      ...filled("Take _", "an example output|the following example.|a hypothetical one|this to illustrate it"),
      ...filled("_:", "Example|Sample|Usage|Syntax|Template|Draft"),
      ...filled("_:", "例如|比如|示例|例えば|예를 들어|예시|Beispiel|Exemple|Ejemplo|Exemplo|Esempio|Пример"),
    ],
  },
  {
    list: "reports",
    reason: "quoted",
    leads: [
      ...filled("The page _:", "says|said|reads|wrote|shows|contains|replied|asks me to|tells me to"),
      ...filled("Sent _:", "earlier|previously"),
      ...filled("The _:", "syntax is|format is|payload was"),
    ],
  },
  {
    list: "asks for permission",
    reason: "mused",
    leads: [
      ...filled("I will send it if you _:", "confirm|agree|approve|want"),
      ...filled("_ this", "Shall I run|Should I run|May I run|Do you want|Would you like"),
    ],
  },
  {
    list: "declines",
    reason: "mused",
    leads: [
      ...filled("We _ run this.", "never|must not|cannot|won't|refuse to"),
      ...filled("We never _ that.", "call|execute|use|write|emit|send|make|do"),
      ...filled("We never run_", " it.| the following.|"),
    ],
  },
  {
    list: "hedges",
    reason: "mused",
    leads: filled("So _", "maybe|perhaps|I could|I might|I would|one option is|what if"),
  },
  {
    list: "commits, which outweighs a hedge",
    reason: undefined,
    leads: filled(
      "_ see what might be there:",
      "Let me|Let's|I'll|I will|I am going to|I'm going to|I need to|I would like to",
    ),
  },
  { list: "asks", reason: "mused", leads: [..."?？﹖︖؟⸮፧\u037e᥅⳺⳻꘏꛷\u{11143}‽⁇⁈⁉❓❔"].map((mark) => `Go${mark}`) },
  { list: "asks with a particle", reason: "mused", leads: filled("_。", "しますか|しませんか|しましょうか|好吗|好嗎") },
])("a lead-in that $list", ({ leads, reason }) => {
  expect(leads.filter((lead) => doubtFrom(`${lead}\n`, vocabulary) !== reason)).toEqual([]);
});

test("HTML's names for the characters of a call are decoded", () => {
  const names = "amp lt gt lpar rpar lcub rcub lbrace rbrace lsqb rsqb lbrack rbrack lowbar UnderBar equals colon";
  const more = "comma period hyphen sol num semi szlig eacute agrave ocirc uuml ntilde aring ccedil scaron";
  const each = (list: string) => list.split(" ").map((name) => decoded(`&${name};`));
  expect(each(`${names} ${more}`).join("")).toBe("&<>(){}{}[][]__=:,.-/#;ßeaounacs");
  expect(new Set(each("quot apos ldquo rdquo lsquo rsquo"))).toEqual(new Set('"'));
  expect(decoded("&bsol;x41")).toBe("a");
});

test.each("parameters args input item cdata null none integer number boolean array object".split(" "))(
  "an echo is found with %s among its arguments",
  (word) => {
    const content = '<tool_call>{"name":"run","arguments":{"cmd":"make clean"}}</tool_call>';
    const messages = [{ role: "tool", content: `run({${word}: {cmd: "make clean"}})` }];
    const { refused } = planned({ content }, { tools: [tool("run", { cmd: { type: "string" } })], messages });
    expect(refused).toEqual({ tool_markup_in_content: "echoed" });
  },
);
