import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RequestFacts } from "../../src/apis/request.js";
import { ChoiceReader } from "../../src/detect/choice.js";
import { LoopFinder } from "../../src/detect/loops/finder.js";
import { Novelty } from "../../src/detect/loops/novelty.js";
import { vocabularyWith } from "../../src/detect/text/vocabulary.js";
import { judgeWire, kindsOf } from "../support/judge.js";
import { runs, sizes, slices } from "../support/property.js";
import { APIS, every, REQUEST, type Reply, wireOf } from "../support/replies.js";

const WORDS = "the tide turns at noon and a ferry waits for its mail while gulls circle over wet stone".split(" ");

/** Text that never repeats itself. */
function prose(length: number, seed = 1): string {
  let text = "";
  for (let state = seed; text.length < length; text += `${WORDS[(state >>> 16) % WORDS.length]} `) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  }
  return text.slice(0, length);
}

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const calls = (count: number, json: (index: number) => object = () => ({ sides: 6 })) =>
  Array.from({ length: count }, (_, index) => ({ name: "roll", arguments: JSON.stringify(json(index)) }));
const cut = (reply: Reply): Reply => ({ ...reply, finish: "length" });
const AGAIN = "Wait, let me check the log once more. ";

const INTRO = `${prose(900)}\n`;
/** The same few sentences, in an order that never repeats. */
const SHUFFLED = lines(120, (n) => `${prose(160, 2 + (prose(40, n + 1).split("e").length % 3))}. ${AGAIN}`);
const counted = (n: number) => `${n + 1}. Empty the small jug, and then fill it from the large one again.`;

function loopIn(reply: Reply, prompt = "Go on.") {
  const request = { ...REQUEST, messages: [{ role: "user", content: prompt }] };
  const [whole, streamed] = [undefined, every(7)].map((pieces) =>
    judgeWire(wireOf("chat", reply, pieces), request)[0].anomalies.find(({ kind }) => kind === "repetition_loop"),
  );
  expect(streamed).toEqual(whole);
  return whole;
}

test.each<[string, Reply, string?]>([
  ["a blank table", { content: "|    |    |     |\n".repeat(1000) }],
  ["a blank table that is cut", cut({ content: "|    |    |     |\n".repeat(150) })],
  ["blank HTML rows that are cut", cut({ content: "<tr><td></td><td></td></tr>\n".repeat(100) })],
  ["a vector of zeros", { content: `[${"0, ".repeat(8000)}0]` }],
  ["zeros in arguments that are cut", cut({ calls: [{ name: "f", arguments: `{"a":[${"0, ".repeat(1000)}` }] })],
  ["a file of one line, written whole", { calls: calls(1, () => ({ text: AGAIN.repeat(500) })) }],
  ["a refrain", cut({ content: lines(30, (verse) => `${prose(90, verse + 1)}\n${"Haul away, Joe. ".repeat(4)}`) })],
  [
    "numbered rows",
    cut({ content: lines(900, (row) => `INSERT INTO crossings (pier, boat) VALUES (${1000 + row});`) }),
  ],
  ["a long rule", cut({ content: `${prose(400)}\n${"-".repeat(900)}` })],
  ["a repeat that the model got out of", cut({ reasoning: AGAIN.repeat(400) + prose(200) })],
  ["a repeated thought and then an answer", cut({ reasoning: AGAIN.repeat(400), content: "It is" })],
  ["copies", { content: AGAIN.repeat(200) }],
  ["copies that were asked for", cut({ content: AGAIN.repeat(400) }), `Write "${AGAIN}" 1,000 times.`],
  ["a copy of a repetitive log", cut({ content: AGAIN.repeat(100) }), `Fix the typos:\n${AGAIN.repeat(200)}`],
  ["lines that were asked for", cut({ content: "Ahoy\n".repeat(300) }), "Print ahoy on 500 lines."],
  ["a word that was asked for", cut({ content: "ahoy ".repeat(300) }), "Repeat the word ahoy until you are stopped."],
  ["zeros in Base64", cut({ content: `data:image/bmp;base64,Qk${"A".repeat(2000)}` })],
  ["a long silence in Base64", cut({ content: `UklGRiQ${"A".repeat(20_000)}` })],
  ["a silence in Base64 that ends the answer", { content: `UklGRiQ${"gICA".repeat(5000)}gA==` }],
  ["an answer that ends by itself after pages of the same moves", { content: INTRO + SHUFFLED }],
  ["unrolled code in a fence", { content: `${INTRO}~~~\n${"\tMOVL\t(SI), CX\n\tADDL\t$4, SI\n".repeat(128)}~~~` }],
  ["labels", cut({ content: INTRO + lines(300, (n) => `Review ${n}: ${n % 3 ? "good" : "poor"} service`) })],
  [
    "rows of JSON",
    cut({ content: INTRO + lines(150, (n) => `{"id": ${n}, "name": "User ${n}", "plan": "basic", "active": true},`) }),
  ],
  ["digits that were asked for", { content: `0.${"142857".repeat(2500)}` }, "Give 1/7 to 15,000 places."],
  ["empty cells", cut({ content: `[${"None, False, ".repeat(200)}` })],
  ["a fraction's digits", cut({ content: `1/7 = 0.${"142857".repeat(200)}` })],
  [
    "rows that count, and are the whole reply",
    cut({ content: lines(300, (n) => `  self.fc${n} = Linear(width, width)`) }),
  ],
  ["a numbered list that comes to its end", { content: INTRO + lines(200, counted) }],
  ["a list whose length the prompt names", cut({ content: INTRO + lines(200, counted) }), "Нужно 1 000 шагов."],
  [
    "a search that gets somewhere",
    cut({ reasoning: INTRO + lines(200, (n) => `Now try ${n}. Its cube is ${n ** 3}, and that is not the one.`) }),
  ],
  [
    "a table of figures",
    cut({ content: INTRO + lines(300, (n) => `| pier ${n} | ${(n * 7919) % 1000} | ${(n * n) % 97}.5 | open |`) }),
  ],
  ["a grid of bits", cut({ content: INTRO + prose(9000).replace(/./g, (one) => `${one.charCodeAt(0) % 2}, `) })],
  ["counting", cut({ content: INTRO + lines(3000, String) })],
  [
    "code of one shape with new names",
    cut({
      content: lines(200, (n) => `  if (!options.${prose(24, n + 1).replaceAll(" ", "_")}) throw missing(options);`),
    }),
  ],
  [
    "an answer that repeats its thought",
    cut({ reasoning: prose(3000).repeat(2) + prose(99, 7), content: prose(3000) }),
  ],
  ["rewording that the model got out of", cut({ reasoning: SHUFFLED + prose(4000, 9) })],
  ["twenty dice", { calls: calls(20) }],
  ["a hundred dice that were asked for", { calls: calls(100) }, "Roll 100 dice."],
  ["many different calls", cut({ calls: calls(200, (sides) => ({ sides })) })],
])("no loop in %s", (_name, reply, prompt) => {
  expect(loopIn(reply, prompt)).toBeUndefined();
});

