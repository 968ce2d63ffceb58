import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { apiOfUrl } from "../../src/apis/index.js";
import { RequestFacts } from "../../src/apis/request.js";
import { freePort, scratch, send, serve } from "../support/gateway.js";
import { cli } from "../support/processes.js";
import { every, PATHS, type Reply, wireOf } from "../support/replies.js";

function exampleOf(schema) {
  if (schema.enum) return schema.enum[0];
  if (schema.type === "array") return [exampleOf(schema.items)];
  const scalar = { string: "green", integer: 1, number: 0.5, boolean: true }[schema.type];
  return (
    scalar ?? Object.fromEntries(Object.entries(schema.properties ?? {}).map(([key, one]) => [key, exampleOf(one)]))
  );
}

function soundReply(facts: RequestFacts): Reply {
  const reasoning = facts.thinking === "off" ? "" : "Let me think.";
  const name = ["get_weather", "get_time", "create_order", "create_file", "save_note"].find((one) =>
    facts.allowsCallTo(one),
  );
  if (name && !facts.promptHolds("cloudy") && !facts.promptHolds("Hello!"))
    return { reasoning, calls: [{ name, arguments: JSON.stringify(exampleOf(facts.tool(name).schema)) }] };
  return { reasoning, content: facts.answerSchema ? JSON.stringify(exampleOf(facts.answerSchema)) : "It is green." };
}

type Alter = (
  reply: Reply,
  facts: RequestFacts,
  count: number,
) => Reply | [status: number, message: string, headers?: object];

/** An engine that speaks every API, and alters its sound replies in one way. */
async function engine(alter: Alter = (reply) => reply, models: object[] = [{ id: "served" }]) {
  const seen = [];
  const url = await serve(async (req, res) => {
    if (req.url === "/v1/models") return res.end(JSON.stringify({ data: models }));
    if (req.url === "/api/tags") return res.end(JSON.stringify({ models: [{ name: "served" }] }));
    if (!Object.values(PATHS).includes(req.url)) return res.writeHead(404).end();
    const api = apiOfUrl(req.url);
    const facts = new RequestFacts(api, await json(req));
    const reply = alter(soundReply(facts), facts, seen.push({ facts, headers: req.headers }));
    if (Array.isArray(reply)) res.writeHead(reply[0], reply[2]).end(JSON.stringify({ error: { message: reply[1] } }));
    else send(res, wireOf(api, reply, facts.stream ? every(40) : undefined));
  });
  return { url, seen };
}

async function check(...args: (string | number)[]) {
  const { status, stdout, stderr } = await cli(["check", ...args, "--json"]).done;
  return { status, stderr, ...(stdout && JSON.parse(stdout)) };
}

const misrouted = { reasoning: "It is green." };
const unparsedCalls: Alter = (reply) =>
  reply.calls
    ? {
        content: `<tool_call>\n{"name":"${reply.calls[0].name}","arguments":${reply.calls[0].arguments}}\n</tool_call>`,
      }
    : reply;

test.each(["chat", "responses", "messages", "ollama"])(
  "a sound engine passes on the %s API, in at most 150 requests of every variant",
  async (api) => {
    const { url, seen } = await engine();
    const result = await check(url, "--api", api);
    expect(result).toMatchObject({ status: 0, model: "served", verdict: "pass", findings: [], notes: [] });
    expect(result).toMatchObject({ engine: { name: "unknown", version: null }, fix: null, hazards: {} });
    const counted = result.scenarios.reduce((sum, { requests }) => sum + requests, 0);
    expect(result.stderr).toContain(`sending ${counted} requests to served`);
    expect(counted).toBeGreaterThan(80);
    expect(seen.length).toBeLessThanOrEqual(150);
    const variants = new Set(
      seen.map(({ facts }) => `${facts.api.id} ${facts.model} ${facts.thinking} ${facts.stream}`),
    );
    expect([...variants].sort()).toEqual(
      ["off false", "off true", "on false", "on true"].map((one) => `${api} served ${one}`),
    );
    const modes = new Set(seen.map(({ facts }) => `${facts.toolChoice.mode} ${facts.toolChoice.only ?? ""}`.trim()));
    expect([...modes]).toEqual(api === "ollama" ? ["auto"] : ["auto", "required", "required get_time", "none"]);
    expect(seen.some(({ facts }) => facts.answerSchema?.properties)).toBe(true);
  },
);

