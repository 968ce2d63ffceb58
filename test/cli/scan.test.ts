import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { itemsIn } from "../../src/cli/input/documents.js";
import { readerOf } from "../../src/cli/judging.js";
import { ReplyFinder } from "../../src/cli/scan/replies.js";
import { SPECS } from "../../src/detect/kinds.js";
import { budget } from "../../src/wire/budget.js";
import { scratch } from "../support/gateway.js";
import { kindsOf } from "../support/judge.js";
import { cli, jsonLines } from "../support/processes.js";
import { damage, runs } from "../support/property.js";
import {
  APIS,
  bodyOf,
  EOS,
  every,
  HEALTHY,
  MISROUTED,
  PATHS,
  REQUEST,
  type Reply,
  streamed,
  wireOf,
} from "../support/replies.js";

const STREAM = bodyOf(streamed(MISROUTED));
const PRETTY = JSON.stringify(JSON.parse(bodyOf(wireOf("chat", MISROUTED))), null, 2);
const HEAD = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const captured = (reply: Reply, more = {}) =>
  `${JSON.stringify({ v: 1, path: PATHS.chat, request: REQUEST, body: bodyOf(streamed(reply)), ...more })}\n`;

function scan(files: Record<string, string | Buffer>, ...args: string[]) {
  const cwd = scratch();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return cli(["scan", ...args], { cwd }).done;
}

describe("a reply as people save it", () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const saved = {
    "curl -N": STREAM,
    "curl -i": HEAD + STREAM,
    "pretty-printed": PRETTY,
    "byte-order mark": `\ufeff${PRETTY}`,
    "UTF-16": utf16(STREAM),
    "UTF-16, big-endian": utf16(PRETTY).swap16(),
    "blank lines added": `\n\n${STREAM.replaceAll("\n", "\n\n")}`,
    "blank lines lost": STREAM.replaceAll("\n\n", "\n"),
    gzip: gzipSync(captured(MISROUTED)),
  };

  test("gives the same result in every form", async () => {
    const { status, stdout, stderr } = await scan(saved, "--json", ...Object.keys(saved));
    expect([status, stderr]).toEqual([1, ""]);
    const results = jsonLines(stdout).map((report) => [report.file, kindsOf(report)]);
    expect(results).toEqual(Object.keys(saved).map((name) => [name, ["eos_leak", "misroute"]]));
  });

  test("on standard input, one behind another, in any API", async () => {
    const wires = APIS.flatMap((api) => [wireOf(api, MISROUTED, every(5)), wireOf(api, MISROUTED)]);
    const { stdout } = await cli(["scan", "--json", "-"], { input: wires.map(bodyOf).join("") }).done;
    expect(jsonLines(stdout).map((report) => [report.api, report.stream, report.anomalies.length])).toEqual(
      wires.map(({ api, type }) => [api, type !== "application/json", 2]),
    );
  });
});

test("a Messages stream breaks the protocol if its events have no names, and not for blank lines after them", async () => {
  const body = bodyOf(wireOf("messages", HEALTHY, every(5)));
  const files = { unnamed: body.replace(/^event: .*\n/gm, ""), spaced: body.replaceAll("\n", "\n\n") };
  const { stdout } = await scan(files, "--json", "unnamed", "spaced");
  expect(jsonLines(stdout).map((report) => kindsOf(report))).toEqual([["protocol_violation"], []]);
});

test("a finding has its timeline, place and remedy, and the rates follow", async () => {
  const { stdout } = await scan({ f: captured(HEALTHY) + captured({ content: `Green.\x1b[2J\u202e${EOS}` }) }, "f");
  expect(stdout).toBe(`f:2  m, chat, streamed, completed
  start → content → end
  eos_leak: ${EOS} in content at offset 11
    text:   Green.\\u001b[2J\\u202e${EOS}
    remedy: ${SPECS.eos_leak.remedy}

model  kind      replies  rate
m      eos_leak  1 of 2   50.0%

2 replies (2 completed); 1 with anomalies.
`);
});

test("healthy replies exit with 0", async () => {
  const { status, stdout } = await scan({ f: captured(HEALTHY, { id: "mine" }) }, "--json", "f");
  expect([status, jsonLines(stdout)]).toMatchObject([0, [{ file: "f", line: 1, id: "mine", anomalies: [] }]]);
});