test.each<[string, Reply, string | undefined]>([
  ["one character", cut({ content: "!".repeat(600) }), "content"],
  ["an overflow, under a small limit", cut({ content: "!".repeat(128) }), "content"],
  ["a sentence with a filler's word", cut({ reasoning: "Wait, none of these work. ".repeat(40) }), "reasoning"],
  ["line breaks after a thought", cut({ reasoning: "Hm.", content: "\n".repeat(900) }), "content"],
  ["a sentence, late in a long thought", cut({ reasoning: prose(50_000) + AGAIN.repeat(25) }), "reasoning"],
  ["a thought that a line break follows", cut({ reasoning: AGAIN.repeat(50), content: "\n" }), "reasoning"],
  ["a paragraph", cut({ content: prose(3000) + prose(800, 2).repeat(8) }), "content"],
  ["some pages", cut({ reasoning: prose(100) + prose(6000, 2).repeat(7) }), "reasoning"],
  [
    "lines that count round",
    cut({ reasoning: lines(200, (n) => `${AGAIN}Is it job ${n % 5}? ${AGAIN}`) }),
    "reasoning",
  ],
  ["Chinese, cut inside a character", cut({ content: `${"让我再想一想。".repeat(200)}\ufffd` }), "content"],
  ["zeros without end", cut({ content: "0, ".repeat(2000) }), "content"],
  ["arguments", cut({ calls: [{ name: "f", arguments: `{"a":"${"\\n".repeat(600)}` }] }), "tool_call"],
  ["arguments, said to be calls", { calls: [{ name: "f", arguments: `{"a":"${AGAIN.repeat(40)}` }] }, "tool_call"],
  ["an answer, said to be complete", { content: AGAIN.repeat(400) }, "content"],
  ["digits, said to be a complete answer", { content: "615148281457".repeat(1300) }, "content"],
  ["steps that count", cut({ content: INTRO + lines(200, counted) }), "content"],
  ["the same sentences in any order", cut({ reasoning: SHUFFLED }), "reasoning"],
  ["an answer that falls into copies, said to be complete", { content: INTRO + AGAIN.repeat(90) }, "content"],
  ["three copies of a page", cut({ content: prose(900, 2).repeat(4).slice(0, 3400) }), "content"],
  ["a cycle of numbers", cut({ content: INTRO + "13466917, 20996011, 24036583, ".repeat(70) }), "content"],
  ["one letter from the start, though Base64 has it too", cut({ content: "A".repeat(5000) }), "content"],
  ["code that counts", cut({ content: INTRO + lines(300, (n) => `  self.fc${n} = Linear(width, width)`) }), "content"],
  ["a drawing that drifts", cut({ content: lines(300, (n) => `${" ".repeat(n >> 2)}/ o \\`) }), "content"],
  ["three calls in turn", cut({ calls: calls(15, (n) => ({ sides: n % 3 })) }), "tool_call"],
  ["forty equal calls", { calls: calls(40) }, "tool_call"],
  ["what vLLM says is one", { content: "ha ha ha", finish: "repetition" }, undefined],
])("a loop in %s", (_name, reply, field) => {
  expect({ field: undefined, ...loopIn(reply) }).toMatchObject({ kind: "repetition_loop", field });
});

