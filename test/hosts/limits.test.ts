import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { parsewatch } from "../../src/index.js";
import { budget } from "../../src/wire/budget.js";
import { MAX_BYTES } from "../../src/wire/limits.js";
import { collectGarbage, gateway, observer, post, send, serve, until } from "../support/gateway.js";
import { kindsOf, startWatch } from "../support/judge.js";
import {
  bodyOf,
  chunk,
  EOS,
  every,
  MISROUTED,
  PATHS,
  REQUEST,
  sse,
  streamed,
  tool,
  whole,
  wireOf,
} from "../support/replies.js";

const MIB = 2 ** 20;
const call = (json: string) => ({ calls: [{ name: "write", arguments: json }] });
const many = (count: number, frame: (index: number) => string) =>
  sse(...Array.from({ length: count }, (_, at) => frame(at)));

describe("past a limit the reply is forwarded, unwatched and counted", () => {
  test.each([
    ["an event", () => streamed({ content: "a".repeat(MAX_BYTES.event) }, whole)],
    ["a whole reply", () => wireOf("chat", { content: "a".repeat(MAX_BYTES.reply) })],
    ["a call's arguments", () => streamed(call(`"${"a".repeat(16 * MIB)}"`), every(MIB))],
    ["their depth", () => streamed(call("[".repeat(257)))],
    ["choices", () => many(129, (index) => chunk({ content: "a" }, { index }))],
    ["calls", () => many(1025, (index) => chunk({ tool_calls: [{ index, function: { name: "f" } }] }))],
  ])("%s", async (_name, make) => {
    const { play, errors } = await gateway();
    const wire = make();
    const { text, reports } = await play(wire);
    expect(text === bodyOf(wire)).toBe(true);
    expect(reports).toMatchObject([{ outcome: "unreadable" }]);
    expect([await errors("limit"), budget.used]).toEqual([1, 0]);
  });

  test.each([
    ["inflated size", 129, randomBytes(4000).toString("hex")],
    ["how much it inflates", 17, ""],
  ])("%s", async (_name, mebibytes, noise) => {
    const { play, errors } = await gateway();
    const bomb = Buffer.concat(Array(mebibytes).fill(gzipSync(`:${noise.padEnd(MIB, "a")}\n`)));
    const { bytes, report } = await play((_req, res) => res.set("content-encoding", "gzip").end(bomb));
    expect([bytes.equals(bomb), report.outcome, await errors("limit"), budget.used]).toEqual([
      true,
      "unreadable",
      1,
      0,
    ]);
  });

  test("a request: its reply is still watched", async () => {
    const { options, take, errors } = observer();
    const tap = parsewatch(options);
    const url = await serve((req, res) =>
      tap(req, res, () => req.resume().on("end", () => send(res, streamed(MISROUTED)))),
    );
    await post(url + PATHS.chat, { ...REQUEST, image: "a".repeat(MAX_BYTES.request) });
    expect(kindsOf(...(await take()))).toContain("misroute");
    expect([await errors("limit"), budget.used]).toEqual([1, 0]);
  });

  test("the process's budget", async () => {
    const { play, errors } = await gateway();
    budget.reserve(MAX_BYTES.budget - 1000);
    onTestFinished(() => budget.release(MAX_BYTES.budget - 1000));
    const wire = wireOf("chat", { content: "a".repeat(2000) });
    expect(await play(wire)).toMatchObject({ text: bodyOf(wire), report: { outcome: "unreadable" } });
    expect(await errors("memory")).toBeGreaterThan(0);
  });
});

test("arguments that are kept for their schema draw on the budget, and give way when it is nearly full", async () => {
  const { play, stall, errors } = await gateway();
  const request = { ...REQUEST, tools: [tool("write", { text: { type: "number" } })] };
  const wire = streamed(
    call(JSON.stringify({ text: Array.from({ length: 20_000 }, (_, at) => at).join() })),
    every(500),
  );
  expect([kindsOf((await play(wire, request)).report), budget.used]).toEqual([["invalid_tool_arguments"], 0]);

  const taken = MAX_BYTES.budget * 0.75 - 10_000;
  budget.reserve(taken);
  const { report } = await play(wire, request).finally(() => budget.release(taken));
  expect([report.outcome, report.anomalies, await errors("memory"), budget.used]).toEqual(["completed", [], 1, 0]);

  const { res } = await stall(wire.frames.slice(0, -9).join(""), request);
  expect(budget.used).toBeGreaterThan(200_000);
  res.destroy();
  await until(() => budget.used === 0);
});

test("what users really bring is under the limits", async () => {
  const { play, total } = await gateway();
  const file = JSON.stringify({ text: "line\n".repeat(MIB / 5) });
  const image = { type: "image_url", image_url: { url: `data:image/png;base64,${"A".repeat(20 * MIB)}` } };
  const request = { ...REQUEST, messages: [{ role: "user", content: [image] }] };
  const { report } = await play(
    streamed({ reasoning: `${" word".repeat(100_000)}${EOS}`, ...call(file) }, every(50)),
    request,
  );
  expect([report.outcome, kindsOf(report), await total("internal_errors_total")]).toEqual([
    "completed",
    ["eos_leak"],
    0,
  ]);
});

test("a long loop that was compressed whole is still judged", async () => {
  const { frames } = streamed({ reasoning: " again".repeat(150_000), finish: "length" }, every(6));
  const body = gzipSync(frames.join(""));
  const { report } = await (await gateway()).play((_req, res) => res.set("content-encoding", "gzip").end(body));
  expect(kindsOf(report)).toEqual(["repetition_loop"]);
});

test("a long model name is cut, and loses its control characters", async () => {
  const { report } = await (await gateway()).play(
    sse(chunk({ content: "a" }, {}, { model: `a\nb${"c".repeat(500)}` })),
  );
  expect(report.model).toBe(`a_b${"c".repeat(125)}`);
});

test("an open stream holds under 20 KB, however much text it has carried", () => {
  const text = 'Some `code`, a <think> tag, <|new_token|> and "quotes".\n'.repeat(40);
  const frames = streamed({
    reasoning: text,
    content: text,
    finish: null,
  }).frames;
  const heap = () => collectGarbage() ?? process.memoryUsage().heapUsed + process.memoryUsage().external;
  const openStream = () => {
    const { watch } = startWatch("chat", "text/event-stream");
    for (const frame of frames) watch.write(frame);
    return watch;
  };
  for (let count = 0; count < 50; count++) openStream().cancel();
  const before = heap();
  const watches = Array.from({ length: 300 }, openStream);
  expect((heap() - before) / watches.length).toBeLessThan(20_000);
  for (const watch of watches) watch.cancel();
});