test("a bad line is named, and the rest is still scanned", async () => {
  const lines = [captured(MISROUTED), '{"v":1,"bo\n', captured(HEALTHY, { v: 2 }), captured(MISROUTED)];
  const { status, stdout, stderr } = await scan({ f: lines.join("") }, "--json", "missing", "f");
  expect([status, jsonLines(stdout).map(({ line }) => line)]).toEqual([2, [1, 4]]);
  expect(stderr.trim().split("\n")).toEqual([
    "parsewatch: missing: no such file or directory",
    "parsewatch: f:2: the JSON that starts here is invalid or cut short",
    "parsewatch: f:3: capture format 2 is not known to this release, which reads format 1",
  ]);
});

test.each([
  ["holds no reply", ""],
  ["this is a request", JSON.stringify(REQUEST)],
  ["HTTP 429", 'HTTP/2 429\n\n{"error":"slow down"}'],
  ["not valid UTF-8", Buffer.from(PRETTY.replace("green", "grün"), "latin1")],
  ["gzip data is damaged", gzipSync(STREAM).subarray(0, 60)],
  ["JSON has no NaN", '{"choices": [], "logprob": -Infinity}'],
  ["invalid here; JSON has no NaN", '{\n"choices": [],\n"cost": NaN\n}'],
  ["no comma before a closing", '{\n  "choices": [],\n}'],
  ["this is a zip file", "PK\x03\x04"],
])("the cause is named: %s", async (cause, content) => {
  expect(await scan({ f: content }, "f")).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});

test("--request, --dialects and --ignore shape the verdict", async () => {
  const files = {
    reply: bodyOf(streamed({ reasoning: "Green.[[fin]]" })),
    request: JSON.stringify({ ...REQUEST, reasoning_effort: "none" }),
    dialects: JSON.stringify([{ id: "mine", eos: ["[[fin]]"] }]),
  };
  const { stdout } = await scan(
    files,
    ..."--json --request request --dialects dialects --ignore m=misroute reply".split(" "),
  );
  expect(kindsOf(...jsonLines(stdout))).toEqual(["eos_leak", "unexpected_reasoning"]);
});

test("property: damage to a file never throws, and spares the capture line before it", async () => {
  const file = join(scratch(), "f");
  const texts = [
    HEAD + STREAM,
    PRETTY,
    captured(HEALTHY),
    ...APIS.map((api) => bodyOf(wireOf(api, HEALTHY, every(9)))),
  ];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...texts), damage, async (text, harm) => {
      writeFileSync(file, Buffer.concat([Buffer.from(captured(MISROUTED)), harm(text)]));
      const finder = new ReplyFinder(readerOf({}));
      const found = [];
      for await (const items of itemsIn(file)) found.push(...items.flatMap((item) => finder.push(item)));
      found.push(...finder.end());
      expect([kindsOf(...found[0].judgement.reports), budget.used]).toEqual([["eos_leak", "misroute"], 0]);
    }),
    runs(300),
  );
});

test("a capture file in format 1 opens whole", async () => {
  const { status, stdout } = await cli(["scan", "--json", "test/fixtures/capture-v1.jsonl"]).done;
  const reports = jsonLines(stdout).map((report) => [report.api, ...kindsOf(report)]);
  expect([status, reports]).toEqual([
    1,
    [
      ["chat", "misroute"],
      ["messages", "think_marker_leak"],
    ],
  ]);
});

test("--group-by splits the totals by an attribute and by fingerprint, the worst first", async () => {
  const line = (reply: Reply, tenant: unknown, build: string) => {
    const body = JSON.stringify({ ...JSON.parse(bodyOf(wireOf("chat", reply))), system_fingerprint: build });
    return captured(reply, { body, attributes: { tenant }, trace_id: "4bf9" });
  };
  const lost = { reasoning: "Green." };
  const f = line(HEALTHY, 7, "old") + line(lost, "zed\x1b", "new").repeat(2) + line(lost, undefined, "new");
  const { stdout, stderr } = await scan({ f }, ..."f --group-by tenant --group-by fingerprint".split(" "));
  expect([stderr, /^tenant.*?\n\n/ms.exec(stdout)[0]]).toEqual([
    "",
    `tenant  fingerprint  model  kind      replies  rate
zed_    new          m      misroute  2 of 2   100.0%
-       new          m      misroute  1 of 1   100.0%
7       old          m      none      0 of 1   0.0%

`,
  ]);
  expect((await scan({ f }, "f", "--group-by", "constructor")).stderr).toContain('no reply has "constructor"');
  const [first] = jsonLines((await scan({ f }, "f", "--json")).stdout);
  expect(first).toMatchObject({ attributes: { tenant: 7 }, traceId: "4bf9" });
});

