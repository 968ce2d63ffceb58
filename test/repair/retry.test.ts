import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRepairer, repair } from "../../src/repair/index.js";
import { budget } from "../../src/wire/budget.js";
import { observer, send, serve, until } from "../support/gateway.js";
import { anyCut, runs } from "../support/property.js";
import { chunk, DONE, EOS, every, HEALTHY, PATHS, streamed } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";
import { ask, fetchFrom, NOWHERE, receive } from "./clients.js";
import { engine, FORMS, type Form, framesOf, playing, requestOf, STREAMS, type Turn } from "./engine.js";

const GOOD = { reasoning: "Second.", content: "Green." };
const LOST = { reasoning: "First." };
const LOOP = { reasoning: "Let me look at the walrus log again. ".repeat(1500), finish: "length" };
const STUCK = { reasoning: 'Look.<tool_call>{"name":"read_log","arguments":{"job":"7"}}</tool_call>' };
const calling = (job: unknown, content?: string) => ({
  content,
  calls: [{ name: "read_log", arguments: JSON.stringify({ job }) }],
});
const CHAT: Form = { api: "chat", stream: true };
const NEVER = new Promise(() => undefined);

function retrying(retry = {}, options = {}) {
  const seen = observer();
  const repairer = createRepairer({ ...seen.options, kinds: [], retry: { times: 2, ...retry }, ...options });
  const results = () =>
    Promise.all(
      ["recovered", "failed", "skipped"].map(async (result) => (await seen.total("retries_total", { result })) ?? 0),
    );
  return { ...seen, fetch: repairer.fetch, results };
}

async function play(form: Form, turns: Parameters<typeof playing>[1], retry?: object, options?: object) {
  const [seen, { fetch, tries }] = [retrying(retry, options), playing(form, turns, every(9))];
  return { ...(await receive(form, seen.fetch(fetch))), ...seen, tries };
}

describe.each(FORMS)("$api, stream $stream", (form) => {
  test("a healthy reply is asked for once, and keeps its bytes", async () => {
    const frames = framesOf(form, { ...HEALTHY, ...calling("7", "One moment.") });
    const { fetch, tries } = engine(form, () => frames);
    const response = await fetchFrom(form, retrying({ holdMs: 9000 }, { kinds: undefined }).fetch(fetch));
    expect([await response.text(), tries.length]).toEqual([frames.join(""), 1]);
  });

  test("two faults and then an answer make one reply, and each try is counted", async () => {
    const { reasoning, content, tries, results, total, reply } = await play(form, [LOST, {}, GOOD]);
    expect([reasoning, content]).toEqual([form.stream ? "First.Second." : "Second.", "Green."]);
    expect(new Set(await Promise.all(tries.map(({ request }) => request.text()))).size).toBe(1);
    expect([await results(), await total("responses_total")]).toEqual([[1, 1, 0], 3]);
    expect(
      await total("retries_total", { kind: "misroute", result: "failed", model: "m", upstream: "127.0.0.1:9" }),
    ).toBe(1);
    if (form.api === "responses") expect(reply).toMatchObject({ id: "resp_3", usage: { output_tokens: 3 } });
    if (form.api === "messages") expect(reply.usage.output_tokens).toBe(3);
  });

  test("a bad call never goes out, nor the good one beside it", async () => {
    const both = { calls: [...calling("7").calls, ...calling(7).calls] };
    expect((await play(form, [both, calling("8")])).calls).toEqual([["read_log", { job: "8" }]]);
  });

  test.each([503, new TypeError("fetch failed")])(
    "after %s the client gets the reply before, mended",
    async (failure) => {
      const { content, results, total } = await play(form, [LOST, failure], {}, { kinds: ["misroute"] });
      expect([content, await results(), await total("repairs_total")]).toEqual(["First.", [0, 1, 0], 1]);
    },
  );

  test("what can be mended is not retried, but a misroute is", async () => {
    expect(await play(form, [STUCK], {}, { kinds: undefined })).toMatchObject({
      finish: "tool_calls",
      tries: { length: 1 },
    });
    const { content, total } = await play(form, [LOST, GOOD], {}, { kinds: undefined });
    expect([content, await total("repairs_total")]).toEqual(["Green.", undefined]);
    expect(await play(form, [LOST], {}, { kinds: undefined })).toMatchObject({
      content: "First.",
      tries: { length: 3 },
    });
  });
});

