// What the request and the API promise a client: schemas, tool_choice, and the form of a stream.
import { describe, expect, test, vi } from "vitest";
import { parseFailureIn } from "../../src/apis/parse-failure.js";
import { RequestFacts } from "../../src/apis/request.js";
import { ReplyJudge } from "../../src/detect/judge.js";
import { LIMITS } from "../../src/detect/limits.js";
import { vocabularyWith } from "../../src/detect/text/vocabulary.js";
import { judgeWire, kindsIn, kindsOf } from "../support/judge.js";
import { chunk, DONE, data, every, type Reply, sse, TOOLS, tool, wireOf } from "../support/replies.js";

const COUNT = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
const call = (name: string, json = "{}"): Reply => ({ calls: [{ name, arguments: json }] });
const kindsFor = (api, reply: Reply, request: object) =>
  [undefined, every(3)].map((cut) => kindsOf(...judgeWire(wireOf(api, reply, cut), request)).join());

describe.each([
  ["chat", { response_format: { type: "json_schema", json_schema: { schema: COUNT } } }],
  ["chat", { response_format: { type: "json_object", schema: COUNT } }],
  ["chat", { structured_outputs: { json: JSON.stringify(COUNT) } }],
  ["chat", { guided_json: COUNT }],
  ["chat", { json_schema: COUNT }],
  ["responses", { text: { format: { type: "json_schema", schema: COUNT } } }],
  ["messages", { output_config: { format: { type: "json_schema", schema: COUNT } } }],
  ["ollama", { format: COUNT }],
  ["gemini", { generation_config: { response_mime_type: "application/json", response_schema: COUNT } }],
])("structured output, %s %#", (api, request) => {
  test.each([
    [' {"count": 4}\n', ""],
    ['{"count": "4"}', "invalid_structured_output"],
    ['{"count": 4', "invalid_structured_output"],
    ['{"count": 4} Enjoy!', "invalid_structured_output"],
    ["4 herons", "invalid_structured_output"],
  ])("%j", (content, kinds) => expect(kindsFor(api, { content }, request)).toEqual([kinds, kinds]));
});

test.each<[string, Reply, object]>([
  ["a call", { content: "One moment.", ...call("get_time") }, { tools: TOOLS }],
  ["a prefill's end", { content: '"count": 4}' }, { messages: [{ role: "assistant", content: "{" }] }],
  ["a thought that was asked for", { content: "<think>Hm.</think>{}" }, { reasoning_format: "none" }],
  ["JSON that the client's stop string cut", { content: '{"a": 1', choice: { stop_reason: "}" } }, { stop: "}" }],
])("structured output spares %s", (_name, reply, request) => {
  expect(kindsIn(reply, { response_format: { type: "json_object" }, ...request })).toEqual([]);
});

describe.each([
  ["chat", { tools: [{ type: "function", function: { name: "f", parameters: COUNT } }], tool_choice: "required" }],
  [
    "responses",
    { input: [{ type: "additional_tools", tools: [{ name: "f", parameters: COUNT }] }], tool_choice: "required" },
  ],
  ["messages", { tools: [{ name: "f", input_schema: COUNT }], tool_choice: { type: "tool", name: "f" } }],
  [
    "gemini",
    {
      tools: [{ functionDeclarations: [{ name: "f", parameters: COUNT }] }],
      toolConfig: { functionCallingConfig: { mode: "ANY" } },
    },
  ],
])("a demanded call, %s", (api, request) => {
  test.each([
    [call("f", '{"count":4}'), ""],
    [call("f", '{"count":"4"}'), "invalid_tool_arguments"],
    [{ content: "Four." }, "tool_choice_ignored"],
    [{ content: "Fo", finish: "length" }, ""],
  ])("%j", (reply, kinds) => expect(kindsFor(api, reply, request)).toEqual([kinds, kinds]));
});

