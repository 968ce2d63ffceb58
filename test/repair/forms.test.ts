import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { FAMILIES } from "../../src/dialects/families.js";
import { FORMS } from "../../src/dialects/forms.js";
import { Markup } from "../../src/repair/forms/markup.js";
import { anyCut, hostileText, runs } from "../support/property.js";
import { tool } from "../support/replies.js";
import { FORMATS, MARKED } from "./formats.js";
import { everyWay, planned } from "./plan.js";

const type = (name: string) => ({ type: name });
const PROPERTIES = {
  job: type("string"),
  lines: type("integer"),
  follow: type("boolean"),
  tags: { type: "array", items: type("string") },
  range: { type: "object", properties: { to: type("number") } },
};
const tools = [tool("read_log", PROPERTIES), tool("get_time")];
const VALUES = { job: "42", lines: 20, follow: true, tags: ["7", "it's"], range: { to: -1.5 } };

const callsOf = ({ calls }) => calls.map((call) => [call.name, JSON.parse(call.arguments)]);
const log = (values: object) => [["read_log", values]];

test("the families and the table name the same forms, and each has an example", () => {
  const named = new Set(FAMILIES.flatMap(({ calls = [] }) => calls));
  expect([...named].sort()).toEqual(Object.keys(FORMS).sort());
  expect(Object.keys(FORMATS).sort()).toEqual(Object.keys(FORMS).sort());
});

describe.each(Object.entries(FORMATS))("%s", (id, write) => {
  const block = write("read_log", VALUES);

  test("becomes a call, typed by the schema", () => {
    for (const seen of everyWay({ content: `${block}<|im_end|>` }, { tools })) {
      expect([seen.content, callsOf(seen), seen.refused]).toEqual(["", log(VALUES), {}]);
    }
  });

  test.each(id in MARKED ? ["reasoning", "content"] : [])("two in %s become two calls", (field) => {
    for (const seen of everyWay({ [field]: `I need both.\n${block}\n${write("get_time", {})}` }, { tools })) {
      expect([seen.reasoning + seen.content, callsOf(seen)]).toEqual([
        "I need both.\n",
        [...log(VALUES), ["get_time", {}]],
      ]);
    }
  });

  test("no part of it is a call, and every part asks for more", () => {
    for (let length = 1; length < block.length; length++) {
      const { calls, starved } = new Markup(block.slice(0, length), true);
      expect([length, calls.length, starved]).toEqual([length, 0, true]);
    }
  });

  test("property: a value comes through exactly, or there is no call", () => {
    fc.assert(
      fc.property(hostileText, anyCut, (job, cut) => {
        const seen = planned({ content: write("read_log", { job }) }, { tools }, cut);
        if (!/[<｜\]]/.test(job) || seen.calls.length > 0) expect(callsOf(seen)).toEqual(log({ job }));
      }),
      runs(40),
    );
  });
});

const DSML = "｜DSML｜";
const dsmlInvoke = (body: string) => `<${DSML}invoke name="read_log">${body}</${DSML}invoke>`;
const JOB = { job: "a" };

