// `scan` on what people already have.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { itemsIn } from "../../src/cli/input/documents.js";
import { atPaths } from "../../src/cli/input/logs/pairs.js";
import { readerOf } from "../../src/cli/judging.js";
import { ReplyFinder } from "../../src/cli/scan/replies.js";
import { budget } from "../../src/wire/budget.js";
import { scratch } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { cli, jsonLines } from "../support/processes.js";
import { damage, runs } from "../support/property.js";
import { bodyOf, chunk, data, EOS, HEALTHY, PATHS, REQUEST, streamed, wireOf } from "../support/replies.js";
import { expectHarVerdicts, expectLitellmVerdicts } from "./logs-verdicts.js";

const FAULT = { reasoning: "Grün." };
const BODY = bodyOf(wireOf("chat", FAULT));
const response = JSON.parse(BODY);
/** With it, the fault is also an `unexpected_reasoning`, which shows that the request was read. */
const request = { ...REQUEST, reasoning_effort: "none" };
const BOTH = ["misroute", "unexpected_reasoning"];
const BLAME = { error: { message: "Failed to parse input at pos 143" } };

const lines = (...values: unknown[]) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const entry = (path: string, content: object, more = {}, sent: object = request) => ({
  request: { method: "POST", url: `https://gateway.test${path}`, postData: { text: JSON.stringify(sent) } },
  response: { status: 200, content, ...more },
});
const har = (...entries: object[]) => JSON.stringify({ log: { version: "1.2", pages: [{}], entries } }, null, 2);
const base64 = (bytes: string | Buffer) => ({ encoding: "base64", text: Buffer.from(bytes).toString("base64") });
const { messages, ...parameters } = request;
const litellm = { call_type: "acompletion", status: "success", messages, model_parameters: parameters, response };
const gemini = (text: string, finishReason?: string) => ({
  candidates: [{ content: { parts: [{ text, thought: true }] }, finishReason }],
});

/** In this process, and so without the flags. */
async function found(content: string | Buffer, options = {}, file = join(scratch(), "f")) {
  writeFileSync(file, content);
  const finder = new ReplyFinder(readerOf({}), options);
  const all = [];
  for await (const items of itemsIn(file)) all.push(...items.flatMap((item) => finder.push(item)));
  return [...all, ...finder.end()];
}
const verdictOf = ({ judgement, problem, skipped }) => problem ?? skipped ?? kindsOf(...judgement.reports);

function scan(files: Record<string, string | Buffer>, ...args: string[]) {
  const cwd = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  return cli(["scan", ...args], { cwd }).done;
}

