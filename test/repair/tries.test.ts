// Streams that are cut, stall or are refused, clients that leave, and which try the client then gets.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { budget } from "../../src/wire/budget.js";
import { MAX_BYTES } from "../../src/wire/limits.js";
import { observer, until } from "../support/gateway.js";
import { chunk, DONE, data, EOS, every } from "../support/replies.js";
import { ask, fetchFrom, receive } from "./clients.js";
import { engine, FORMS, type Form, framesOf, playing, requestOf, STREAMS } from "./engine.js";

const GOOD = { reasoning: "Second.", content: "It is green, and all forty tests pass." };
const LOST = { reasoning: "First." };
const CHAT: Form = { api: "chat", stream: true };
const NEVER = new Promise(() => undefined);
const WITH_USAGE = { ...requestOf(CHAT), stream_options: { include_usage: true } };

function repairing(retry?: object, options?: object) {
  const seen = observer();
  const { fetch } = createRepairer({ ...seen.options, retry: retry && { times: 1, ...retry }, ...options });
  const result = async () => /^parsewatch_requests_total.*result="(\w+)"} 1$/m.exec(await seen.registry.metrics())?.[1];
  return {
    ...seen,
    fetch,
    result,
    kinds: () => seen.reports.map(({ anomalies }) => anomalies.map(({ kind }) => kind)),
  };
}

/** A try's frames, up to the first that holds `text`. */
function upTo(form: Form, text: string): string[] {
  const frames = framesOf(form, GOOD);
  return frames.slice(0, frames.findIndex((frame) => frame.includes(text)) + 1);
}

/** An engine whose first try follows the script, and whose later ones are good. */
const firstOf = (form: Form, script) =>
  engine(form, (index) => (index === 0 ? script : framesOf(form, GOOD, every(4), 2)));

/** Lets `ms` of fake time pass in steps, with room for the streams to move between them. */
function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  return async (ms: number) => {
    for (let step = 0; step < 20; step++) await vi.advanceTimersByTimeAsync(ms / 20);
  };
}

const usage = (completion_tokens: number, reasoning_tokens: number) =>
  data({ id: "c1", choices: [], usage: { completion_tokens, completion_tokens_details: { reasoning_tokens } } });

describe.each(STREAMS)("$api", (form) => {
  test.each([[[]], [[new TypeError("terminated")]]])("a cut in mid-thought is retried: %s", async (ending) => {
    const seen = repairing({});
    const { content } = await receive(form, seen.fetch(firstOf(form, [...upTo(form, "Seco"), ...ending]).fetch));
    expect([content, seen.kinds(), await seen.result()]).toEqual([GOOD.content, [["stream_cut"], []], "saved"]);
  });

  test("a cut in the answer is not retried, and tries that are all cut end in an error", async () => {
    for (const [text, count] of [
      ["It i", 1],
      ["Seco", 2],
    ] as const) {
      const [seen, { fetch, tries }] = [repairing({}), engine(form, () => upTo(form, text))];
      await expect(ask(form, seen.fetch(fetch))).rejects.toThrow();
      expect([tries.length, await seen.result()]).toEqual([count, "harmed"]);
    }
  });

  test("`stallMs` closes a stream that sends no text, and asks again", async () => {
    const pass = fakeClock();
    const { fetch, tries } = firstOf(form, [...upTo(form, "Seco"), NEVER]);
    const reply = ask(form, repairing({ stallMs: 4000 }).fetch(fetch));
    await pass(3900);
    expect(tries).toHaveLength(1);
    await pass(2000);
    expect([(await reply).content, tries[0].isOpen]).toEqual([GOOD.content, false]);
  });

  test("a mended reply that is under way outlives a shortage, though its events come in halves", async () => {
    let fill: () => void;
    const isFull = new Promise<void>((resolve) => {
      fill = resolve;
    });
    const frames = framesOf(form, { content: `<think>Hm.</think>${GOOD.content}${EOS}` });
    const halves = frames.flatMap((frame) => [frame.slice(0, 30), frame.slice(30)]);
    const { fetch, tries } = engine(form, () => halves.toSpliced(21, 0, isFull));
    const reply = receive(form, repairing().fetch(fetch));
    await until(() => tries[0]?.sent > 21);
    const rest = MAX_BYTES.budget - budget.used;
    budget.reserve(rest);
    onTestFinished(() => budget.release(rest));
    fill();
    expect((await reply).content).toBe(GOOD.content);
  });
});

describe.each(FORMS)("$api, stream $stream", (form) => {
  const BAD_CALL = { content: "One moment.", calls: [{ name: "read_log", arguments: '{"job":7}' }] };

  test.each([
    ["one that mends, over an empty one", [LOST, {}], LOST.reasoning],
    ["one that mends, over one with a bad call", [LOST, BAD_CALL], LOST.reasoning],
    ["one with an answer, over an empty one", [BAD_CALL, {}], BAD_CALL.content],
    ["the later of two alike", [LOST, { reasoning: "Later." }], "Later."],
  ])("the client gets the best try: %s", async (_name, turns, content) => {
    expect((await receive(form, repairing({ holdMs: 60_000 }).fetch(playing(form, turns).fetch))).content).toBe(
      content,
    );
  });

  test.each([
    [GOOD, 200, "saved"],
    [503, 500, "harmed"],
  ])("a parser's error status is retried, and stands if the retry is refused: %j", async (next, status, result) => {
    const [seen, later] = [repairing({}), playing(form, [next])];
    const refusals = [Response.json({ error: { message: "Failed to parse input at pos 3" } }, { status: 500 })];
    const response = await fetchFrom(
      form,
      seen.fetch(async (url, init) => refusals.pop() ?? later.fetch(url, init)),
    );
    await response.text();
    expect([response.status, seen.kinds()[0], await seen.result()]).toEqual([status, ["engine_error"], result]);
  });
});

