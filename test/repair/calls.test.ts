import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { unhighlighted } from "../../src/repair/planning/decoding.js";
import { anyCut, runs } from "../support/property.js";
import { chunk, DONE, REQUEST, sse, tool } from "../support/replies.js";
import { BARE, FORMATS, MARKED } from "./formats.js";
import { mender } from "./mend.js";
import { ALL_KINDS, everyWay, planned, start } from "./plan.js";

const PROPERTIES = { job: { type: "string" }, lines: { type: "integer" }, tags: { type: "array" } };
const tools = [tool("read_log", PROPERTIES, ["job"]), tool("get_time")];
const ARGUMENTS = { job: "café/42", lines: 20, tags: ["a"] };
const CALL = { name: "read_log", arguments: JSON.stringify(ARGUMENTS) };
const BLOCK = MARKED["qwen-xml"]("read_log", ARGUMENTS);
const HERMES = MARKED.hermes("read_log", ARGUMENTS);
const { glm } = MARKED;

test.each(["reasoning", "content"])("markup in %s reaches a client as a call", async (field) => {
  const expected = { reasoning: "", content: "", [field]: "I need the log.\n", calls: [CALL], finish: "tool_calls" };
  await (await mender()).expectMended({ [field]: `I need the log.\n${BLOCK}<|im_end|>` }, expected, { tools });
});