describe.each(STREAMS)("$api", (form) => {
  test("an answer that has gone out is not retried, unless `holdMs` kept it", async () => {
    const turns = [calling(7, "One moment."), calling("7", "Reading.")];
    expect(await play(form, turns)).toMatchObject({ content: "One moment.", tries: { length: 1 } });
    expect(await play(form, turns, { holdMs: 60_000 })).toMatchObject({ content: "Reading.", tries: { length: 2 } });
  });

  test("blank text does not commit, nor does a thought that is moved out of the answer", async () => {
    expect((await play(form, [{ ...LOST, content: "\n\n" }, GOOD])).content.trim()).toBe("Green.");
    const thinking = calling(7, "<think>Let me call it.</think>");
    expect((await play(form, [thinking, calling("7")], {}, { kinds: undefined })).calls).toEqual([
      ["read_log", { job: "7" }],
    ]);
  });

  test("an error in mid-thought is retried", async () => {
    expect((await play(form, [{ ...LOST, error: "Failed to parse input at pos 3" }, GOOD])).content).toBe("Green.");
  });

  test("a loop is cut, and its connection closed", async () => {
    const { content, tries, total } = await play(form, [LOOP, GOOD]);
    expect([content, tries[0].isOpen, await total("anomalies_total", { kind: "repetition_loop" })]).toEqual([
      "Green.",
      false,
      1,
    ]);
    expect(tries[0].sent * 9).toBeLessThan(17_000);
  });

  test("a cut loop that cannot be retried ends as at the token limit", async () => {
    expect(await play(form, [LOOP, 503])).toMatchObject({ content: "", finish: "length" });
  });

  test("a retry that dies in mid-thought gives way to the reply before", async () => {
    const dying = [...framesOf(form, GOOD, every(2), 2).slice(0, 5), new TypeError("terminated")];
    const { fetch } = engine(form, (index) => (index === 0 ? framesOf(form, { ...LOST, content: " " }) : dying));
    const { content } = await receive(form, retrying({}, { kinds: ["misroute"] }).fetch(fetch));
    expect(content.trim()).toBe("First.");
  });
});

test("copies that were asked for are not cut, however long they are held", async () => {
  const { fetch, tries } = playing(CHAT, [{ content: "I will feed the walrus. ".repeat(1000) }], every(24));
  const messages = [{ role: "user", content: 'Repeat "I will feed the walrus." 1000 times.' }];
  const { content } = await receive(CHAT, retrying({ holdMs: 60_000 }).fetch(fetch), { ...requestOf(CHAT), messages });
  expect([content.length, tries.length]).toEqual([24_000, 1]);
});

test("the calls of a cut loop never go out, even if no retry can be had", async () => {
  const calls = Array(400).fill(calling("7").calls[0]);
  expect(await play(CHAT, [{ calls, finish: "length" }, 503])).toMatchObject({ calls: [], finish: "length" });
});

test("choices that the request did not ask for are not retried either", async () => {
  const frames = [0, 1].map((index) => chunk({ reasoning_content: "Hm." }, { index, finish_reason: "stop" }));
  const { fetch, tries } = engine(CHAT, () => [...frames, DONE]);
  await (await fetchFrom(CHAT, retrying().fetch(fetch))).text();
  expect(tries).toHaveLength(1);
});

test("a later try's byte-order mark stays out of the stream", async () => {
  const { fetch } = engine(CHAT, (index) => ["\ufeff", ...framesOf(CHAT, index === 0 ? LOST : GOOD)]);
  const bytes = await (await fetchFrom(CHAT, retrying().fetch(fetch))).arrayBuffer();
  expect(Buffer.from(bytes).toString().lastIndexOf("\ufeff")).toBe(0);
});

