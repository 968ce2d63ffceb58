// Throws every event at every state of a try, in a seeded order, and has the official clients read the result.
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { mendFetch } from "../../src/repair/fetch.js";
import { Mending } from "../../src/repair/mending.js";
import { Attempt } from "../../src/repair/stream/attempt.js";
import { budget } from "../../src/wire/budget.js";
import { MAX_BYTES } from "../../src/wire/limits.js";
import { observer } from "../support/gateway.js";
import { runs } from "../support/property.js";
import { EOS, every } from "../support/replies.js";
import { ask, fetchFrom } from "./clients.js";
import { engine, FORMS, type Form, framesOf, requestOf, STREAMS, type Turn, typeOf } from "./engine.js";

const EVENTS = ["chunk", "close", "reset", "timer", "stall", "abort", "cancel", "shortage", "drain"] as const;
const STALL_MS = 40_000;
const COMMITTED = /Answer|read_log/;

const call = (job: unknown) => [{ name: "read_log", arguments: JSON.stringify({ job }) }];
const markup = (job: string) => `<tool_call>{"name":"read_log","arguments":{"job":"${job}"}}</tool_call>`;

/** What try `n` may say, and what a mend would make of that. Each text names its try. */
const turnsOf = (n: number): (Turn & { mended?: Turn })[] => [
  { reasoning: `Thought ${n}.`, content: `Answer ${n}, which is long enough to be cut.` },
  { reasoning: `Thought ${n}.`, calls: call(`${n}`) },
  { content: `<think>Hm.</think>Answer ${n}, after a thought that leaked.${EOS}` },
  { content: `Answer ${n}.${markup(`${n}`)}`, mended: { content: `Answer ${n}.`, calls: call(`${n}`) } },
  { reasoning: `Thought ${n}.`, mended: { content: `Thought ${n}.` } },
  { reasoning: `Thought ${n}.`, mended: { content: `Thought ${n}.` } },
  {},
  { content: `Answer ${n}.`, calls: call(n) },
  { reasoning: `Thought ${n}.`, error: "Failed to parse input at pos 3" },
  { reasoning: "Again and again. ".repeat(900), finish: "length" },
];

const heads = fc.constantFrom(200, 200, 200, 200, 200, 200, 500, 503, "none");
const gentle = fc.record({ event: fc.constantFrom("chunk", "chunk", "chunk", "timer"), size: fc.nat(1000) });
const any = fc.record({ event: fc.constantFrom(...EVENTS), size: fc.nat(1000) });
const scenarios = fc.noBias(
  fc.record({
    form: fc.constantFrom(...FORMS, ...STREAMS, ...STREAMS),
    kinds: fc.constantFrom(undefined, undefined, []),
    retry: fc.option(
      fc.record({
        times: fc.integer({ min: 1, max: 2 }),
        holdMs: fc.constantFrom(0, 0, 5000),
        stallMs: fc.constantFrom(0, STALL_MS),
      }),
      { nil: undefined },
    ),
    tries: fc.array(fc.record({ head: heads, turn: fc.nat(9) }), { minLength: 3, maxLength: 3 }),
    readsLate: fc.constantFrom(false, false, false, true),
    steps: fc.array(fc.oneof({ arbitrary: gentle, weight: 2 }, any), { minLength: 6, maxLength: 24, size: "max" }),
  }),
);
type Scenario = typeof scenarios extends fc.Arbitrary<infer Value> ? Value : never;