test("a repeated finish reason is mended too", async () => {
  const stop = chunk({}, { finish_reason: "stop" });
  const { text } = await (await mender()).play(sse(chunk({ content: BLOCK }), stop, stop, DONE), { ...REQUEST, tools });
  expect(text.match(/(?<="finish_reason":")\w+/g)).toEqual(["tool_calls", "tool_calls"]);
});

test.each([
  ["the model thought on", { reasoning: `${BLOCK} but I will not.` }, {}, "mused"],
  ["the model hedged", { reasoning: `I must never run ${BLOCK}` }, {}, "mused"],
  ["an answer follows", { reasoning: BLOCK, content: "No need." }, {}, "mused"],
  ["a real call follows", { reasoning: BLOCK, calls: [CALL] }, {}, "mused"],
  ["a closer follows", { content: `Well. ${BLOCK}</think>` }, {}, "mused"],
  ["an earlier call would be left behind", { content: `First:\n${BLOCK}\nThen:\n${BLOCK}` }, {}, "incomplete"],
  ["the call before it is broken", { reasoning: `<tool_call>{"name" 1}</tool_call>\n${BLOCK}` }, {}, "incomplete"],
  ["the call after it was cut", { reasoning: `${BLOCK}\n<tool_call>` }, {}, "incomplete"],
  [
    "it is an argument of a broken call",
    { content: `<tool_call>{"name":"get_time","arguments":{"a":"\n${BLOCK}` },
    {},
    "malformed",
  ],
  ["a token is data in a call that is not made", { content: glm("other", { job: "a<|im_end|>b" }) }, {}, "not_allowed"],
  ["a token ends such an argument", { content: glm("other", { job: "a.<|im_end|>" }) }, {}, "not_allowed"],
  [
    "a token is data, and no tools were offered",
    { content: glm("other", { job: "a.<|im_end|>B" }) },
    { tools: undefined },
    "not_allowed",
  ],
  ["it is an example", { content: `For example:\n${BLOCK}` }, {}, "quoted"],
  ["the reply was truncated", { reasoning: BLOCK, finish: "length" }, {}, "incomplete"],
  ["the block is incomplete", { reasoning: BLOCK.slice(0, -20) }, {}, "incomplete"],
  ["no tools were offered", { reasoning: BLOCK }, { tools: undefined }, "not_allowed"],
  ["that tool was not offered", { reasoning: BLOCK }, { tools: tools.slice(1) }, "not_allowed"],
  ["tool_choice is none", { reasoning: BLOCK }, { tool_choice: "none" }, "not_allowed"],
  [
    "tool_choice names another",
    { reasoning: BLOCK },
    { tool_choice: { type: "function", function: { name: "get_time" } } },
    "not_allowed",
  ],
  ["parallel calls are off", { reasoning: BLOCK + BLOCK }, { parallel_tool_calls: false }, "not_allowed"],
  ["a required argument is missing", { reasoning: glm("read_log", { lines: 1 }) }, {}, "schema"],
  ["a bare value is not of its type", { reasoning: glm("read_log", { job: "a", lines: "many" }) }, {}, "schema"],
  ["a JSON value is not of its type", { content: MARKED.hermes("read_log", { job: 5 }) }, {}, "schema"],
  ["a number would have to be rounded", { content: glm("read_log", { job: "a", lines: 1.5 }) }, {}, "schema"],
])("the reply passes as it came when %s", (_why, reply, request, reason) => {
  const kind = "reasoning" in reply ? "tool_markup_in_reasoning" : "tool_markup_in_content";
  for (const seen of everyWay(reply, { tools, ...request })) {
    expect(seen).toMatchObject({
      reasoning: "",
      content: "",
      calls: [],
      ...reply,
      mended: [],
      refused: { [kind]: reason },
    });
  }
});

test.each([
  ["talk of the opener", { reasoning: `I use the <tool_call> form.\n${BLOCK}` }],
  ["a draft in reasoning", { reasoning: `${glm("get_time", {})} No, the log first.\n${BLOCK}` }],
  ["a draft in a think block", { content: `<think>Perhaps ${BLOCK}\n</think>\n${BLOCK}` }],
  ["a think block that never closed", { content: `<think>I need it.${BLOCK}` }],
  ["an example in a fence", { content: `\`\`\`\n${glm("get_time", {})}\n\`\`\`\n${BLOCK}` }],
  [
    "a quotation that has ended",
    { content: `> It failed.\n\nYou said "look", and <code>a</code> is 5" wide.\n${BLOCK}` },
  ],
  ["a nested list", { reasoning: `Plan:\n- Look\n    - at the log\n${BLOCK}` }],
])("%s does not stop the call that follows", (_name, reply) => {
  for (const seen of everyWay(reply, { tools })) expect(seen.calls).toEqual([CALL]);
});

const after = (lead: string) => planned({ content: `${lead}\n${BLOCK}` }, { tools });

test.each([
  ...["Here is an example of a call:", "Here’s an example.", "**Sample request:**", "Something like", "示例如下："],
  ...["The format is as follows:", "The other model replied with:", "Earlier I sent:", "Let me give an example:"],
  ...["<details><summary>Raw</summary>\n", "<dialogue>\nUser: hi", "It was <del>this", "Er schrieb „Los"],
])("markup after %j is quoted", (lead) => {
  expect(after(lead)).toMatchObject({ calls: [], refused: { tool_markup_in_content: "quoted" } });
});

test.each([
  ...["I won't run this:", "I will not send that.", "I refuse to make this call:", "I could try", "What if I ran"],
  ...["Shall I read it?", "If you confirm, I will send:", "Done.<|im_end|>\nNow read the log."],
  ...[
    "Want me to run this?",
    "**Good to go?** 🚀",
    "Je le lance ?",
    "要我执行吗？",
    "هل أشغّله؟",
    "Να το τρέξω;",
    "Գործարկե՞մ այն։",
    "実行しますか。",
    "要我执行吗",
    "Run this? (y/n)",
    "Proceed? [Y/n]:",
    "Run it?<br>",
  ],
])("markup after %j is mused", (lead) => {
  expect(after(lead)).toMatchObject({ calls: [], refused: { tool_markup_in_content: "mused" } });
});

test.each([
  ...[
    "Let me see what the log shows:",
    "The page says that it failed.",
    "It might be the disk.",
    "Why? It is the disk.",
  ],
  ...["I can't run it here, so I'll read the log:", "I'll check the example file:", "The <div> in a List<T> broke."],
  'The task is: "Tell me what the log says."',
])("markup after %j is meant", (lead) => {
  expect(after(lead).calls).toEqual([CALL]);
});

test("dots for a value make a call an example", () => {
  expect(planned({ content: glm("read_log", { job: "..." }) }, { tools }).calls).toEqual([]);
});

test.each([
  { content: `<think>Well. ${BLOCK}</think>` },
  { reasoning: `Well. ${HERMES}</think>` },
  { content: `<|channel|>analysis<|message|>Well. ${HERMES}<|end|>` },
  { content: `<think><function=get_time><parameter=a>.</think>${BLOCK}` },
])("a call in a thought that then closes is neither made nor an answer: %j", (reply) => {
  for (const seen of everyWay(reply, { tools })) {
    expect(seen.calls).toEqual([]);
    if (!reply.content?.endsWith(BLOCK)) expect(seen.content).toBe("");
  }
});

test("a thought's closer is found after a call that broke off, but not inside a whole one", () => {
  for (const seen of everyWay({ content: '<think>So <tool_call>{"name":"a.</think>Green.' }, { tools })) {
    expect(seen.content).toBe("Green.");
  }
  for (const seen of everyWay({ content: `<think>So.${glm("read_log", { job: "a.</think>B" })}` }, { tools })) {
    expect(seen.calls).toEqual([{ name: "read_log", arguments: '{"job":"a.</think>B"}' }]);
  }
});

const anyOf = (formats: object) => fc.constantFrom(...Object.keys(formats));

test("property: quoted markup never becomes a call", () => {
  const prefixed = (prefix: string) => (block: string) => block.replace(/^/gm, prefix);
  const quotings = [
    ...["> ", ">", "- > ", "    ", "\t"].map(prefixed),
    ...[
      "```\n",
      "~~~xml\n",
      "````\n```\n",
      "- ```\n",
      "`",
      "Try ``",
      '"',
      "It is “",
      'It said "Do it.\n',
      "'",
      "\\",
      "**",
      "| a | ",
      "> Quote\n",
    ]
      .concat([
        "<pre>",
        "<PRE class='a'>\n\n",
        "<code>\n\n",
        "<blockquote><p>Hi</p>\n\n",
        "<!-- a\n\n",
        "<textarea>a\n",
        "<document>\n",
        "<tool_response>\n",
      ])
      .map((opener) => (block: string) => opener + block),
  ];
  const lead = fc.constantFrom("", "## Result\n", "I found this.\n\n");
  const field = fc.constantFrom("reasoning", "content");
  fc.assert(
    fc.property(anyOf(FORMATS), fc.constantFrom(...quotings), lead, field, anyCut, (id, quote, before, where, cut) => {
      const reply = { [where]: before + quote(FORMATS[id]("read_log", ARGUMENTS)) };
      expect(planned(reply, { tools }, cut).calls).toEqual([]);
    }),
    runs(800),
  );
});

test.each(Object.entries(BARE))("%s counts only as the whole answer", (_id, write) => {
  const block = write("read_log", ARGUMENTS);
  const replies = [{ content: `Sure. ${block}` }, { content: `${block} is it.` }, { reasoning: block }];
  for (const seen of replies.flatMap((reply) => everyWay(reply, { tools }))) expect(seen.calls).toEqual([]);
  expect(planned({ content: block }, { tools, response_format: { type: "json_object" } }).calls).toEqual([]);
  expect(planned({ content: `<think>Hm.</think>\n${block}` }, { tools }).calls).toEqual([CALL]);
});

describe("an echo", () => {
  const unit = (character: string) => character.charCodeAt(0).toString(16).padStart(4, "0");
  const escapes = [
    (text: string) => JSON.stringify({ page: text }),
    (text: string) => text.replace(/[\s\S]/g, (one) => `\\u${unit(one).toUpperCase()}`),
    (text: string) =>
      text.replace(/[&<>"é]/g, (one) => `&${{ "&": "amp", "<": "lt", ">": "gt", '"': "quot", é: "eacute" }[one]};`),
    (text: string) => text.replace(/\W/g, (one) => `&#x${unit(one)};`),
    (text: string) => text.replace(/[_*[\]<>]/g, "\\$&"),
    encodeURIComponent,
  ];
  const result = (content: unknown) => ({ messages: [{ role: "tool", content }] });
  const places = [
    result,
    (text: string) => result({ hits: [{ snippet: text }] }),
    (text: string) => result({ [text]: 1 }),
    (text: string) => result([text.slice(0, 30), text.slice(30)].map((part) => ({ type: "text", text: part }))),
    (text: string) => ({ messages: [{ role: "assistant", content: text }] }),
    (text: string) => ({ tools: [...tools, { type: "function", function: { name: "other", description: text } }] }),
  ];

  test("property: never becomes a call, in whatever format, escaping and place", () => {
    const layers = fc.array(fc.constantFrom(...escapes), { maxLength: 3 });
    fc.assert(
      fc.property(anyOf(FORMATS), anyOf(FORMATS), layers, fc.constantFrom(...places), (held, said, used, place) => {
        const { job, ...rest } = ARGUMENTS;
        const text = used.reduce((inner, write) => write(inner), FORMATS[held]("read_log", { ...rest, job }));
        const seen = planned({ content: FORMATS[said]("read_log", ARGUMENTS) }, { tools, ...place(text) });
        expect([seen.calls, seen.refused.tool_markup_in_content]).toEqual([[], "echoed"]);
      }),
      runs(300),
    );
  });

  test.each([
    ["a CSV field", `"${HERMES.replace(/<.*>/g, "").replaceAll('"', '""')}"`],
    ["octal escapes", HERMES.replace(/[<>"]/g, (one) => `\\0${one.charCodeAt(0).toString(8)}`)],
    ["JavaScript's old escapes", HERMES.replace(/[<>"]/g, (one) => `%u${unit(one)}`)],
    ["entities with no semicolon", HERMES.replace(/<.*>/g, "").replaceAll('"', "&quot")],
    ["highlighted HTML", HERMES.replace(/<.*>/g, "").replace(/"[^"]+"/g, '<span class="string">$&</span>')],
    ["a terminal's colours", HERMES.replace(/<.*>/g, "").replace(/"[^"]+"/g, "\x1b[32m$&\x1b[0m")],
    ["an attached file", `data:text/plain;base64,${Buffer.from(HERMES).toString("base64")}`],
    ["elements named after it", "<read_log><job>café/42</job><lines>20</lines><tags>a</tags></read_log>"],
    ["JSON with sorted keys", JSON.stringify({ arguments: ARGUMENTS, id: "7", name: "read_log" })],
    ["an object", { name: "read_log", arguments: ARGUMENTS }],
    [
      "invisible characters and padding",
      `read\u200b_log(${" ".repeat(5000)}job="CAFE\u0301/42", lines=20, tags=["a"])`,
    ],
  ])("is found in %s", (_name, content) => {
    expect(planned({ content: HERMES }, { tools, ...result(content) }).refused.tool_markup_in_content).toBe("echoed");
  });

  test.each(["\\", "\u0301\u0316", "%41", " ", "read_log(job=", "<span "])(
    "is looked for in a long run of %j",
    (unit) => {
      expect(planned({ content: HERMES }, { tools, ...result(unit.repeat(100_000)) }).found).toEqual([
        "tool_markup_in_content",
      ]);
    },
  );

  test("is looked for beside a large image", () => {
    const url = `data:image/png;base64,${"iVBORw0KGg+/".repeat(600_000)}`;
    expect(planned({ content: HERMES }, { tools, ...result([{ image_url: { url } }]) }).calls).toEqual([CALL]);
  });

  test("is looked for after a tag that stays open for megabytes", () => {
    expect(unhighlighted(`<span ${"ж".repeat(10_000_000)}`)).toHaveLength(10_000_006);
  });

  test("is found where a long value has no key", () => {
    const content = glm("read_log", { job: "nightly-build" });
    expect(planned({ content }, { tools, ...result('read_log("nightly-build")') }).calls).toEqual([]);
  });

  test.each([
    [
      "an earlier real call",
      [
        { role: "assistant", tool_calls: [{ id: "1", type: "function", function: CALL }] },
        { role: "tool", name: "read_log", content: "job café/42 lines 20 tags a" },
      ],
    ],
    [
      "an earlier real call in Messages",
      [{ role: "assistant", content: [{ type: "tool_use", name: "read_log", input: ARGUMENTS }] }],
    ],
    ...[
      '# café/42, 20, a\nf.read_log()\njob = "café/42"; lines = 20; tags = ["a"]',
      'read_log(job="café/42.bak", lines=20, tags=["a"])',
      'read_log(job="x") failed for job="café/42", lines=20, tags=["a"]',
    ].map((content) => [content, [{ role: "tool", content }]]),
    ["a request in words", [{ role: "user", content: "Use read_log on job café/42, lines 20, tags a." }]],
    ["an example with other values", [{ role: "system", content: 'Write read_log(job="x", lines=20, tags=["a"]).' }]],
  ])("%s is none", (_name, messages) => {
    expect(planned({ content: HERMES }, { tools, messages }).calls).toEqual([CALL]);
  });
});

test.each([
  'Plan.<acme_call>read_log(job="a")</acme_call>',
  'Plan.\n```json\n{"tool": "read_log", "job": "a"}\n```',
  'Plan.\nfunctions.read_log:0{"job": "a',
  'We need the log.{"job":"a"}',
  'Plan.\n<read_log job="a"/>',
  "We should call read_log.",
  "We should call read_log... yes.",
  "Use _read_log_ now.",
  "Use read\\_log now.",
  "Ich brauche das read_log-Tool.",
  "我需要调用get_time来回答。",
  'Plan.\nread_log: {"job": "a"}',
  'Action: read_log\nAction Input: {"job": "a"}',
])("reasoning that ends in %j is no answer", (reasoning) => {
  for (const seen of everyWay({ reasoning }, { tools }))
    expect(seen).toMatchObject({ content: "", refused: { misroute: "malformed" } });
});

test.each(["The column is read_log_at, and `connect` fills it.", '{"jobs":[\n{"job":"a"}]}'])(
  "reasoning such as %j is an answer",
  (reasoning) => {
    expect(planned({ reasoning }, { tools }).content).toBe(reasoning);
  },
);

test.each([
  ['I will call search(query="ferry") now.', false],
  ["So `tools.search` is next.", false],
  ['Use re.search("a", text) for that.', true],
  ["My search (a short one) found it.", true],
])("with a tool whose name is a word, %j is an answer: %s", (reasoning, isAnswer) => {
  expect(planned({ reasoning }, { tools: [tool("search")] }).content).toBe(isAnswer ? reasoning : "");
});

describe("the engine's own calls", () => {
  const calling = (text: string, finish?: string) => ({ calls: [{ name: "read_log", arguments: text }], finish });
  const all = (reply: object) => planned(reply, { tools }, undefined, { kinds: ALL_KINDS });

  test.each([
    [
      '{"job":"[1]","lines":"12345678901234567891","tags":"[1.0]"}',
      '{"job":"[1]","lines":12345678901234567891,"tags":[1.0]}',
    ],
    ['{"arguments":"{\\"job\\":\\"a\\"}"}', '{"job":"a"}'],
    ['"{\\"job\\":\\"a\\"}"', '{"job":"a"}'],
  ])("%s loses nothing, and is mended only on request", (text, mended) => {
    expect(all(calling(text))).toMatchObject({ calls: [{ arguments: mended }], mended: ["invalid_tool_arguments"] });
    expect(planned(calling(text), { tools }).calls[0].arguments).toBe(text);
  });

  test.each(['{"lines":"1"}', '{"job":5}', '{"job":"a","lines":"1.5"}'])("%s is left", (text) => {
    expect(all(calling(text))).toMatchObject({
      calls: [{ arguments: text }],
      refused: { invalid_tool_arguments: "schema" },
    });
  });

  test("wait only if their arguments may change", () => {
    expect([start({ tools }).plan.holdsCalls, start({ tools }, { kinds: ALL_KINDS }).plan.holdsCalls]).toEqual([
      false,
      true,
    ]);
  });

  test("get the finish reason that matches them, unless they are broken", () => {
    expect(all(calling('{"job":"a"}', "stop")).finish).toBe("tool_calls");
    expect(all({ content: "Green.", finish: "tool_calls" }).finish).toBe("stop");
    expect(all(calling('{"job":', "stop"))).toMatchObject({
      finish: "stop",
      refused: { finish_reason_mismatch: "malformed" },
    });
  });
});