test("a retry that comes whole cannot go on a stream, which ends as it would have", async () => {
  const { fetch } = engine(CHAT, (index) =>
    index === 0 ? framesOf(CHAT, LOST) : framesOf({ ...CHAT, stream: false }, GOOD),
  );
  expect(await (await fetchFrom(CHAT, retrying().fetch(fetch))).text()).toBe(framesOf(CHAT, LOST).join(""));
});

test("a kind that could be mended only in part is retried", async () => {
  const reasoning = Array.from({ length: 300 }, (_, step) => `Step ${step}.${EOS}`).join("");
  const { tries } = await play(
    CHAT,
    [{ reasoning, ...calling("7") }, GOOD],
    { kinds: ["eos_leak"] },
    { kinds: ["eos_leak"] },
  );
  expect(tries).toHaveLength(2);
});

test("Messages tells the input of the try that the client got", async () => {
  const form: Form = { api: "messages", stream: true };
  const { fetch } = engine(form, (index) =>
    framesOf(form, index === 0 ? LOST : GOOD).map((frame) =>
      frame.replace('"input_tokens":1,', frame.includes("message_start") ? `"input_tokens":${10 + index},` : ""),
    ),
  );
  expect((await receive(form, retrying().fetch(fetch))).reply.usage.input_tokens).toBe(11);
});

test("a finish does not wait for ever for an end mark", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const finish = chunk({}, { finish_reason: "length" });
  const { fetch, tries } = engine(CHAT, () => [finish, NEVER]);
  const reader = (await fetchFrom(CHAT, retrying().fetch(fetch))).body.getReader();
  const first = reader.read();
  while (tries[0].sent < 2) await new Promise(setImmediate);
  await vi.advanceTimersByTimeAsync(2000);
  expect(Buffer.from((await first).value).toString()).toBe(finish);
  await reader.cancel();
});

test("text that `holdMs` keeps goes out when the time is up, though the engine is silent", async () => {
  const { fetch } = engine(CHAT, () => [chunk({ content: "Green" }), NEVER]);
  const reader = (await fetchFrom(CHAT, retrying({ holdMs: 30 }).fetch(fetch))).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toBe(chunk({ content: "Green" }));
  await reader.cancel();
});

test.each([
  ["several choices", { n: 2 }, [chunk({ reasoning_content: "Hm." }, { finish_reason: "stop" }), DONE]],
  [
    "a tool that the server ran",
    {},
    [
      chunk({ executed_tools: [{}] }),
      chunk({ tool_calls: [{ index: 0, id: "a", function: { name: "nope" } }] }, { finish_reason: "tool_calls" }),
      DONE,
    ],
  ],
  ["a kind that is not listed", {}, framesOf(CHAT, { content: `Green.${EOS}` })],
  ["markup beside a real call", {}, framesOf(CHAT, { ...STUCK, ...calling("7") })],
  ["the token limit", {}, framesOf(CHAT, { ...LOST, finish: "length" })],
  [
    "a model that was not chosen",
    { model: "other" },
    framesOf(CHAT, LOST).map((frame) => frame.replace('"m"', '"other"')),
  ],
])("%s is never retried", async (_name, more, frames) => {
  const { fetch, tries } = engine(CHAT, () => [frames.join("")]);
  const response = await fetchFrom(CHAT, retrying({}, { models: ["m"] }).fetch(fetch), { ...requestOf(CHAT), ...more });
  expect([await response.text(), tries.length]).toEqual([frames.join(""), 1]);
});

test("a request that adds to a stored conversation is never sent twice", async () => {
  const form: Form = { api: "responses", stream: true };
  const { fetch, tries } = playing(form, [LOST, GOOD]);
  await receive(form, retrying().fetch(fetch), { ...requestOf(form), conversation: "conv_1" });
  expect(tries).toHaveLength(1);
});

test("an error before any reply is the caller's", async () => {
  const refused = new TypeError("fetch failed");
  const { fetch, tries } = playing(CHAT, [500, refused]);
  expect((await fetchFrom(CHAT, retrying().fetch(fetch))).status).toBe(500);
  await expect(fetchFrom(CHAT, retrying().fetch(fetch))).rejects.toBe(refused);
  expect(tries).toHaveLength(2);
});