test.each([
  ["{}", { $ref: "#/$defs/count", $defs: { count: COUNT } }, true],
  ["{}", { properties: COUNT.properties }, false],
  ['{"input":{"arguments":{"count":4}}}', { properties: COUNT.properties }, true],
  ['{"extra":{"count":4}}', { properties: COUNT.properties, additionalProperties: { type: "object" } }, false],
  ['{"count":"4"}', { properties: { count: { type: "integer", enum: ["4", "5"] } } }, false],
])("the arguments %s under %j", (json, parameters, areInvalid) => {
  const tools = [{ type: "function", function: { name: "f", parameters } }];
  expect(kindsIn(call("f", json), { tools })).toEqual(areInvalid ? ["invalid_tool_arguments"] : []);
});

test.each([
  [{ type: "function", function: { name: "read_log" } }, true],
  [{ type: "allowed_tools", allowed_tools: { mode: "auto", tools: [tool("read_log")] } }, true],
  ["NONE", true],
  [{ type: "function", function: { name: "get_time" } }, false],
  [{ type: "web_search" }, false],
  [{}, false],
])("a call to get_time under tool_choice %j", (tool_choice, ignored) => {
  expect(kindsIn(call("get_time"), { tools: TOOLS, tool_choice })).toEqual(ignored ? ["tool_choice_ignored"] : []);
});

describe("the JSON that is kept", () => {
  const request = new RequestFacts("chat", { tools: [{ name: "f", parameters: COUNT }] });
  function judged(padding: number) {
    const judge = new ReplyJudge(vocabularyWith(), () => 0);
    judge.callName(0, 0, "f");
    judge.callArguments(0, 0, `{"text":"${"x".repeat(padding)}"}`);
    judge.finish(0, { ending: "tool_calls", reason: "" });
    const ask = () => judge.verdicts({ request, stream: true, unreadable: false })[0].report;
    return { ask, judge };
  }

  test("is checked once, however often the verdict is asked for", () => {
    const { ask, judge } = judged(LIMITS.keptJson - 20);
    const parse = vi.spyOn(JSON, "parse");
    expect(kindsOf(ask(), ask())).toEqual(["invalid_tool_arguments", "invalid_tool_arguments"]);
    expect([parse.mock.calls.length, judge.allowance.unchecked]).toEqual([1, undefined]);
    parse.mockRestore();
  });

  test("passes unchecked past its limit, and says so", () => {
    const { ask, judge } = judged(LIMITS.keptJson);
    expect(ask()).toMatchObject({ outcome: "completed", anomalies: [] });
    expect(judge.allowance.unchecked.cause).toContain("too large");
  });
});

