import { describe, expect, test } from "vitest";
import { judgeWire, kindsIn, kindsOf } from "../support/judge.js";
import { type Reply, TOOLS, wireOf } from "../support/replies.js";

const kinds = (content: string) => kindsIn({ content }, { tools: TOOLS });
const CALL = '{"name":"read_log","arguments":{"job":"1"}}';

test.each([
  `{"tool_calls":[${CALL}]}`,
  `{"tool_call":${CALL}}`,
  `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":${CALL}}]}`,
  '{"name":"read_log","parameters {"job":"1"}}',
  '{"name","read_log","parameters":{"job":"1"}}"',
  `{"name":"read_log","parameters':{'job':'1'}}`,
  '{"name":"read_log" "arguments":{"job":"1"}}',
  `{"name":"read_log","arguments":{"job":"${"a line\n".repeat(3)}"}}`,
  '{"name":"read_log","arguments":{"job":"1"}',
  '{"name":"read_log","arguments":{"job":"1",}}',
  "{'name': 'read_log', 'arguments': {'job': '1'}}",
  `functools[\n  ${CALL}\n]`,
  `functools[ ${CALL} ]`,
  '[read_log(job="1")] I will read it.',
  '[\n  read_log(job="1"),\n  get_time()\n]',
  'read_log(job="1")\nget_time()',
  'read_log\n{"job":"1"}',
  'functionread_log\n```json\n{"job":"1"}\n```',
  '[{"read_log": {"job": "1"}}]',
  `function call\n${CALL}`,
  'Let me look. <function name="read_log"><param name="job">1</param></function> Done.',
  `<function_call> ${CALL}`,
  'Let me look.<function_calls>read_log(job="1")</function_calls>',
  "<start_function_call>call:read_log{job:<escape>1<escape>}<end_function_call>",
  `<|action_start|><|plugin|>${CALL}<|action_end|>`,
  `Let me look.<|message_sep|>\n\nfunction call<|role_sep|>\n${CALL}`,
  "<ifm|tool_calls><ifm|tool_call>get_time</ifm|tool_call></ifm|tool_calls>",
  '<atem:function_calls>\n<atem:invoke name="get_time">\n</atem:invoke>\n</atem:function_calls>',
  `<dots_function_call>${CALL}</dots_function_call>`,
  'Let me look.\n<invoke name="read_log">\n<parameter name="job">1</parameter>\n</invoke>',
  '{"name":"functions.read_log","params":{"job":"1"}}',
  '{"tool_uses":[{"recipient_name":"functions.read_log","parameters":{"job":"1"}}]}',
  'read_log({"job":"1"})',
  '>>>read_log\n{"job":"1"}',
  '```tool_code\nprint(default_api.read_log(job="1"))\n```',
  '[Calling tool: read_log({"job":"1"})]',
  '[Tool call: read_log({"job":"1"})]',
  '<｜tool_call＞{"id":"a1","name":"read_log","arguments":{"job":"1"}}\n＜｜tool_outputs_end＞',
  '\n\n "arguments": {"job": "1"}}\n',
  ', "arguments": {"job": "1"}}',
  'Checking.\n "arguments": {"job": "1"}}\n "arguments": {"job": "2"}}\n',
  ` "arguments": {"text": "${"a {long} value ".repeat(20)}"}}\nI have asked for it.`,
  `[TOOL_REQUEST]\n${CALL}\n[END_TOOL_REQUEST]`,
])("a call: %j", (content) => {
  expect(kinds(content)).toEqual(["tool_markup_in_content"]);
});

test.each([
  '{"tool_calls":[]}',
  '{"tool_calls":[{"name":"other","arguments":{}}]}',
  `{"summary":"One call.","tool_calls":[${CALL}]}`,
  '{"type":"function","function":{"name":"read_log","description":"Reads.","parameters":{}}}',
  '{"name":"read_log","parameters":{},"description":"Reads.",}',
  '{"name":"read_log","arguments":{…}} is the form.',
  '{"name":"other","parameters {"job":"1"}}',
  '{"name":"read_log"}',
  "[read_log(job=1)](docs/read_log.md) has the details.",
  "read_log(job=1) reads the log.",
  `For example:\n\`\`\`json\n${CALL}\n\`\`\``,
  'The file has:\n<function name="other"><param name="job">1</param></function>',
  'It ends in `"arguments": {"job": "1"}}`',
  'The log has:\n```\n "arguments": {"job": "1"}}\n```',
  'The piece "arguments": {"job": "1"}} lacks a name.',
  'Send this:\n{"name": "other",\n "arguments": {"job": "1"}}',
  'Add this member:\n"arguments": {"job": "1"}',
  '{"name": "other", "extra arguments": {"job": "1"}}',
  '{"tool_parameters": {"job": "1"}}',
  `{"name": "other",\n${" ".repeat(48)}"parameters": {"job": "1"}}`,
  "Press <escape> to leave.",
  '<sequence>\n<invoke name="callPartner" operation="order">\n</invoke>\n</sequence>',
])("no call: %j", (content) => {
  expect(kinds(content)).toEqual([]);
});