test("a call that the engine deleted is retried, and its thought is never the answer", async () => {
  const dropped = framesOf(CHAT, LOST).toSpliced(-1, 0, usage(40, 3));
  const seen = repairing({});
  const { content } = await ask(CHAT, seen.fetch(engine(CHAT, () => dropped).fetch), WITH_USAGE);
  expect([content, seen.kinds()]).toEqual(["", [["dropped_output"], ["dropped_output"]]]);
});

test.each([
  ["is late", 5000, LOST.reasoning],
  ["is overdue", 11_000, ""],
])("a misroute's mend waits for usage that %s", async (_name, ms, content) => {
  const pass = fakeClock();
  const delay = new Promise((resolve) => setTimeout(resolve, ms));
  const { fetch } = engine(CHAT, () => [...framesOf(CHAT, LOST).slice(0, -1), delay, usage(3, 3), DONE]);
  const reply = ask(CHAT, repairing().fetch(fetch), WITH_USAGE);
  await pass(12_000);
  expect((await reply).content).toBe(content);
});

test("an end mark that comes late does not skip the retry", async () => {
  const pass = fakeClock();
  const delay = new Promise((resolve) => setTimeout(resolve, 5000));
  const reply = ask(CHAT, repairing({}).fetch(firstOf(CHAT, framesOf(CHAT, LOST).toSpliced(-1, 0, delay)).fetch));
  await pass(6000);
  expect((await reply).content).toBe(GOOD.content);
});

test("heartbeats in a token's envelope do not hide a stall", async () => {
  const pass = fakeClock();
  const beats = Array.from({ length: 20 }, (_, at) => [
    new Promise((resolve) => setTimeout(resolve, at * 500)),
    chunk({ reasoning_content: "" }),
  ]);
  const thought = ["One", " two", " three"].map((text) => chunk({ role: "assistant", reasoning_content: text }));
  const { fetch, tries } = firstOf(CHAT, [...thought, ...beats.flat(), NEVER]);
  const reply = ask(CHAT, repairing({ stallMs: 4000 }).fetch(fetch));
  await pass(6000);
  expect([tries.length, (await reply).content]).toEqual([2, GOOD.content]);
});

const FRAGMENTS = ["schaft", "ков", "的", " ", "ized", "الت", "河门", "orum", "ете", " ", "ポート"];

test.each([
  ["gibberish", Array.from({ length: 400 }, (_, at) => FRAGMENTS[Math.floor(Math.abs(Math.sin(at * at)) * 1e6) % 11])],
  [
    "repetition_loop",
    Array.from({ length: 500 }, (_, at) => `Wait, maybe the answer is ${at}. No, let me check again. `),
  ],
])("%s that is no exact loop is retried only once it has ended", async (kind, words) => {
  const frames = framesOf(CHAT, { reasoning: words.join(""), finish: "length" }, every(200));
  const [seen, { fetch, tries }] = [repairing({}), firstOf(CHAT, frames)];
  expect((await ask(CHAT, seen.fetch(fetch))).content).toBe(GOOD.content);
  expect([seen.kinds()[0], tries[0].sent]).toEqual([[kind], frames.length]);
});

test("each report says which try it is, and what was mended or refused", async () => {
  const content = `Green.${EOS}`;
  const stuck = { reasoning: 'Look.<tool_call>{"name":"read_log","arguments":{"job":7}}</tool_call>' };
  const seen = repairing({});
  await receive(CHAT, seen.fetch(playing(CHAT, [stuck, { content }]).fetch));
  expect(seen.reports).toMatchObject([
    { try: 1, refusals: expect.arrayContaining(["schema"]) },
    { try: 2, repairs: ["eos_leak"] },
  ]);
});

test("leaving a `for await` in a later try closes it, and does not throw", async () => {
  const { fetch, tries } = engine(CHAT, (index) =>
    index === 0 ? framesOf(CHAT, LOST) : [...upTo(CHAT, "It i"), NEVER],
  );
  for await (const bytes of (await fetchFrom(CHAT, repairing({}).fetch(fetch))).body)
    if (Buffer.from(bytes).includes("It i")) break;
  expect([tries.map(({ isOpen }) => isOpen), budget.used]).toEqual([[false, false], 0]);
});

test.each([true, false])("an abort does not wait for a `fallback` that is pending, stream %s", async (stream) => {
  const form = { ...CHAT, stream };
  const leave = new AbortController();
  const fallback = () => {
    leave.abort();
    return NEVER;
  };
  const fetch = repairing({ fallback }).fetch(playing(form, [LOST]).fetch);
  const reply = fetchFrom(form, fetch, requestOf(form), { signal: leave.signal }).then((response) => response.text());
  await expect(reply).rejects.toMatchObject({ name: "AbortError" });
});