test("among thousands of tenants, the one that is hurt most heads the totals", async () => {
  const tenants = Array.from({ length: 2000 }, (_, tenant) => captured(HEALTHY, { attributes: { tenant } }));
  const f = tenants.join("") + captured({ reasoning: "Green." }, { attributes: { tenant: "last" } });
  expect((await scan({ f }, "f", "--group-by", "tenant")).stdout).toMatch(/rate\nlast .*… and 1501 more groups/s);
});

test("a stream that ends early is a stream_cut only if its capture line says so", async () => {
  const body = streamed(HEALTHY).frames.slice(0, 3).join("");
  const anomalies = [{ kind: "stream_cut" }];
  const lines = [{ body }, { body, anomalies }, { body: `${body}data: {"cho`, anomalies }, { anomalies }];
  const f = lines.map((more) => captured(HEALTHY, more)).join("") + body;
  const reports = jsonLines((await scan({ f }, "--json", "f")).stdout);
  expect(reports.map((report) => [report.outcome, ...kindsOf(report)])).toEqual([
    ["interrupted"],
    ["interrupted", "stream_cut"],
    ["interrupted", "stream_cut"],
    ["completed"],
    ["interrupted"],
  ]);
});

describe("--repair", () => {
  const LEAK = { reasoning: "Hm.", content: `Green.${EOS}` };
  const tools = [{ type: "function", function: { name: "run", parameters: { type: "object" } } }];
  const content = 'Cleaning.\n<tool_call>\n{"name": "run", "arguments": {"cmd": "ls"}}\n</tool_call>';
  const f = captured(HEALTHY) + captured(LEAK) + captured({ content }, { request: { ...REQUEST, tools } });

  test("shows what the client would have got, and still exits with 1", async () => {
    const { status, stdout } = await scan({ f }, "--repair", "f");
    expect(status).toBe(1);
    expect(stdout).toContain("  repair mends: eos_leak\n    answer: Green.\n");
    expect((await scan({ f: captured({}) }, "--repair", "f")).stdout).toContain("repair leaves it as it is");
    expect(stdout).toMatch(/ {4}call: {3}run \{"cmd": ?"ls"\}.*Repair would mend 2 of those/s);
  });

  test.each([
    [[], ["eos_leak", "tool_markup_in_content"]],
    [["--repair-kind", "eos_leak"], ["eos_leak"]],
    [["--ignore", "eos_leak"], ["tool_markup_in_content"]],
  ])("with %j it mends %j", async (flags, kinds) => {
    const lines = jsonLines((await scan({ f }, "--json", "--repair", ...flags, "f")).stdout);
    expect(lines.flatMap((line) => (line.mended ? line.repairs : []))).toEqual(kinds);
  });

  test("mends a reply in any API but Gemini, saved without its request, whole or streamed", async () => {
    const wires = APIS.flatMap((api) => [wireOf(api, LEAK, every(5)), wireOf(api, LEAK)]);
    const { stdout } = await scan({ f: wires.map(bodyOf).join("") }, "--json", "--repair", "f");
    expect(jsonLines(stdout).map(({ mended }) => mended)).toEqual(
      wires.map(({ api }) => (api === "gemini" ? undefined : { reasoning: "Hm.", content: "Green.", calls: [] })),
    );
  });

  test("reads on after a stream that was cut, or ended in an error", async () => {
    const { frames } = streamed({ content: `Green.${EOS} And then some more words.` });
    const cut = frames.slice(0, -2).join("");
    const files = { f: `${captured(LEAK, { body: cut })}${cut}error: {"message":"No."}\n\n${captured(LEAK)}` };
    const { status, stdout, stderr } = await scan(files, "--json", "--repair", "f");
    expect([status, stderr, jsonLines(stdout)[2].repairs]).toEqual([1, "", ["eos_leak"]]);
  });

  test.each([
    ["--repair-tool run", "need --repair"],
    ["--repair --repair-kind gibberish", "--repair-kind must be one of"],
  ])("%s is refused", async (flags, cause) => {
    const result = await scan({ f }, ...flags.split(" "), "f");
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
  });
});