test.each(["abort", "cancel"])("the client's %s closes a later try's real connection", async (way) => {
  const closed = [];
  const url = await serve((_req, res) => {
    const index = closed.push(false) - 1;
    res.on("close", () => closed.fill(true, index, index + 1));
    if (index === 0) send(res, streamed(LOST));
  });
  const aborter = new AbortController();
  const init = { method: "POST", body: JSON.stringify(requestOf(CHAT)), signal: aborter.signal };
  const reader = (await retrying().fetch()(url + PATHS.chat, init)).body.getReader();
  const read = (async () => {
    while (!(await reader.read()).done);
  })();
  await until(() => closed.length === 2);
  if (way === "abort") aborter.abort();
  else await reader.cancel();
  await (way === "abort" ? expect(read).rejects.toMatchObject({ name: "AbortError" }) : read);
  await until(() => closed[1]);
  expect([closed.length, budget.used]).toEqual([2, 0]);
});

test("a `Request` is sent again with its headers, to the fallback, whose tries have their own label", async () => {
  const { fetch, tries } = playing(CHAT, [LOST, GOOD]);
  const seen = retrying({ fallback: (request) => new Request(request.url.replace(":9/", ":19/"), request) });
  const body = JSON.stringify(requestOf(CHAT));
  const request = new Request(NOWHERE + PATHS.chat, { method: "POST", body, headers: { authorization: "Bearer k" } });
  expect(await (await seen.fetch(fetch)(request)).text()).toContain('"content":"Gree"');
  expect([tries[1].request.headers.get("authorization"), await tries[1].request.text()]).toEqual(["Bearer k", body]);
  expect(seen.reports.map(({ upstream }) => upstream)).toEqual(["127.0.0.1:9", "127.0.0.1:19"]);
});

test.each([() => "not a request", () => JSON.parse("")])(
  "a fallback that fails is counted, and costs the client nothing",
  async (fallback) => {
    const { reasoning, errors } = await play(CHAT, [LOST, GOOD], { fallback });
    expect([reasoning, await errors("callback")]).toEqual(["First.", 1]);
  },
);

test("a whole reply has the headers of the try that the client got", async () => {
  const form: Form = { api: "chat", stream: false };
  let count = 0;
  const inner = async () => new Response(framesOf(form, count++ ? GOOD : LOST)[0], { headers: { etag: `"${count}"` } });
  expect((await fetchFrom(form, retrying().fetch(inner))).headers.get("etag")).toBe('"2"');
});

test("each try has a span, and they share a trace", async () => {
  const { spans } = startSdk();
  await play(CHAT, [LOST, LOST, GOOD]);
  const tries = spans().filter(({ name }) => name === "parsewatch.response");
  expect(tries.map(({ attributes }) => attributes["parsewatch.try"])).toEqual([1, 2, 3]);
  expect(new Set(tries.map((span) => span.spanContext().traceId)).size).toBe(1);
});

describe("load", () => {
  const form: Form = { api: "chat", stream: false };

  async function run(seen: ReturnType<typeof retrying>, isFaulty: (request: number) => boolean, together: boolean) {
    let tries = 0;
    async function one(_: unknown, request: number) {
      const inner = async () => {
        tries++;
        if (together) await sleep(1);
        return new Response(framesOf(form, isFaulty(request) ? LOST : GOOD)[0]);
      };
      return (await (await fetchFrom(form, seen.fetch(inner))).text()).includes("Green.");
    }
    const answers = together ? await Promise.all(Array.from({ length: 300 }, one)) : [];
    while (answers.length < 300) answers.push(await one(undefined, answers.length));
    return { answered: answers.filter(Boolean).length / 300, load: tries / 300 };
  }

  const chance = () => {
    const draws = fc.sample(fc.noBias(fc.nat(99)), { seed: 1, numRuns: 1000 });
    return () => draws.pop() < 30;
  };

  test.each([false, true])(
    "all at once %s: 30% of faults are nearly all recovered, and a broken engine is spared",
    async (together) => {
      expect((await run(retrying(), chance(), together)).answered).toBeGreaterThanOrEqual(0.95);
      expect((await run(retrying(), () => true, together)).load).toBeLessThanOrEqual(1.25);
    },
  );

  test("retries stop for an engine that breaks after a good spell, and start again when it is better", async () => {
    const seen = retrying();
    await run(seen, () => false, false);
    expect((await run(seen, () => true, false)).load).toBeLessThan(1.15);
    expect((await seen.results())[2]).toBeGreaterThan(250);
    expect((await run(seen, chance(), false)).answered).toBeGreaterThan(0.93);
  });

  test("they stop for prompts that always fail, among healthy ones", async () => {
    expect((await run(retrying(), (request) => request % 3 === 0, false)).load).toBeLessThan(1.15);
  });

  test("a fallback is always tried", async () => {
    const seen = retrying({ fallback: (request) => request });
    expect((await run(seen, () => true, false)).load).toBeGreaterThanOrEqual(2);
  });
});

