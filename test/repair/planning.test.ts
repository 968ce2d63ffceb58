import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { FAMILIES } from "../../src/dialects/families.js";
import { Draft } from "../../src/repair/draft.js";
import { anyCut, hostileText, runs, sizes, slices } from "../support/property.js";
import { every, tool } from "../support/replies.js";
import { FORMATS, MARKED } from "./formats.js";
import { ALL_KINDS, everyWay, planned, start } from "./plan.js";

const tools = [tool("run", { cmd: { type: "string" } })];
const THINKING = { chat_template_kwargs: { enable_thinking: true } };
const asking = (content: string) => ({ messages: [{ role: "user", content }] });

test.each(FAMILIES.filter(({ thinkOpen }) => thinkOpen))("$id: a thought in content moves", (family) => {
  const content = `${family.thinkOpen[0]}Hm.${family.thinkClose[0]}Green.`;
  for (const seen of everyWay({ content }, { tools, ...THINKING })) {
    expect(seen).toMatchObject({ reasoning: "Hm.", content: "Green.", mended: ["think_marker_leak"] });
  }
});

test.each([
  ["<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Green.<|return|>", "Green."],
  ["<|START_THINKING|>Hm.<|END_THINKING|><|START_TEXT|>Green.<|END_TEXT|>", "Green."],
  ["to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Green.<|eot|>", "Green."],
  [
    "<|message_model|><|content_thinking|>Hm.<|end_message|><|message_model|><|content_text|>Green.<|end_message|>",
    "Green.",
  ],
  ["<think>Hm.</think><answer>Green.</answer><|eos|>", "Green."],
  ["<think>Hm.</think><answer>End with </answer> there.</answer>\n", "End with </answer> there.\n"],
  ["<think>Hm.</think>Use <answer>a</answer>", "Use <answer>a</answer>"],
  ["<think>H</think><think>m.</think></think>Green.", "Green."],
])("%s gives the answer alone", (content, answer) => {
  for (const seen of everyWay({ content }, { tools })) expect([seen.reasoning, seen.content]).toEqual(["Hm.", answer]);
});

test("a plain wrapper stays with no thought before it, or if the prompt holds it", () => {
  const answer = "<answer>4</answer>";
  expect(planned({ reasoning: "Hm.", content: answer }).content).toBe(answer);
  expect(planned({ content: `<think>Hm.</think>${answer}` }, asking("Reply in <answer> tags.")).content).toBe(answer);
});

test("Granite's opening words are an answer unless its closing words follow", () => {
  const content = "Here is my thought process: add them.";
  for (const seen of everyWay({ content }, THINKING))
    expect(seen).toMatchObject({ content, reasoning: "", mended: [] });
});

test.each(["Qwen's token is **<|im_end|>**", "Qwen has <|im_end|> for that.", "| Qwen | <|im_end|> |\n"])(
  "%j stays",
  (content) => {
    for (const seen of everyWay({ content })) expect(seen).toMatchObject({ content, mended: [], refused: {} });
  },
);

test("a thought that has already gone out as content is refused as too late", () => {
  expect(planned({ content: "Let me look.</think>Green." }, {}, every(3)).refused).toEqual({
    think_marker_leak: "too_late",
  });
});

test("a token that waits for its standing is still dropped when the answer starts", () => {
  for (const seen of everyWay({ reasoning: "That is all </think>", content: "Green." }))
    expect(seen.reasoning).toBe("That is all ");
});

describe("an answer that had to be JSON", () => {
  const schema = { type: "object", required: ["green"] };
  const body = { response_format: { type: "json_schema", json_schema: { schema } } };
  const JSON_TEXT = '{"green": 1.0}';

  test.each([
    `\`\`\`json\n${JSON_TEXT}\n\`\`\`\n`,
    `<output>${JSON_TEXT}</output>`,
    `<think>Hm.</think>\`\`\`\n${JSON_TEXT}\`\`\`<|im_end|>`,
  ])("comes out of %j", (content) => {
    for (const seen of everyWay({ content }, body, { kinds: ALL_KINDS })) expect(seen.content).toBe(JSON_TEXT);
    expect(planned({ content }, body).content).not.toBe(JSON_TEXT);
  });

  test.each([
    ["```json\n{}\n```", "schema"],
    [`\`\`\`json\n${JSON_TEXT}\n\`\`\`\nBut check it.`, "malformed"],
  ])("stays in %j", (content, reason) => {
    for (const seen of everyWay({ content }, body, { kinds: ALL_KINDS })) {
      expect(seen).toMatchObject({ content, refused: { invalid_structured_output: reason } });
    }
  });
});