const LOGS: [string, string, unknown[]][] = [
  [
    "{request, response} lines",
    lines(
      { request, response },
      { request: JSON.stringify(request), response: bodyOf(streamed(FAULT)) },
      { request: { url: PATHS.chat, body: request }, response: { status: 200, body: BODY } },
      {
        request,
        response: [chunk({ reasoning: "Green." }, { finish_reason: "stop" })].map((one) => JSON.parse(one.slice(6))),
      },
      { request, response: { error: { message: "Slow down" } } },
      { request, response: BLAME, status: 500 },
    ),
    [BOTH, BOTH, BOTH, BOTH, "failed request", ["engine_error"]],
  ],
  [
    "a HAR file",
    har(
      entry("/track", { text: "{}" }, {}, { event: "click" }),
      entry("/api/messages", { text: '{"ok":true}' }, {}, { to: "Ada" }),
      entry(PATHS.chat, { text: bodyOf(streamed(FAULT)), mimeType: "text/event-stream" }),
      entry(PATHS.chat, base64(BODY)),
      entry(PATHS.chat, base64(gzipSync(BODY)), { headers: [{ name: "Content-Encoding", value: "gzip" }] }),
      entry("/llm", { text: BODY }),
      entry(PATHS.chat, { text: JSON.stringify(BLAME) }, { status: 500 }),
      entry(PATHS.chat, {}, { status: 429 }),
      entry(PATHS.chat, { size: 900 }),
    ),
    [
      "unrelated",
      "unrelated",
      BOTH,
      BOTH,
      BOTH,
      BOTH,
      ["engine_error"],
      "failed request",
      expect.stringContaining("holds no body"),
    ],
  ],
  [
    "a batch's output",
    lines(
      { id: "b1", custom_id: "a", response: { status_code: 200, request_id: "r", body: response }, error: null },
      { id: "b2", custom_id: "b", response: null, error: { code: "batch_expired", message: "Expired." } },
      { id: "b3", custom_id: "c", response: { status_code: 400, body: { error: { message: "No." } } }, error: null },
    ),
    [["misroute"], "failed request", "failed request"],
  ],
  [
    "LiteLLM's logs",
    lines(
      litellm,
      { call_type: "acompletion", messages: "{}", response: BODY, proxy_server_request: JSON.stringify(request) },
      { ...litellm, status: "failure", response: {}, error_str: `litellm.APIError: ${BLAME.error.message}` },
      { ...litellm, status: "failure", response: null, error_str: "litellm.RateLimitError" },
      { ...litellm, response: BODY.replace("Grün.", "redacted-by-litellm") },
      { ...litellm, response: BODY.replace("Grün.", "a... (litellm_truncated skipped 9 chars) ...z") },
      { ...litellm, response: {} },
      { ...litellm, call_type: "aembedding", response: { data: [] } },
    ),
    [
      BOTH,
      BOTH,
      ["engine_error"],
      "failed request",
      ...Array(2).fill("text redacted or cut by the log"),
      "no reply",
      "unrelated",
    ],
  ],
  [
    "a captured error response",
    lines({ v: 1, api: "chat", status: 500, request, body: JSON.stringify(BLAME) }),
    [["engine_error"]],
  ],
  [
    "an error response from curl -i",
    `HTTP/1.1 500 Oops\r\nserver: x\r\n\r\n${JSON.stringify(BLAME)}`,
    [["engine_error"]],
  ],
  ["Gemini's stream as a list", JSON.stringify([gemini("It is"), gemini(" green.", "STOP")], null, 1), [["misroute"]]],
  [
    "a list of Gemini's replies",
    lines([gemini("Green.", "STOP"), gemini("Red.", "STOP")]),
    [["misroute"], ["misroute"]],
  ],
  ["Gemini's stream as events", data(gemini("It is")) + data(gemini(" green.", "STOP")), [["misroute"]]],
];

test.each(LOGS)("it reads %s", async (_name, content, verdicts) => {
  expect((await found(content)).map(verdictOf)).toEqual(verdicts);
});

test("JSON that is nested too deeply is named, and the rest is read", async () => {
  const deep = `{"call_type":"acompletion","response":${"[".repeat(50_000)}${"]".repeat(50_000)}}\n`;
  expect((await found(deep + lines(litellm))).map(verdictOf)).toEqual(["this JSON is nested too deeply", BOTH]);
});

test("LiteLLM's log of a Responses call keeps the prompt, which may have asked for a marker", async () => {
  const reply = JSON.parse(bodyOf(wireOf("responses", { content: `Green.${EOS} Next.` })));
  const record = { call_type: "aresponses", model_parameters: {}, response: reply };
  const log = lines({ ...record, messages: `What is ${EOS}?` }, { ...record, messages: "Hello" });
  expect((await found(log)).map(verdictOf)).toEqual([[], ["eos_leak"]]);
});

test("Gemini's model is taken from the path", async () => {
  const line = { v: 1, path: "/v1beta/models/g-3:generateContent", body: JSON.stringify(gemini("Green.", "STOP")) };
  expect((await found(lines(line)))[0].judgement.reports).toMatchObject([{ api: "gemini", model: "g-3" }]);
});

test("property: damage to a log never throws, and holds no memory", async () => {
  const file = join(scratch(), "f");
  const formats = fc.constantFrom(undefined, atPaths("response", "request"));
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...LOGS), damage, formats, async ([, content], harm, format) => {
      const all = await found(harm(content), { format }, file);
      // A fault of ours would come out as a problem on line 0.
      expect([all.filter(({ line }) => line === 0), budget.used]).toEqual([[], 0]);
    }),
    runs(300),
  );
});

test("each member of a list, and each entry of a HAR file, has its own line", async () => {
  const list = JSON.stringify([response, response], null, 2);
  const archive = har(entry(PATHS.chat, { text: BODY }), entry(PATHS.chat, { text: BODY }));
  for (const [content, opening] of [
    [list, "  {"],
    [archive, "      {"],
  ]) {
    const starts = content.split("\n").flatMap((text, at) => (text === opening ? at + 1 : []));
    expect((await found(content)).map(({ line }) => line)).toEqual(starts);
  }
});