describe("protocol_violation", () => {
  const piece = (index: number, id?: string, name?: string, json: unknown = "") =>
    chunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
  const texts = (...deltas: string[]) => [...deltas.map((content) => chunk({ content })), STOP];
  const growing = (text: string) => [...text].map((_, end) => text.slice(0, end + 1));
  const STOP = chunk({}, { finish_reason: "stop" });
  const CALLED = chunk({}, { finish_reason: "tool_calls" });

  test.each([
    ["no id", [piece(0, undefined, "f", "{}"), CALLED], true],
    ["a shared id", [piece(0, "a", "f", "{}"), piece(1, "a", "g", "{}"), CALLED], true],
    ["two ids on one index", [piece(0, "a", "f"), piece(0, "b", "f"), CALLED], true],
    ["two calls on one index and id", [piece(0, "a", "f", "{}"), piece(0, "a", "g", "{}"), CALLED], true],
    ["parsed arguments", [piece(0, "a", "f", { n: 1 }), CALLED], true],
    ["cumulative arguments", [piece(0, "a", "f"), ...growing('{"job":1}').map((json) => piece(0, "", "", json))], true],
    ["cumulative text", texts(...growing("The ferry leaves at nine.")), true],
    ["short cumulative text", texts("Hi", "Hi there", "Hi there!"), true],
    ["text after the finish", [...texts("It is"), chunk({ content: " nine." })], true],
    ["an id that comes late", [piece(0, undefined, "f"), piece(0, "a", undefined, "{}"), CALLED], false],
    ["an id in every piece", [piece(0, "a", "f"), piece(0, "a", "", "{"), piece(0, "b", "", "}"), CALLED], false],
    ["a legacy call", [chunk({ function_call: { name: "f", arguments: "{}" } }), CALLED], false],
    ["a laugh", texts("ha", "haha", "hahaha"), false],
    ["a line break after the finish", [...texts("Nine."), chunk({ content: "\n" })], false],
  ])("%s", (_name, frames, violates) => {
    expect(kindsOf(...judgeWire(sse(...frames, DONE))).includes("protocol_violation")).toBe(violates);
  });

  test.each(["responses", "messages"] as const)("%s: a shared id, and two calls on one index", (api) => {
    const wire = wireOf(api, { calls: [...call("f").calls, ...call("f").calls] }, every(9));
    for (const [from, to] of [
      [/(call|toolu)_1/g, "$1_0"],
      [/index":1/g, 'index":0'],
    ] as const) {
      const frames = wire.frames.map((frame) => frame.replace(from, to));
      expect(kindsOf(...judgeWire({ ...wire, frames }))).toContain("protocol_violation");
    }
  });

  test("Perplexity's growing message beside its delta is not one", () => {
    const frames = growing("Nine o'clock").map((content) =>
      chunk({ content: content.at(-1) }, { message: { content } }, { object: "chat.completion" }),
    );
    expect(judgeWire(sse(...frames, STOP))).toMatchObject([{ outcome: "completed", anomalies: [] }]);
  });
});

describe("engine_error", () => {
  test("is only the failed choice's", () => {
    const failed = chunk({}, { index: 1, error: { message: "oom" } });
    const reports = judgeWire(sse(chunk({ content: "Hi" }, { finish_reason: "stop" }), failed, DONE), { n: 2 });
    expect(reports.map((report) => kindsOf(report))).toEqual([[], ["engine_error"]]);
  });

  test("is not an error whose fields are all empty", () => {
    const reply = { choices: [{ message: { content: "Hi" } }], error: { code: "", message: "" } };
    expect(judgeWire(sse(data(reply)))).toMatchObject([{ outcome: "completed", anomalies: [] }]);
  });

  test.each([
    [{ error: { message: "The model produced output that does not match the expected peg-native format" } }, "peg"],
    [{ error: "XML syntax error on line 8: element <function> closed by </parameter>" }, "XML"],
    [{ error: { message: "Unexpected token 12606 while expecting start token 200006" } }, "12606"],
    [{ object: "error", message: "400", type: "Failed to parse fc related info to json format!" }, "fc related"],
    [{ error: { message: "Provider returned error", metadata: { raw: "error parsing tool call: raw='{'" } } }, "raw"],
    [{ error: { message: "Failed to call a function. Please adjust your prompt." } }, "adjust"],
    [{ message: "1 validation error for list[function-wrap[f()]]\n  Invalid JSON: EOF while parsing" }, "EOF"],
    [{ error: { message: "Failed to call a function.", code: "tool_use_failed" } }, "Failed to call"],
  ])("an error status that says %j", (body, words) => {
    expect(parseFailureIn(JSON.stringify(body))).toContain(words);
  });

  test.each([
    "Failed to parse the request body",
    "Failed to initialize samplers: failed to parse grammar",
    "1 validation error: {'loc': ('body', 'n'), 'input': 'Why do I get HarmonyError?'}",
  ])("is not a refused request: %s", (message) => {
    expect(parseFailureIn(JSON.stringify({ error: { message } }))).toBeUndefined();
  });
});

test("a demanded call that the request's own stop string forestalled is not an ignored choice", () => {
  const request = { tools: TOOLS, tool_choice: "required", stop: ["END"] };
  expect(kindsIn({ content: "First,", choice: { stop_reason: "END" } }, request)).toEqual([]);
  expect(kindsIn({ content: "First,", choice: { stop_reason: null } }, request)).toEqual(["tool_choice_ignored"]);
});

test("a stream that died may have had a call's id still to send", () => {
  const opening = chunk({ tool_calls: [{ index: 0, function: { name: "get_time", arguments: "{}" } }] });
  expect(kindsOf(...judgeWire(sse(opening)))).toEqual([]);
  expect(kindsOf(...judgeWire(sse(opening, chunk({}, { finish_reason: "tool_calls" }), DONE)))).toEqual([
    "protocol_violation",
  ]);
});
