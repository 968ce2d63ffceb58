import { expect, test } from "vitest";
import { type Api, specOf } from "../../src/apis/index.js";
import type { ReplyEvents } from "../../src/wire/events.js";

const item = (type: string, more = {}) => ({ object: "response", output: [{ type, ...more }] });
const message = (fields: object) => ({ choices: [{ message: fields }] });

test.each<[Api, object, boolean]>([
  ["chat", message({ executed_tools: [{ type: "search" }] }), true],
  ["chat", message({ tool_calls: [{ custom: { name: "sql", input: "" } }] }), false],
  ["responses", item("mcp_call"), true],
  ["responses", item("shell_call_output"), true],
  ["responses", item("apply_patch_call"), false],
  ["responses", item("tool_search_call", { execution: "client" }), false],
  ["messages", { type: "message", content: [{ type: "mcp_tool_use" }] }, true],
  ["messages", { type: "message", content: [{ type: "tool_use", name: "bash" }] }, false],
  ["gemini", { candidates: [{ content: { parts: [{ codeExecutionResult: {} }] } }] }, true],
])("%s: whether the server ran a tool in %j", (api, document, ran) => {
  const fired: unknown[][] = [];
  const events = new Proxy(
    {},
    {
      get:
        (_target, name) =>
        (...args) =>
          fired.push([name, ...args]),
    },
  ) as ReplyEvents;
  specOf(api).reader(events)({ ...document });
  expect(fired.some((event) => event.join() === "sign,0,server_tool")).toBe(ran);
});
