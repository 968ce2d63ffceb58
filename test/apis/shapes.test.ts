// Replies and requests in a shape that only some servers use.
import { expect, test } from "vitest";
import { type Api, apiOfUrl } from "../../src/apis/index.js";
import { RequestFacts } from "../../src/apis/request.js";
import { judgeWire, kindsOf } from "../support/judge.js";
import { HEALTHY, REQUEST, type Reply, TOOLS, wireOf } from "../support/replies.js";

function verdict(api: Api, body: object, request: object = {}): string {
  const wire = { api, type: "application/json", frames: [JSON.stringify(body)] };
  const [report] = judgeWire(wire, { ...REQUEST, tools: TOOLS, ...request });
  return [report.outcome, ...kindsOf(report)].join(", ");
}

const whole = (api: Api, reply: Reply) => JSON.parse(wireOf(api, reply).frames[0]);
const CALL = { name: "get_time", arguments: "{}" };

test("a whole reply with no choices is empty, unless a filter stopped the prompt", () => {
  const body = { ...whole("chat", HEALTHY), choices: [] };
  const prompt_filter_results = [{ content_filter_results: { violence: { filtered: true } } }];
  expect(verdict("chat", body)).toBe("completed, empty_response");
  expect(verdict("chat", { ...body, prompt_filter_results })).toBe("filtered");
});

test("a message whose content is null is empty, unless it is a refusal", () => {
  const body = { ...whole("messages", HEALTHY), content: null };
  expect(verdict("messages", body)).toBe("completed, empty_response");
  expect(verdict("messages", { ...body, stop_reason: "refusal" })).toBe("filtered");
});

test("a message's stop reason must agree with its calls, unless the call was forced", () => {
  const endsTurn = { ...whole("messages", { calls: [CALL] }), stop_reason: "end_turn" };
  const promisesCall = { ...whole("messages", HEALTHY), stop_reason: "tool_use" };
  expect(verdict("messages", endsTurn)).toBe("completed, finish_reason_mismatch");
  expect(verdict("messages", promisesCall)).toBe("completed, finish_reason_mismatch");
  expect(verdict("messages", endsTurn, { tool_choice: { type: "any" } })).toBe("completed");
});

test.each([
  ["chat", { parallel_tool_calls: false }],
  ["responses", { parallel_tool_calls: false }],
  ["messages", { tool_choice: { type: "auto", disable_parallel_tool_use: true } }],
])("%s: two calls ignore a request for one at a time", (api: Api, request) => {
  expect(verdict(api, whole(api, { calls: [CALL, CALL] }), request)).toBe("completed, tool_choice_ignored");
  expect(verdict(api, whole(api, { calls: [CALL] }), request)).toBe("completed");
});

test("Cloudflare's parsed answer is checked against its schema", () => {
  const response_format = { type: "json_schema", json_schema: { schema: { required: ["green"] } } };
  const answering = (content: object) => ({ choices: [{ message: { content }, finish_reason: "stop" }] });
  expect(verdict("chat", answering({ green: true }), { response_format })).toBe("completed");
  expect(verdict("chat", answering({ red: true }), { response_format })).toBe("completed, invalid_structured_output");
});

const candidate = (finishReason: unknown) => ({
  candidates: [{ content: { parts: [{ text: "Yes." }] }, finishReason }],
});

test.each([
  [1, {}, "completed"],
  [2, {}, "truncated"],
  [9, {}, "filtered"],
  [9, { createTime: "2026-01-01T00:00:00Z" }, "completed, malformed_tool_call"],
])("Gemini's finish reason %i, in a reply with %j, is %s", (reason, more, expected) => {
  expect(verdict("gemini", { ...candidate(reason), ...more })).toBe(expected);
});

test.each([
  [{ responseFormat: { text: { mimeType: "APPLICATION_JSON" } } }, "completed, invalid_structured_output"],
  [{ responseMimeType: "application/json", responseFormat: [{ text: { mimeType: "TEXT_PLAIN" } }] }, "completed"],
])("Gemini's responseFormat replaces responseMimeType: %j", (generationConfig, expected) => {
  expect(verdict("gemini", candidate("STOP"), { generationConfig })).toBe(expected);
});

test("Vertex AI's raw routes are Messages for Anthropic's models alone, and name the model", () => {
  const url = (rest: string) => `/v1/projects/p/locations/l/publishers/${rest}`;
  const streaming = url("anthropic/models/claude-opus-4@20250514:streamRawPredict?alt=sse");
  expect(apiOfUrl(streaming)).toBe("messages");
  expect(new RequestFacts("messages", {}, streaming).model).toBe("claude-opus-4@20250514");
  expect(apiOfUrl(url("anthropic/models/claude-opus-4:rawPredict"))).toBe("messages");
  expect(apiOfUrl(url("anthropic/models/count-tokens:rawPredict"))).toBeUndefined();
  expect(apiOfUrl(url("mistralai/models/codestral:rawPredict"))).toBeUndefined();
});