test("the verdict says what fails, where, why, and which flag fixes it", async () => {
  const { url } = await engine((reply, facts, count) => (facts.stream ? unparsedCalls(reply, facts, count) : reply));
  const { status, stdout } = await cli(["check", `${url}/v1`, "-n", 1, "--ignore", "tool_choice_ignored"]).done;
  expect(status).toBe(1);
  expect(stdout).toMatch(/^\| one-call +\| 4 +\| FAIL +\| tool_markup_in_content 2\/4 \|$/m);
  expect(stdout.split("\n").slice(0, 9)).toEqual([
    "**FAIL**: 1 finding in 56 replies to 56 requests.",
    "",
    expect.stringMatching(/^- .*tool-call parser is missing or at fault. Unstreamed replies were sound.$/),
    expect.stringMatching(/^ {2}- Seen: `<tool_call>\\n\{"name":"get_weather"/),
    "  - **tool_markup_in_content** (`<tool_call>`) in 7 scenarios; only streamed: 14 of 28",
    expect.stringMatching(/^ {2}- vLLM: .*`--enable-auto-tool-choice --tool-call-parser hermes`/),
    expect.stringMatching(/^ {2}- SGLang: .*`--tool-call-parser qwen`/),
    expect.stringMatching(/^ {2}- Dynamo: .*`--dyn-tool-call-parser hermes`/),
    expect.stringMatching(/^ {2}- llama.cpp: .*`--jinja`/),
  ]);
});

test("a chance kind in one variant of one scenario gets more requests, until it is sure", async () => {
  const isHit = (facts) => facts.promptHolds("Hello!") && facts.stream && facts.thinking === "on";
  const { url } = await engine((reply, facts) => (isHit(facts) ? misrouted : reply));
  const { status, findings, scenarios } = await check(url);
  expect([status, findings]).toMatchObject([1, [{ kind: "misroute", scenarios: ["agent-greeting"] }]]);
  expect(scenarios.filter(({ requests }) => requests > 8)).toMatchObject([{ name: "agent-greeting", requests: 24 }]);
});

test("a model's rare slip, a rare refusal, a busy spell, and thinking that cannot stop are no failure", async () => {
  const { url } = await engine((reply, facts, count) => {
    if (facts.promptHolds("Hello!") && facts.stream) return [400, "The prompt is too long"];
    if (count % 9 === 0) return [count % 2 ? 429 : 503, "Busy", { "retry-after": "0" }];
    return count === 5 ? misrouted : { ...reply, reasoning: "Let me think." };
  });
  const { status, notes } = await check(url);
  expect([status, notes]).toEqual([
    0,
    [
      expect.stringMatching(/refused 4 requests.*too long/),
      expect.stringMatching(/^`misroute` came in 1\//),
      expect.stringMatching(/^Reasoning came back in (\d+) of the \1 replies with thinking off/),
    ],
  ]);
});

test("a scenario that is refused whole fails, unless it is skipped; --max-tokens bounds every request", async () => {
  const { url, seen } = await engine((reply, facts) => (facts.offersTools ? [400, "No tools"] : reply));
  const { findings } = await check(url, "-n", 1, "--max-tokens", 300);
  expect(findings).toMatchObject([{ kind: "refused_request", examples: ["HTTP 400: No tools"] }]);
  expect(new Set(seen.map(({ facts }) => facts.maxTokens))).toEqual(new Set([300]));
  const { status, scenarios } = await check(url, "-n", 1, "--skip", "Tools, json-object", "--skip", "json-schema");
  expect([status, scenarios.map(({ name }) => name)]).toEqual([0, ["plain-chat", "non-ascii-text"]]);
});

test("one 5xx fails it, as does an error that blames the parser; a header's key is not printed", async () => {
  const errors = { 13: [503, "No room for sk-secret"], 15: [400, "error parsing tool call"] };
  const { url } = await engine((reply, _facts, count) => errors[count] ?? reply);
  expect(await check(url, "-n", 1, "--header", "Authorization: Bearer sk-secret")).toMatchObject({
    status: 1,
    findings: [
      { kind: "engine_error", examples: ["error parsing tool call"] },
      { kind: "failed_request", examples: ["HTTP 503: No room for ***"] },
    ],
  });
});

test("a feature that the engine is known to lack is a note", async () => {
  const ignoresNames: Alter = (reply, facts) => (facts.toolChoice.only ? { content: "It is green." } : reply);
  const { url } = await engine(ignoresNames, [{ id: "served", owned_by: "llamacpp" }]);
  expect(await check(url, "-n", 1)).toMatchObject({
    status: 0,
    engine: { name: "llama.cpp" },
    notes: [expect.stringContaining("left out: tool-choice-named, json-object")],
  });
});

test("a strict server gets the spelling that it takes, and is not asked for the others again and again", async () => {
  const strange = ["chat_template_kwargs", "reasoning_effort", "max_tokens", "logprobs"];
  const { url, seen } = await engine((reply, { body }) => (strange.some((key) => key in body) ? [400, "No"] : reply));
  expect(await check(url, "-n", 1)).toMatchObject({
    status: 0,
    notes: [expect.stringContaining("refused a thinking switch"), expect.stringContaining("refused `logprobs`")],
  });
  expect(seen.length).toBeLessThanOrEqual(150);
});

test("where nothing can be judged, the exit code is 2, and the cause is named", async () => {
  const closed = `http://127.0.0.1:${await freePort()}`;
  const cases = [
    [[closed], "connection refused"],
    [[closed, "--model", "m"], "succeeded: connection refused"],
    [[(await engine(() => [401, "No"])).url, "-n", 1], "check the key"],
    [[(await engine(() => ({ reasoning: "Hm", finish: "length" }))).url, "-n", 1], "too little to judge"],
    [[(await engine((reply, _, n) => (n > 9 ? [429, "Wait", { "retry-after": "3600" }] : reply))).url], "too busy"],
    [[closed, "--skip", "zebra"], 'not "zebra"'],
    [[(await engine(undefined, [{ id: "a" }, { id: "b" }])).url], "pick one with --model: a, b"],
    [[(await engine()).url, "-n", 1, "--model", "served", "--baseline", closed], `no request to ${closed} succeeded`],
  ] as const;
  for (const [args, cause] of cases)
    expect(await check(...args)).toEqual({ status: 2, stderr: expect.stringContaining(cause) });
});

test("--baseline fails only what is surely worse, and shows both side by side", async () => {
  const good = await engine();
  const lazy = await engine((reply, facts) => (reply.calls && !facts.forcesCall ? { content: "I will not." } : reply));
  const { status, stdout } = await cli(["check", lazy.url, "--baseline", good.url]).done;
  expect([status, stdout]).toEqual([1, expect.stringContaining("- **fewer_calls** in 5 scenarios")]);
  expect(stdout).toMatch(/^\| no call +\| 40\/56 = 71.4% \(58.5%–81.6%\) \| 0\/56 = 0.0% \(0.0%–6.4%\) +\|$/m);
  const leaky = await engine(unparsedCalls);
  expect((await check(leaky.url, "--baseline", leaky.url, "-n", 1)).status).toBe(0);
  const toolless = await engine((reply, facts) => (facts.offersTools ? [400, "No tools"] : reply));
  expect((await check(toolless.url, "--baseline", good.url, "-n", 1)).findings).toMatchObject([
    { kind: "refused_request" },
    { kind: "failed_request" },
  ]);
});

test("--requests sends every line, each to its own API", async () => {
  const saying = (content: string) => ({ model: "alias", messages: [{ role: "user", content }] });
  const lines = [
    saying("first"),
    { v: 1, api: "messages", request: saying("second"), body: "" },
    { custom_id: "a", url: PATHS.chat, body: saying("third") },
  ];
  const file = join(scratch(), "requests.jsonl");
  writeFileSync(file, lines.map((line) => JSON.stringify(line)).join("\n"));
  const { url, seen } = await engine((reply, facts) => (facts.promptHolds("third") ? misrouted : reply));
  const result = await check(url, "--requests", file, "-n", 5, "--model", "served", "--max-tokens", 77);
  expect(seen.every(({ facts }) => facts.maxTokens === 77 && !facts.body.logprobs)).toBe(true);
  expect(result).toMatchObject({ status: 1, findings: [{ kind: "misroute", scenarios: ["line 3"] }] });
  expect(seen.map(({ facts }) => `${facts.api.id} ${facts.model}`).sort()).toEqual([
    ...Array(10).fill("chat served"),
    ...Array(5).fill("messages served"),
  ]);
});