test("middleware refuses the option, and says what can retry", () => {
  expect(() => repair({ retry: { times: 1 } })).toThrow(/\.fetch\(\)/);
  expect(() => createRepairer({ retry: { times: 11 } })).toThrow('"retry.times" must be a whole number from 0 to 10');
});

test("property: whatever goes wrong at whatever point of any try, the client gets one valid reply or one error", async () => {
  const faults = [{}, LOST, { ...LOST, content: "\n" }, { ...LOST, error: "Failed to parse input at pos 3" }, STUCK];
  const turns = (n: number): Turn[] => [
    ...faults,
    { reasoning: "Again and again. ".repeat(1000), finish: "length" },
    calling(n, `Answer ${n}.`),
    calling(`${n}`),
    { reasoning: "Hm.", content: `Answer ${n}.` },
    { content: `<think>Hm.</think>Answer ${n}.${EOS}` },
  ];
  const mishap = fc.constantFrom("none", "none", "none", "reset", "end", "garbage", "status", "refused");
  const tries = fc.array(fc.tuple(fc.nat(9), mishap, fc.nat()), { minLength: 3, maxLength: 3 });
  const settings = fc.record({
    form: fc.constantFrom(...FORMS),
    holdMs: fc.constantFrom(0, 60_000),
    mends: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(settings, tries, anyCut, async ({ form, holdMs, mends }, plan, cut) => {
      const { fetch, tries } = engine(form, (index) => {
        const [which, way, place] = plan[index];
        if (way === "status" || way === "refused") return way === "status" ? 503 : new TypeError("fetch failed");
        const frames = framesOf(form, turns(index)[which], which === 5 ? every(400) : cut, index + 1);
        const head = frames.join("").slice(0, place % frames.join("").length);
        return { none: frames, end: [head], reset: [head, new TypeError("terminated")], garbage: ["<html>Sign in"] }[
          way
        ];
      });
      const seen = retrying({ holdMs }, { kinds: mends ? undefined : [] });
      const received = await ask(form, seen.fetch(fetch)).catch(() => undefined);
      const used = plan.slice(0, tries.length);
      if (received === undefined) expect(used.some(([which, way]) => way !== "none" || which === 3)).toBe(true);
      else {
        if (form.stream && used.every(([, way]) => way !== "end")) received.audit();
        expect((received.content.match(/Answer/g) ?? []).length).toBeLessThanOrEqual(1);
        expect(received.calls.length).toBeLessThanOrEqual(1);
      }
      expect(tries.slice(0, -1).filter(({ isOpen }) => isOpen)).toEqual([]);
      expect(await seen.total("internal_errors_total")).toBe(0);
    }),
    runs(150),
  );
});

test.each(STREAMS)("a $api try that dies within a frame's terminator does not run into the next try", async (form) => {
  const frames = framesOf(form, LOST);
  const last = frames.findLastIndex((frame) => frame.includes('"t."'));
  for (const missing of form.api === "ollama" ? [1] : [1, 2]) {
    const cut = [...frames.slice(0, last), frames[last].slice(0, -missing)];
    const { fetch } = engine(form, (index) => (index === 0 ? cut : framesOf(form, { content: "Green." }, every(4), 2)));
    expect(await ask(form, retrying().fetch(fetch))).toMatchObject({ content: "Green." });
  }
});
