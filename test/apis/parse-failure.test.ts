// The messages are from runs of Ollama 0.24 and LiteLLM 1.82, and from the engines' source.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseFailureIn } from "../../src/apis/parse-failure.js";
import { runs } from "../support/property.js";

const REQUEST = { messages: [], tools: [{ type: "function", function: { name: "f" } }] };
const GROUP = ". Received Model Group=a\nAvailable Model Group Fallbacks=None";

const openai = (message: string, code: string | null = null) => JSON.stringify({ error: { message, code } });
/** Go escapes angle brackets. */
const ollama = (error: string) => JSON.stringify({ error }).replaceAll("<", "\\u003c");
const litellm = (prefix: string, inner: string) => openai(`litellm.${prefix}Exception - ${inner}${GROUP}`, "500");

const WRAPPINGS: Record<string, (message: string) => string> = {
  "from Ollama's own API": ollama,
  "from OpenAI's API": openai,
  "behind LiteLLM": (message) => litellm("InternalServerError: InternalServerError: OpenAI", message),
  "behind LiteLLM, which quotes Ollama's body": (message) =>
    litellm("APIConnectionError: Ollama_chat", ollama(message)),
  "behind LiteLLM, which quotes OpenAI's body": (message) =>
    litellm("InternalServerError: InternalServerError: Hosted_vllm", `${openai(message)}\n`),
};

const BARE = [
  "failed to parse JSON: unexpected end of JSON input",
  "invalid character 'P' looking for beginning of value",
  "unexpected end of JSON input",
  "Value looks like object, but can't find closing '}' symbol",
  "tool 'nope' not found",
  "empty function name",
  "EOF",
];

const PLAIN = [
  "incomplete GLM tool call: XML syntax error on line 1: element <arg_value> closed by </tool_call>",
  "mismatched arg_key and arg_value counts: 1 keys, 0 values",
  "expected element type <function> but have <parameter>",
  "failed to parse Laguna JSON tool call: invalid character 'P' looking for beginning of value",
  "empty Laguna tool call name",
  "parse Glimmer call to read: missing ATEM invoke wrapper",
  "Failed to parse reasoning content",
  "1 validation error for list[function-wrap[f()]]\n  Invalid JSON: EOF while parsing",
];

describe.each(Object.entries(WRAPPINGS))("%s", (_name, wrap) => {
  test("a parser's 500 gives the engine's message", () => {
    const messages = [...BARE, ...PLAIN];
    expect(messages.map((message) => parseFailureIn(wrap(message), REQUEST, 500))).toEqual(messages);
  });

  test("Go's bare words are the client's fault with a 400, and a gateway's with a 502", () => {
    const found = [400, 502].flatMap((status) => BARE.map((message) => parseFailureIn(wrap(message), REQUEST, status)));
    expect(found.filter(Boolean)).toEqual([]);
  });

  test("other 500s are not the parser's", () => {
    const others = [
      'POST predict: Post "http://127.0.0.1:4000/completion": EOF',
      "model 'x' not found",
      "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string",
    ];
    expect(others.map((message) => parseFailureIn(wrap(message), REQUEST, 500)).filter(Boolean)).toEqual([]);
  });
});

test("bare words are not blamed on the parser where something else explains them", () => {
  const message = "unexpected end of JSON input";
  const history = { messages: [{ tool_calls: [{ function: { arguments: "{" } }] }] };
  expect(parseFailureIn(openai(message, "unmarshal_response_body_failed"), REQUEST, 500)).toBeUndefined();
  expect(parseFailureIn(openai(message), history, 500)).toBeUndefined();
  expect(parseFailureIn(openai("EOF"), { messages: [] }, 500)).toBeUndefined();
});

test("where a log has no status, the error's type tells", () => {
  const typed = (type: string) => parseFailureIn(JSON.stringify({ error: { message: "empty function name", type } }));
  expect([typed("api_error"), typed("invalid_request_error")]).toEqual(["empty function name", undefined]);
});

test("property: no body or request makes it throw", () => {
  const bodies = fc.oneof(fc.string(), fc.json()).chain((text) => fc.constantFrom(text, litellm("APIError: X", text)));
  fc.assert(
    fc.property(bodies, fc.jsonValue(), (body, request) => parseFailureIn(body, request, 500) === undefined),
    runs(300),
  );
});