test("JSON that was asked for is an answer, even in the shape of a call", () => {
  const response_format = { type: "json_schema", json_schema: { schema: { required: ["name", "arguments"] } } };
  const messages = [{ role: "user", content: 'Plan one step, as {"name": …, "arguments": …}.' }];
  expect(kindsIn({ content: CALL }, { tools: TOOLS, response_format })).toEqual([]);
  expect(kindsIn({ content: CALL }, { tools: TOOLS, messages, tool_choice: "none" })).toEqual([]);
  expect(kindsIn({ content: CALL }, { tools: TOOLS, tool_choice: "none" })).toEqual(["tool_markup_in_content"]);
});

test("Muse's channels are no calls, though Harmony's look like them", () => {
  const content = "to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Two.";
  expect(kinds(content)).toEqual(["control_token_leak", "think_marker_leak"]);
});

test("Ollama's raw output rightly holds any marker", () => {
  const wire = wireOf("ollama", { content: `<think>Hm.</think><|channel|>final<tool_call>${CALL}</tool_call><|end|>` });
  expect(kindsOf(...judgeWire(wire, { model: "m", prompt: "Hi", raw: true }))).toEqual([]);
  expect(kindsOf(...judgeWire(wire, { model: "m", prompt: "Hi" }))).toContain("tool_markup_in_content");
});

test.each([
  'arguments":{"job":"1"}}',
  '", "arguments": {"job": "1"}}',
  ' "parameters": {"job": "1"}}',
  'I will look.\narguments":{"job":"1"}}\n',
  'It takes "arguments" too. I will look.\n "arguments": {"job": "1"}}',
])("a call's tail starts wherever a token ended: %j", (content) => {
  expect(kinds(content)).toEqual(["tool_markup_in_content"]);
});

test("a call's tail is an answer if no tool was offered, or if it completes the JSON that the request began", () => {
  const content = ' "arguments": {"job": "1"}}';
  const messages = [
    { role: "user", content: "Plan a step." },
    { role: "assistant", content: '{"name": "read_log",' },
  ];
  expect(kindsIn({ content }, { tools: undefined })).toEqual([]);
  expect(kindsIn({ content }, { tools: TOOLS, messages })).toEqual([]);
});

describe("a call in a thought", () => {
  const written = `It should be:\n<tool_call>${CALL}</tool_call>`;
  const thinksOn = `${written}\n\nThat looks right`;
  const calls = [{ name: "read_log", arguments: '{"job":"1"}' }];
  const isReported = (reply: Reply) => kindsIn(reply, { tools: TOOLS }).includes("tool_markup_in_reasoning");

  test.each<[string, Reply]>([
    ["the thought goes on, and the call comes", { reasoning: thinksOn, calls }],
    ["the thought goes on, and an answer comes", { reasoning: thinksOn, content: "It passed." }],
    ["the thought goes on, and ends in code", { reasoning: `${written}\nSo I call \`read_log\``, calls }],
    ["a second draft ends the thought, and the call comes", { reasoning: `${thinksOn}. ${written}`, calls }],
    ["its family never closes a call", { reasoning: 'So:[TOOL_CALLS]read_log[ARGS]{"job":"1"}\nYes, that.', calls }],
  ])("is a draft if %s", (_name, reply) => expect(isReported(reply)).toBe(false));

  test.each<[string, Reply]>([
    ["nothing comes", { reasoning: thinksOn }],
    ["it ends the thought", { reasoning: written, content: "I will look." }],
    ["it ends the thought, though a call comes", { reasoning: `${written}\n<tool_call>${CALL}</tool_call>`, calls }],
    ["it ends the thought after a draft", { reasoning: `${thinksOn}. ${written}`, content: "I will look." }],
    ["the thought ends inside it", { reasoning: `So:\n<tool_call>${CALL}`, content: "I will look." }],
  ])("is lost if %s", (_name, reply) => expect(isReported(reply)).toBe(true));
});
