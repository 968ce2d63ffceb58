// The lab's scripted model, without an engine.
import { Ajv } from "ajv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FAMILIES, type LabFamily } from "../../lab/families.js";
import { example } from "../../lab/scripted/example.js";
import { type Grammar, speak } from "../../lab/scripted/model.js";
import { say } from "../lab/engine.js";

const RUNS = { seed: 1, numRuns: 50 };
const CITY = { type: "object", properties: { city: { type: "string" } } };
const TOOLS = `<tools>\n${JSON.stringify({ function: { name: "get_weather", parameters: CITY } })}\n</tools>\n`;
const THOUGHT = "<think>\nLet me think about this.\n</think>";
const CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris"}}\n</tool_call>';

const turn = (text: string) => `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`;
const said = (prompt: string, grammar: Grammar = {}, boundAtOnce = true, family: LabFamily = FAMILIES.qwen3) =>
  speak({ prompt, grammar, boundAtOnce }, family);

test("it says a script verbatim", () => {
  const text = fc.string({ unit: "grapheme" });
  fc.assert(
    fc.property(fc.oneof(text, fc.array(text)), (words) => void expect(said(turn(say(words)))).toEqual(words)),
    RUNS,
  );
  expect(() => said(turn("[[say:7b7d]]"))).toThrow("JSON string");
});

test("it says the text that a choice, an EBNF rule or a regular expression forces", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a \n\t"\\|$.([{<｜🌷') }), (text) => {
      const ebnf = `root ::= ${JSON.stringify(text)} | "other"`;
      const regex = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      for (const grammar of [{ choice: [text] }, { ebnf }]) expect(said(turn("Hi"), grammar)).toBe(text);
      if (text) expect(said(turn("Hi"), { regex })).toBe(text);
    }),
    RUNS,
  );
  expect(() => said(turn("Hi"), { regex: "a+" })).toThrow("literal");
});

test("its example of a schema is valid", () => {
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom({ type: "boolean" }, { type: ["null", "string"] }, { enum: [1, "a"] }, { const: null }),
      fc.record({ type: fc.constant("integer"), minimum: fc.integer() }),
      fc.record({ type: fc.constant("string"), minLength: fc.nat(9), maxLength: fc.constant(9) }),
      fc.record({ type: fc.constant("array"), items: tie("schema"), minItems: fc.nat(3) }),
      fc.record({ type: fc.constant("object"), properties: fc.record({ city: tie("schema"), b: tie("schema") }) }),
      fc.record({ anyOf: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }) }),
    ),
  }));
  const ajv = new Ajv({ strict: false });
  fc.assert(
    fc.property(schema, (one) => ajv.validate(one, example(one, { city: "Paris" }))),
    RUNS,
  );
});

test("it thinks first, and calls a tool only when the turn needs one", () => {
  expect(said(TOOLS + turn("What is the weather?"))).toBe(`${THOUGHT}\n\n${CALL}`);
  expect(said(TOOLS + turn("Hello!"))).toBe(`${THOUGHT}\n\nIt is green.`);
  expect(said(`${turn("Is it green?")}<think>\n\n</think>\n\n`)).toBe("It is green.");
});

test("a grammar leaves room for the thought only if the engine holds it back", () => {
  expect(said(turn("Where?"), { json: CITY }, true)).toBe('{"city": "Paris"}');
  expect(said(turn("Where?"), { json: CITY }, false)).toBe(`${THOUGHT}{"city": "Paris"}`);
});

test("a structural tag reshapes a call only once the model has written its trigger", () => {
  const under = (trigger: string) => {
    const structures = [{ begin: `${trigger}get_weather:`, schema: CITY, end: ";" }];
    const grammar = { structural_tag: { structures, triggers: [trigger] } };
    return said(TOOLS + turn("What is the weather?"), grammar, true, FAMILIES["qwen3-instruct"]);
  };
  expect(under("<tool_call>")).toBe('<tool_call>get_weather:{"city": "Paris"};');
  expect(under("[CALL]")).toBe(CALL);
});