test("a number in the prompt does not excuse steps that start counting late", () => {
  const content = `${prose(4000)}\n${lines(200, counted)}`;
  expect(loopIn(cut({ content }), "The build failed on line 812.")).toBeDefined();
});

test.each(APIS)("a loop in %s", (api) => {
  expect(kindsOf(...judgeWire(wireOf(api, cut({ reasoning: AGAIN.repeat(99) }), every(9))))).toEqual([
    "repetition_loop",
  ]);
});

test("a thought that goes on after a long answer may still loop, and its offset counts all of it", () => {
  const choice = new ChoiceReader(vocabularyWith(), () => 0);
  choice.text("reasoning", prose(5000));
  choice.text("content", prose(2000, 2));
  choice.text("reasoning", AGAIN.repeat(40));
  const { loop } = choice.evidence({ request: new RequestFacts("chat", {}), failed: false, closed: false });
  expect(loop).toEqual({ field: "reasoning", offset: 5000 });
});

describe("a loop is certain", () => {
  const reader = () => new ChoiceReader(vocabularyWith(), () => 0);

  test.each(["a", "0, ", AGAIN, prose(700, 3)])("late, but within 16,000 characters, until it ends: %#", (unit) => {
    const choice = reader();
    choice.text("reasoning", prose(9000));
    let length = 0;
    for (; !choice.isLooping(new RequestFacts("chat", {})) && length < 20_000; length += unit.length)
      choice.text("reasoning", unit);
    expect(length).toBeGreaterThanOrEqual(12_000);
    expect(length).toBeLessThan(16_000);
    choice.text("reasoning", prose(unit.length + 9, 5));
    expect(choice.isLooping(new RequestFacts("chat", {}))).toBe(false);
  });

  test.each([
    ["Base64 of zeros", "A".repeat(50_000)],
    ["the same in lines", `${"A".repeat(76)}\n`.repeat(700)],
    ["Base64 of 8-bit silence", "gICA".repeat(12_000)],
    ["Base64 of a white image", "/".repeat(50_000)],
    ["a loop that varies", INTRO + lines(900, counted)],
  ])("never in %s", (_name, text) => {
    const choice = reader();
    choice.text("content", text);
    expect(choice.isLooping(new RequestFacts("chat", {}))).toBe(false);
  });

  test("after 128 equal calls", () => {
    const choice = reader();
    let count = 0;
    while (!choice.isLooping(new RequestFacts("chat", {})) && count < 999) choice.call(count++).addArguments("{}");
    expect(count).toBe(128);
  });
});

test("property: the runs are real repeats, and the same for any cut", () => {
  const stretch = fc.tuple(fc.stringMatching(/^[ab ]{1,150}$/, { size: "max" }), fc.nat(60));
  function runsOf(pieces: string[]) {
    const finder = new LoopFinder();
    for (const piece of pieces) finder.push(piece);
    return finder.runs(true);
  }
  let found = 0;
  fc.assert(
    fc.property(fc.array(stretch, { maxLength: 4 }), sizes(700), (stretches, lengths) => {
      const text = stretches.map(([unit, times]) => unit.repeat(times)).join("");
      const all = runsOf([text]);
      expect(runsOf(slices(text, lengths))).toEqual(all);
      for (const { from, to, period } of all) {
        // Of the first unit, only the sample is compared.
        expect(text.slice(from + period * 2, to)).toBe(text.slice(from + period, to - period));
        found++;
      }
    }),
    runs(400),
  );
  expect(found).toBeGreaterThan(100);
});

test("property: how long a text has said nothing new is the same for any cut", () => {
  const stretch = fc.tuple(fc.stringMatching(/^[ab 12]{1,150}$/, { size: "max" }), fc.nat(60));
  function staleOf(pieces: string[]) {
    const novelty = new Novelty();
    for (const piece of pieces) novelty.push(piece);
    return novelty.stale;
  }
  let found = 0;
  fc.assert(
    fc.property(fc.array(stretch, { maxLength: 4 }), sizes(700), (stretches, lengths) => {
      const text = stretches.map(([unit, times]) => unit.repeat(times)).join("");
      const stale = staleOf([text]);
      expect(staleOf(slices(text, lengths))).toBe(stale);
      if (stale > 0) found++;
    }),
    runs(100),
  );
  expect(found).toBeGreaterThan(20);
});