/** An upstream that does nothing until it is told to. */
function steppedEngine({ form, tries: plan }: Scenario) {
  const tries = [];

  function fetch(_url, { signal }) {
    const number = tries.length + 1;
    const { head, turn: which } = plan[number - 1];
    const turn = turnsOf(number)[which];
    const message = head === 500 ? "Failed to parse input at pos 3" : "Overloaded";
    const frames = framesOf(form, turn, every(turn.finish ? 700 : 7), number);
    const body = Buffer.from(head === 200 ? frames.join("") : JSON.stringify({ error: { message } }));
    const one = { turn, head, body, sent: 0, isOpen: true, wasBroken: head !== 200 };
    tries.push(one);
    return new Promise<Response>((resolve, reject) => {
      const stream = new ReadableStream({
        start(controller) {
          one.controller = controller;
        },
        cancel() {
          one.isOpen = false;
        },
      });
      one.fail = (error) => {
        one.isOpen = false;
        one.controller.error(error);
        reject(error);
      };
      one.answer = () => {
        one.answer = undefined;
        const headers = { "content-type": head === 200 ? typeOf(form) : "application/json" };
        if (head === "none") one.fail(new TypeError("fetch failed"));
        else resolve(new Response(stream, { status: head, headers }));
      };
      signal.addEventListener("abort", () => one.fail(signal.reason));
      if (number === 1) one.answer();
    });
  }

  /** Sends the head, or else a share of the body, or else its end. */
  function advance(share: number): void {
    const one = tries.at(-1);
    if (!one.isOpen) return;
    if (one.answer) one.answer();
    else if (one.sent === one.body.length) end("close");
    else {
      const bytes = one.body.subarray(one.sent, one.sent + Math.ceil(one.body.length * share) + 1);
      one.sent += bytes.length;
      one.controller.enqueue(new Uint8Array(bytes));
    }
  }

  function end(how: "close" | "reset"): void {
    const one = tries.at(-1);
    if (!one.isOpen) return;
    one.wasBroken ||= how === "reset" || one.sent < one.body.length;
    one.isOpen = false;
    if (how === "reset" || one.answer) one.fail(new TypeError("terminated"));
    else one.controller.close();
  }

  return { fetch, tries, advance, end };
}

const settled = () => new Promise(setImmediate);

async function run(scenario: Scenario, onEvent: (event: string) => void) {
  const { form, kinds, retry, steps, readsLate } = scenario;
  const [seen, upstream] = [observer(), steppedEngine(scenario)];
  const [shutdown, leave] = [new AbortController(), new AbortController()];
  const fetch = mendFetch(new Mending({ ...seen.options, kinds, retry }, undefined, shutdown.signal), upstream.fetch);
  const got = { text: "", status: 0, hasFailed: false, isDone: false, hasLeft: false, hasWaited: false };
  let reader: ReadableStreamDefaultReader;
  let [isReading, taken] = [!readsLate, 0];

  void (async () => {
    const response = await fetchFrom(form, fetch, requestOf(form), { signal: leave.signal });
    [got.status, reader] = [response.status, response.body.getReader()];
    while (!isReading) await settled();
    const decoder = new TextDecoder();
    for (let next = await reader.read(); !next.done; next = await reader.read())
      got.text += decoder.decode(next.value, { stream: true });
  })()
    .catch(() => Object.assign(got, { hasFailed: true }))
    .then(() => Object.assign(got, { isDone: true }));
  await settled();

  const act = {
    chunk: (size: number) => upstream.advance(size / 2000),
    close: () => upstream.end("close"),
    reset: () => upstream.end("reset"),
    timer: (size: number) => vi.advanceTimersByTime([300, 2500, 16_000][size % 3]),
    stall: () => vi.advanceTimersByTime(STALL_MS * 1.5),
    abort: () => leave.abort(),
    cancel: () => void reader?.cancel().catch((error) => expect(got.hasLeft || isBroken(), error).toBe(true)),
    shortage() {
      const rest = Math.max(0, MAX_BYTES.budget - budget.used);
      if (rest > 0) budget.reserve(rest);
      taken += rest;
    },
    drain: () => shutdown.abort(),
  };
  const isBroken = () => upstream.tries.some(({ wasBroken }) => wasBroken);
  for (const [index, { event, size }] of steps.entries()) {
    isReading ||= index > steps.length / 2;
    onEvent(event);
    got.hasLeft ||= !got.isDone && (event === "abort" || (event === "cancel" && reader !== undefined));
    got.hasWaited ||= event === "stall" || event === "timer";
    act[event](size);
    await settled();
  }
  for (let step = 0; step < 20 && !got.isDone; step++) {
    upstream.advance(1);
    await settled();
  }
  budget.release(taken);
  return { ...got, seen, tries: upstream.tries, isBroken: isBroken() };
}

const THOUGHT = "<think>Hm.</think>";

/** What the client takes for the answer. A drain may stop a mend anywhere, so what is left of a leak is not compared. */
function gistOf({ content = "", calls = [] }) {
  const left = [...THOUGHT].map((_, at) => THOUGHT.slice(at)).find((rest) => content.startsWith(rest)) ?? "";
  return JSON.stringify([content.slice(left.length).replace(EOS, ""), calls]);
}

const gistsOf = (turn: Turn & { mended?: Turn }) =>
  [turn, turn.mended ?? turn].map(({ content, calls = [] }) =>
    gistOf({ content, calls: calls.map(({ name, arguments: json }) => [name, JSON.parse(json)]) }),
  );