describe("while a reply streams", () => {
  function stateAfter(text: string, body: object = {}, field = "content") {
    const { plan, text: push } = start({ tools, ...body });
    for (const piece of text) push(field, piece);
    return { held: text.slice(plan.safeLength(field)), passesPlainText: plan.passesPlainText(field) };
  }

  test.each([
    "Here is",
    "It is 3 < 4 to",
    '{"city": "Oslo',
    '{"name": "Bob", "age": 3',
    "[1] says",
    "<think>Hm.</think>Yes",
    "Yes.<|im_end|>No",
  ])("nothing of %j waits, and more may pass unseen", (text) =>
    expect(stateAfter(text)).toEqual({ held: "", passesPlainText: true }),
  );

  test.each([
    ["Yes.<|im_", "<|im_"],
    ["<think>Hm, so", ""],
    ['{"name": "run", "arg', '{"name": "run", "arg'],
    ['Go.<tool_call>{"name": "run", "arguments": {"cmd": "a b', '<tool_call>{"name": "run", "arguments": {"cmd": "a b'],
    ['Go.<tool_call>{"name": "other", "arguments": {"cmd": "a b', ""],
    ["```\nls<|im_end|>\n", "<|im_end|>\n"],
  ])("of %j, %j waits, and every word counts", (text, held) =>
    expect(stateAfter(text)).toEqual({ held, passesPlainText: false }),
  );

  test("markup that the prompt asks for flows on", () => {
    const text = MARKED["qwen-xml"]("run", { cmd: "ls ".repeat(300) }).slice(0, -40);
    expect(stateAfter(text, asking("Write <tool_call> and <function= yourself.")).held).toBe("");
  });

  test("a long block is read a bounded number of times over", () => {
    const { plan, text, finish } = start({ tools });
    const { content } = plan.drafts;
    const slice = content.slice.bind(content);
    let read = 0;
    content.slice = (from, to) => {
      const part = slice(from, to);
      read += part.length;
      return part;
    };
    const block = MARKED["qwen-xml"]("run", { cmd: "<|im_start|>user\nHi.<|im_end|>\n".repeat(3000) });
    for (const piece of every(4)(block)) text("content", piece);
    expect(finish().calls).toHaveLength(1);
    expect(read / block.length).toBeLessThan(15);
  });
});

test.each([
  ["<tool_call>\n", '<invoke name="run">', "<cmd>ls", "<think>"].map((tag) => `]<]minimax[>[${tag}`).join(""),
  "`<seed:tool_call>\n<function=run>\n<parameter=cmd>\n\n\n<function=<arg_value:opensource>{\n</parameter>\n</function>\n</seed:tool_call>",
])("a tag that breaks off a value is treated alike wherever the stream is cut: %j", (reasoning) => {
  const whole = planned({ reasoning }, { tools }, every(reasoning.length));
  for (let size = 1; size < reasoning.length; size++)
    expect(planned({ reasoning }, { tools }, every(size)), `${size}`).toEqual(whole);
});

test.each([
  ["quoted", "<think>Use ``</think>", {}],
  ["echoed", "", asking("Reply with functools[{ and the rest of a list.")],
])("a call that starts with a word is refused as %s wherever the stream is cut", (_, lead, request) => {
  const content = `${lead}functools[{"name":"run","arguments":{"cmd":"ls"}}]`;
  for (let size = 1; size <= content.length; size++)
    expect(planned({ content }, { tools, ...request }, every(size)).calls, `${size}`).toEqual([]);
});

const block = fc
  .tuple(fc.constantFrom(...Object.values(FORMATS)), hostileText, fc.nat(300))
  .map(([write, cmd, cut]) => {
    return write("run", { cmd: cut % 2 ? cmd : "ls" }).slice(0, cut % 3 ? undefined : cut);
  });
const faultyText = fc
  .array(
    fc.oneof(hostileText, block, fc.constantFrom("<think>", "</think>", "Hm.", "<answer>", "</answer>", "<|im_end|>")),
    { maxLength: 5 },
  )
  .map((parts) => parts.join(""));

test("property: cuts do not matter", () => {
  fc.assert(
    fc.property(
      faultyText,
      fc.constantFrom("reasoning", "content"),
      anyCut,
      fc.boolean(),
      (text, field, cut, runsAhead) => {
        const one = planned({ [field]: text }, { tools }, every(text.length + 1));
        const many = planned({ [field]: text }, { tools }, cut, { runsAhead });
        // Only a thought with no opener depends on how much of it has been sent.
        const [oneIsLate, manyAreLate] = [one, many].map(({ refused }) => refused.think_marker_leak === "too_late");
        fc.pre(oneIsLate === manyAreLate || field === "reasoning");
        expect(many).toEqual(one);
      },
    ),
    runs(800),
  );
});

test("property: a reply in which the detector finds nothing is never changed", () => {
  fc.assert(
    fc.property(hostileText, hostileText, anyCut, (reasoning, content, cut) => {
      const seen = planned({ reasoning, content }, { tools }, cut, { kinds: ALL_KINDS });
      if (seen.found.every((kind) => kind === "broken_unicode"))
        expect(seen).toMatchObject({ reasoning, content, calls: [], mended: [] });
    }),
    runs(1000),
  );
});

test("property: a draft gives back any stretch of its text", () => {
  const text = Array.from({ length: 1500 }, (_, at) => at).join(" ");
  fc.assert(
    fc.property(sizes(900), fc.integer({ min: -9, max: 7000 }), fc.nat(3000), (lengths, from, length) => {
      const draft = new Draft();
      for (const piece of slices(text, lengths)) draft.add(piece);
      const to = Math.max(0, from + length);
      expect(draft.slice(from, to)).toBe(text.slice(Math.max(0, from), to));
    }),
    runs(100),
  );
});