test.each([
  [
    "Qwen's XML with no outer tag",
    "<function=read_log>\n<parameter=job>\n\na\n\n</parameter>\n</function>",
    log({ job: "\na\n" }),
  ],
  [
    "DSML with a space in every tag",
    MARKED.dsml("read_log", JOB).replaceAll(DSML, `${DSML} `).replaceAll("tool_calls", "calls"),
    log(JOB),
  ],
  ["DSML with ASCII bars", MARKED.dsml("read_log", JOB).replaceAll("｜", "|"), log(JOB)],
  ["DSML with doubled bars", MARKED.dsml("read_log", JOB).replaceAll("｜", "｜｜"), log(JOB)],
  ["DSML with its token stripped", MARKED.dsml("read_log", JOB).replaceAll(DSML, ""), log(JOB)],
  ["Qwen's XML with Windows line ends", MARKED["qwen-xml"]("read_log", JOB).replaceAll("\n", "\r\n"), log(JOB)],
  [
    "Kimi's section in the singular",
    MARKED["kimi-k2"]("read_log", JOB).replaceAll("tool_calls", "tool_call"),
    log(JOB),
  ],
  ["Python after Llama's tag", '<|python_tag|>[read_log(job="a")]<|eom_id|>', log(JOB)],
  ["DSML that lacks only its opening wrapper", `${dsmlInvoke('{"job": "a"}')}\n</${DSML}tool_calls>`, log(JOB)],
  ...["kimi-k2", "deepseek-v3", "deepseek-v3.1"].map((id) => [
    `${id} without its section's opener`,
    MARKED[id]("read_log", JOB).replace(/^<[^>]+>/, ""),
    log(JOB),
  ]),
  ["Gemma's opener with both bars", MARKED.gemma4("read_log", JOB).replace("<|tool_call>", "<|tool_call|>"), log(JOB)],
  ["DSML with no section, and a JSON body", dsmlInvoke('{"job": "a"}'), log(JOB)],
  [
    "a DSML flag that contradicts the schema",
    dsmlInvoke(`<${DSML}parameter name="lines" string="true">3</${DSML}parameter>`),
    log({ lines: 3 }),
  ],
  ["arguments in a wrapper", MARKED.dsml("read_log", { input: JOB }), log(JOB)],
  ["arguments in a string", MARKED.hermes("read_log", JSON.stringify(JOB)), log(JOB)],
  ["a closer in a JSON string", MARKED.hermes("read_log", { job: "</tool_call>" }), log({ job: "</tool_call>" })],
  [
    "Harmony's recipient in the role",
    '<|start|>assistant to=functions.read_log<|channel|>commentary json<|message|>{"job":"a"}<|call|>',
    log(JOB),
  ],
  ["Mistral's call id", '[TOOL_CALLS]read_log[CALL_ID]a1b2c3d4e[ARGS]{"job":"a"}</s>', log(JOB)],
  ["LFM2 with no brackets", "<|tool_call_start|>read_log(job='a')<|tool_call_end|>", log(JOB)],
  ["null for no arguments", '<|tools_prefix|>[{"get_time": null}]<|tools_suffix|>', [["get_time", {}]]],
  ["Hunyuan's answer tags", `<think>Hm.</think>\n<answer>\n${MARKED.jamba("read_log", JOB)}\n</answer>`, log(JOB)],
  ["Hunyuan's suffixed tags", MARKED["hunyuan-v3"]("read_log", JOB).replaceAll(">", ":opensource>"), log(JOB)],
  ["LongCat's keys and values", MARKED.glm("read_log", JOB).replace(/<\/?/g, "$&longcat_"), log(JOB)],
  [
    "K2's types",
    MARKED["k2-horizon"]("read_log", { other: "[1]" }).replace(
      "</ifm|arg_key>",
      "$&<ifm|arg_type>string</ifm|arg_type>",
    ),
    log({ other: "[1]" }),
  ],
  ["Kimi K3's escaped attribute", MARKED["kimi-k3"]("read_log", { "a&amp;b": "&amp;" }), log({ "a&b": "&amp;" })],
  [
    "Python's escapes",
    String.raw`[read_log(job="\x41\u00e9\d\"", tags=('a', """b"c"""),)]`,
    log({ job: 'Aé\\d"', tags: ["a", 'b"c'] }),
  ],
  [
    "a Python literal as a bare value",
    MARKED.glm("read_log", { tags: "['a']", follow: "True" }),
    log({ tags: ["a"], follow: true }),
  ],
  [
    "a JSON string in Gemma's notation",
    '<|tool_call>call:read_log{job:"a,b:\\"c"}<tool_call|><|tool_response>',
    log({ job: 'a,b:"c' }),
  ],
  [
    "Llama's semicolon",
    '{"name":"read_log","parameters":{}}; {"name":"get_time","parameters":{}}',
    [...log({}), ["get_time", {}]],
  ],
])("%s", (_name, content, calls) => {
  for (const seen of everyWay({ content }, { tools }))
    expect([seen.content.trim(), callsOf(seen)]).toEqual(["", calls]);
});

test.each([
  ["a repeated JSON key", '<tool_call>{"name":"read_log","arguments":{"job":"a","job":"b"}}</tool_call>'],
  ["two names", '<tool_call>{"name":"get_time","tool_name":"read_log"}</tool_call>'],
  ["a repeated element", "<function=read_log><parameter=tags>a</parameter><parameter=tags>b</parameter></function>"],
  ["a missing closer", "<function=read_log><parameter=job>a<parameter=lines>1</parameter></function>"],
  ["a positional argument", "<function_calls>read_log('a')</function_calls>"],
  ["an expression", "<function_calls>read_log(lines=1+1)</function_calls>"],
  ["a recipient that is no function", '<|channel|>commentary to=read_log<|message|>{"job":"a"}<|call|>'],
  ["a header that names another tool", MARKED["muse-atem"]("read_log", JOB).replace("to=read_log", "to=get_time")],
  [
    "nesting past the limit",
    `<tool_call>{"name":"read_log","arguments":{"a":${"[".repeat(9000)}${"]".repeat(9000)}}}</tool_call>`,
  ],
  ["a tool's definition", '{"name":"get_time","parameters":{"type":"object","properties":{}}}'],
])("%s is no call", (_name, content) => {
  for (const seen of everyWay({ content }, { tools })) expect([seen.content, seen.calls]).toEqual([content, []]);
});

test.each(Object.entries(FORMATS))("a long number keeps its digits in %s", (_id, write) => {
  const content = write("read_log", { lines: 777 }).replace("777", "12345678901234567891");
  expect(planned({ content }, { tools }).calls[0].arguments).toContain("12345678901234567891");
});

test("a name that ends its tag may hold spaces", () => {
  const seen = planned({ content: MARKED["qwen-xml"]("get time", {}) }, { tools: [tool("get time")] });
  expect(callsOf(seen)).toEqual([["get time", {}]]);
});

test.each([
  [{ type: ["string", "integer"] }, "7", 7],
  [{ type: ["string", "integer"] }, "true", "true"],
  [{ type: ["string", "null"] }, "none", "none"],
  [{ enum: ["7", 8] }, "7", "7"],
  [{ type: "string" }, '"quoted"', '"quoted"'],
  [{ type: "float" }, "2.5", 2.5],
  [{ $ref: "#/$defs/a~1b" }, "7", 7],
  [{}, "7", 7],
  [undefined, "7", "7"],
])("under %j, the bare value %s is %j", (schema, text, value) => {
  const parameters = { $defs: { "a/b": type("integer") }, properties: { value: schema } };
  const body = JSON.parse(JSON.stringify({ tools: [{ type: "function", function: { name: "set", parameters } }] }));
  expect(callsOf(planned({ content: MARKED.glm("set", { value: text }) }, body))).toEqual([["set", { value }]]);
});