/** Undefined if the client throws. */
function readBack(form: Form, text: string, hasFailed: boolean) {
  const { fetch } = engine(form, () => (hasFailed ? [text, new TypeError("terminated")] : [text]));
  return ask(form, fetch).catch(() => undefined);
}

afterEach(() => {
  vi.useRealTimers();
});

/** `onEvent` is told the state in which each event finds the latest try. */
async function check(scenario: Scenario, onEvent?: (event: string, state: string) => void): Promise<void> {
  const { form, retry, kinds } = scenario;
  const writes = vi.spyOn(Attempt.prototype, "write");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "performance"] });
  const got = await run(scenario, (event) => onEvent?.(event, writes.mock.contexts.at(-1)?.state));
  const { tries, text, seen } = got;
  vi.advanceTimersByTime(2000);
  const open = tries.filter(({ isOpen, head }) => isOpen && head === 200).length;
  const left = { open, bytes: budget.used, timers: vi.getTimerCount() };
  vi.useRealTimers();
  writes.mockRestore();

  expect(got.isDone, "the reply ends").toBe(true);
  expect(left, "nothing is left behind").toEqual({ open: 0, bytes: 0, timers: 0 });
  expect(tries.length).toBeLessThanOrEqual(1 + (retry?.times ?? 0));
  expect(await seen.total("internal_errors_total")).toBe(0);
  if (seen.reports.length > 0) expect(await seen.total("requests_total"), "the request is counted once").toBe(1);
  if (got.hasLeft) return;

  const received = got.status === 200 ? await readBack(form, text, got.hasFailed) : undefined;
  if (received === undefined) {
    const hasCause = got.isBroken || tries.some(({ turn }) => turn.error) || (retry?.stallMs && got.hasWaited);
    expect(hasCause, `a failure has a cause: ${text}`).toBeTruthy();
    const hadMendable = !kinds && tries.slice(0, -1).some(({ turn, wasBroken }) => turn.mended && !wasBroken);
    if (hadMendable && !got.hasWaited) expect(text, "only a try that committed hides a better one").toMatch(COMMITTED);
    return;
  }
  const whole = tries.filter(({ head, turn }) => head === 200 && !turn.error).flatMap(({ turn }) => gistsOf(turn));
  expect(whole, `the client has one try's whole answer: ${text}`).toContain(gistOf(received));
  if (form.stream && !got.isBroken && !got.hasWaited) received.audit();
}

test("property: whatever happens, a reply is passed, or finished, or fails", async () => {
  await fc.assert(
    fc.asyncProperty(scenarios, (scenario) => check(scenario)),
    runs(250),
  );
});

const chunk = (size: number) => ({ event: "chunk", size }) as const;
const DRAIN = { event: "drain", size: 0 } as const;
const [ANSWERS, MISROUTES] = [0, 4].map((turn) => ({ head: 200, turn }));

/** The first try, and the steps that lead to each state. A try that is "ended" is closed before the next event. */
const WAYS = {
  open: [MISROUTES, [chunk(600)]],
  committed: [ANSWERS, [chunk(1500)]],
  aside: [MISROUTES, [chunk(2000)]],
  finishing: [MISROUTES, [chunk(2000), chunk(0), chunk(1500), DRAIN]],
  passing: [ANSWERS, [chunk(600), DRAIN]],
  closed: [ANSWERS, [chunk(2000), chunk(0)]],
} as const;

test.each(Object.entries(WAYS))("every event, thrown at a try that is %s", async (state, [first, way]) => {
  const cases = STREAMS.flatMap((form) => EVENTS.map((event) => ({ form, event })));
  const others = fc.sample(scenarios, { ...runs(1), numRuns: cases.length });
  for (const [index, { form, event }] of cases.entries()) {
    const { tries, steps, retry } = others[index];
    const scenario = {
      form,
      kinds: undefined,
      retry: { times: 2, holdMs: 0, stallMs: retry?.stallMs ?? 0 },
      tries: [first, state === "finishing" ? ANSWERS : tries[1], tries[2]],
      readsLate: false,
      steps: [...way, { event, size: index }, ...steps.slice(0, 6)],
    };
    const states = [];
    await check(scenario, (_event, found) => states.push(found));
    // Ollama's lines stand alone, so its writer never has a reply to finish.
    const expected = state === "finishing" && form.api === "ollama" ? "passing" : state;
    expect(states[way.length], `${form.api}, ${event}`).toBe(expected);
  }
});