test("property: a JSON error in a file of many lines is named at its own line", async () => {
  const file = join(scratch(), "f");
  const rows = JSON.stringify([response, { request, response }], null, 2).split("\n");
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: rows.length - 2 }),
      fc.constantFrom(" oops", ' "', ",,"),
      async (at, junk) => {
        const [first] = await found(rows.with(at, rows[at] + junk).join("\n"), {}, file);
        expect(first).toEqual({ line: at + 1, problem: "the JSON that starts on line 1 is invalid here" });
      },
    ),
    runs(60),
  );
});

test("any other log is read by its paths, which the error suggests", async () => {
  const f = lines({ at: 1, "llm.call": { in: request, out: BODY } }, { at: 2, note: "started" });
  expect((await scan({ f }, "f")).stderr).toContain("f:1: this log's format is not known; try --reply-at llm.call.out");
  const { status, stdout } = await scan(
    { f },
    ..."--json --reply-at llm.call.out --request-at llm.call.in f".split(" "),
  );
  expect([status, kindsOf(...jsonLines(stdout))]).toEqual([1, BOTH]);
  expect(await scan({ f }, "--reply-at", "out", "f")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no reply at out"),
  });
});

test("a folder is read to any depth, without what is no log", async () => {
  const files = {
    "logs/b/capture.jsonl.1": BODY,
    "logs/a.json.gz": gzipSync(BODY),
    "logs/request.json": JSON.stringify(request),
    "logs/README.md": "# Logs",
    "logs/.DS_Store": "\0\0",
  };
  const { status, stdout, stderr } = await scan(files, "--json", "logs");
  expect([status, jsonLines(stdout).map(({ file }) => file), stderr]).toEqual([
    1,
    ["logs/a.json.gz", "logs/b/capture.jsonl.1"],
    "parsewatch: passed over: 1 × file not named like a log, 1 × no reply\n",
  ]);
});

test("the engine's message is shown, from a stream or an error response", async () => {
  const f = `${chunk({ reasoning: "Hm." })}error: {"message":"Out of <memory>"}\n\nHTTP/2 500\n\n${JSON.stringify(BLAME)}`;
  const { status, stdout } = await scan({ f }, "f");
  expect([status, stdout.match(/error: {2}.*/g)]).toEqual([
    1,
    ["error:  Out of <memory>", `error:  ${BLAME.error.message}`],
  ]);
});

const captured = (upstream: string, reply) => ({ v: 1, upstream, path: PATHS.chat, body: bodyOf(streamed(reply)) });
const FLEET = lines(
  ...Array(6).fill(captured("a", FAULT)),
  captured("b", { content: `Green.${EOS}` }),
  captured("b", FAULT),
  captured("b", HEALTHY),
);

test("it shows a few examples of each kind, and totals by upstream; --all shows all", async () => {
  const { stdout } = await scan({ f: FLEET }, "f");
  expect(stdout.match(/^f:\d+/gm)).toEqual(["f:1", "f:2", "f:7"]);
  expect(stdout).toMatch(
    /completed, upstream a\n.*^a +m +misroute +6 of 6.*^b +m +misroute +1 of 3.*Not shown above: 5 faulty/ms,
  );
  expect((await scan({ f: FLEET }, "--all", "f")).stdout.match(/^f:\d+/gm)).toHaveLength(8);
});

test("--kind and --upstream filter the replies and the exit code", async () => {
  const { status, stdout } = await scan({ f: FLEET }, ..."--json --kind misroute --upstream b f".split(" "));
  expect([status, jsonLines(stdout).map(({ line }) => line)]).toEqual([1, [8]]);
  expect((await scan({ f: FLEET }, ..."--kind eos_leak --upstream a f".split(" "))).status).toBe(0);
  expect((await scan({ f: FLEET }, "--upstream", "c", "f")).stderr).toContain("there are: a, b");
});

const recorded = (name: string) => gunzipSync(readFileSync(`test/fixtures/logs/${name}.gz`)).toString();

test("a log that LiteLLM wrote gets the wire's verdicts", () => expectLitellmVerdicts(recorded("litellm.jsonl")));

test("a HAR file that Chromium wrote gets the wire's verdicts", () => expectHarVerdicts(recorded("chromium.har")));
