import fc from "fast-check";
import { expect, test, vi } from "vitest";
import type { ApiSpec } from "../../src/apis/api.js";
import { type Api, specOf } from "../../src/apis/index.js";
import { ReplyReader } from "../../src/apis/reply.js";
import { EventRelay } from "../../src/wire/envelope/relay.js";
import { BATCH_BYTES } from "../../src/wire/envelope/run.js";
import type { ReplyEvents } from "../../src/wire/events.js";
import type { Json } from "../../src/wire/json.js";
import { anyCut, damage, hostileText, runs, sizes, slices } from "../support/property.js";
import { APIS, bodyOf, chunk, every, wireOf } from "../support/replies.js";

/**
 * Pieces of one text that follow each other in their choice are joined, since no verdict depends on the cut, nor on
 * how the texts of different choices interleave. Every other event keeps its place among all of them.
 */
function eventsOf(api: Api, writes: (string | object)[], skims: boolean): unknown[] {
  let texts: Record<number, unknown[][]> = {};
  const events: unknown[] = [texts];
  function record(name: string, ...args: unknown[]): void {
    if (name === "text" || name === "callArguments") {
      const [choice, place, piece] = args;
      texts[choice] ??= [];
      const last = texts[choice].at(-1);
      if (last?.[0] === place) last[1] += piece;
      else texts[choice].push([place, piece]);
    } else {
      texts = {};
      events.push([name, ...args], texts);
    }
  }
  const recorder = new Proxy({}, { get: (_target, name: string) => record.bind(undefined, name) }) as ReplyEvents;
  const reader = new ReplyReader(specOf(api), recorder, "text/event-stream", skims);
  try {
    for (const write of writes) {
      if (typeof write !== "string" && !Buffer.isBuffer(write)) reader.chunk(write);
      else reader.write(write);
    }
    reader.end(false);
  } catch (error) {
    events.push(String(error));
  }
  reader.release();
  return events;
}

const expectSameEvents = (api: Api, writes: (string | object)[]) =>
  expect(eventsOf(api, writes, true)).toEqual(eventsOf(api, writes, false));

const TRICKS = [
  '"},"finish_reason":"stop","x":{"y":"',
  '","content":"',
  "m",
  "c1",
  "assistant",
  "\\",
  "\\u003c",
  "\u2028",
  "\x7f",
  "\u0800",
  "\uffff",
];
const text = fc
  .array(fc.oneof(hostileText, fc.constantFrom(...TRICKS), fc.string({ unit: "binary" })), { maxLength: 6 })
  .map((parts) => parts.join(""));

const scores = (index: number) =>
  JSON.stringify({
    content: [{ token: TRICKS[index % TRICKS.length], logprob: -index / 7, bytes: [index, 9], top_logprobs: [] }],
    refusal: index % 2 ? null : false,
  });

/** What real servers vary from frame to frame, and other spellings of the same frames. */
const STYLES: ((frame: string, index: number) => string)[] = [
  (frame) => frame,
  (frame) => frame.replaceAll("\n", "\r\n"),
  (frame) => frame.replace(/[<>\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  (frame, index) =>
    frame.replace(
      /\}(\s*)$/,
      `,"obfuscation":"${"x".repeat(index % 5)}","usage":{"total_tokens":${index * 7},"predicted_ms":${index / 8}}}$1`,
    ),
  (frame, index) => frame.replace(/\}(\s*)$/, `${" ".repeat(index % 4)}}$1`),
  (frame) =>
    frame.replace(/"reasoning_content":("(?:[^"\\]|\\.)*")/, '"reasoning":$1,"reasoning_details":[{"text":$1}]'),
  (frame, index) =>
    frame.replace(/"content":("(?:[^"\\]|\\.)*")/, `"content":$1,"content":${index % 3 ? "$1" : '"x"'}`),
  (frame, index) => frame.replace('"index":0', `"index":${index % 5 === 0 ? 1 : 0}`),
  (frame, index) => frame.replace(/\}(\s*)$/, `,"logprobs":${scores(index)},"predicted_ms":${-index / 1e9}}$1`),
  (frame, index) => frame.replace('"index":0', `"index":${index % 3}`),
  (frame, index) => frame.replace(/\}(\s*)$/, `,"logprobsResult":${scores(index)},"avgLogprobs":${-index / 7}}$1`),
  (frame, index) => frame.replace('"index":0', `"index":${(index * index) % 23}`),
  (frame, index) => frame.replace(/\}(\s*)$/, `,"created":${1790000000 + (index >> 2)}}$1`),
  (frame, index) => (index % 4 === 0 ? `: ping\n\n${frame}` : frame),
];

const stream = fc
  .tuple(fc.constantFrom(...APIS), text, text, text, anyCut, fc.constantFrom(...STYLES))
  .map(([api, reasoning, content, job, cut, style]) => {
    const { frames } = wireOf(
      api,
      { reasoning, content, calls: [{ name: "f", arguments: JSON.stringify({ job }) }] },
      cut,
    );
    return { api, frames: frames.map(style) };
  });

test("property: the envelope path gives the plain path's events", () => {
  fc.assert(
    fc.property(stream, sizes(3000), ({ api, frames }, writes) => {
      expectSameEvents(api, frames);
      expectSameEvents(
        api,
        frames.flatMap((_, at) => (at % 3 ? [] : frames.slice(at, at + 3).join(""))),
      );
      expectSameEvents(api, slices(Buffer.from(frames.join("")), writes));
    }),
    runs(400),
  );
});

test("property: and so it does when a frame is damaged", () => {
  fc.assert(
    fc.property(stream, damage, ({ api, frames }, harm) => {
      const harmed = harm(frames.join(""));
      expectSameEvents(api, [harmed]);
      expectSameEvents(
        api,
        slices(
          harmed,
          frames.map((frame) => Buffer.byteLength(frame)),
        ),
      );
    }),
    runs(1000),
  );
});

test("property: and for any bytes in the text's place", () => {
  const [before, after] = chunk({ content: "@" }, {}, { created: 10, obfuscation: "p" }).split("@") as [string, string];
  const bytes = fc.array(
    fc.constantFrom(
      ...Buffer.from('a"\\nu0/fF'),
      0,
      0x1f,
      0x80,
      0x9f,
      0xa0,
      0xbf,
      0xc0,
      0xc2,
      0xe0,
      0xed,
      0xef,
      0xf0,
      0xff,
    ),
    { maxLength: 6 },
  );
  fc.assert(
    fc.property(bytes, bytes, fc.constantFrom("10", "01", "1.", "1.5", "", "-1", "1e3"), (first, second, created) => {
      const frame = (inside: number[], rest: string) =>
        Buffer.concat([Buffer.from(before), Buffer.from(inside), Buffer.from(rest)]);
      const lead = [`${before}a${after.replace("10", "9")}`, ...Array(14).fill(`${before}a${after}`)];
      expectSameEvents("chat", [...lead, frame(first, after), frame(second, after.replace("10", created))]);
    }),
    runs(4000),
  );
});

test("property: and for any value, whole or damaged, in the place of log probabilities", () => {
  const frame = (value: string) => chunk({ content: "a" }, { logprobs: "@" }).replace('"@"', value);
  const pieces = fc.array(fc.constantFrom(...'{}[],: "\\-+.01eE\n', '"k":', "null", "true", "fals"), { maxLength: 7 });
  const value = fc.oneof(
    fc.json({ maxDepth: 20 }),
    pieces.map((parts) => parts.join("")),
    fc.tuple(fc.json(), fc.nat(), pieces).map(([json, at, [part]]) => {
      return json.slice(0, at % json.length) + (part ?? "") + json.slice((at % json.length) + (at % 2));
    }),
  );
  fc.assert(
    fc.property(value, (json) => {
      expectSameEvents("chat", [frame("[1]"), frame("[2]"), frame("[3]"), frame(json)]);
    }),
    runs(6000),
  );
});

test("property: and when choices take turns in any order, each in a phase of its own", () => {
  const DELTAS = [
    (text) => ({ reasoning_content: text }),
    (text) => ({ content: text }),
    (text) => ({ tool_calls: [{ index: 0, id: "c", function: { arguments: text } }] }),
    (text) => ({ tool_calls: [{ function: { arguments: text } }] }),
  ];
  const step = fc.tuple(fc.nat(3), fc.nat(40), fc.constantFrom("a", " b", "é", "\n"));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 300, size: "max" }), (steps) => {
      const phases = [0, 0, 1, 2];
      const frames = steps.map(([index, turn, text]) => {
        if (turn < DELTAS.length) phases[index] = turn;
        return chunk(DELTAS[phases[index]](text), { index });
      });
      expectSameEvents("chat", frames);
      expectSameEvents(
        "chat",
        frames.flatMap((frame, at) => Array(at % 7 ? 1 : 99).fill(JSON.parse(frame.slice(5)))),
      );
    }),
    runs(200),
  );
});

test("property: and when a frame is cut, or has a character changed, at any place", () => {
  const model = fc.constantFrom("m", "é", "模型", "🦙").map((name) => name.repeat(30));
  const odd = fc.constantFrom("", "x", '"', "因", "\ud83e", "\udd99");
  fc.assert(
    fc.property(model, fc.constantFrom("a", "因此"), odd, (model, content, character) => {
      const frame = chunk({ content }, {}, { model });
      const lead = Array(14).fill(frame);
      for (let at = 0; at < frame.length; at++) {
        const [before, rest] = [frame.slice(0, at), frame.slice(at)];
        expectSameEvents("chat", [...lead, before, rest + frame, before + character + rest.slice(1), frame]);
      }
    }),
    runs(12),
  );
});

/** The ignored keys that a reader looks at in a frame that does nothing but add text. */
function peeksOf(spec: ApiSpec, documents: Json[]): string[] {
  const relay = new EventRelay(new Proxy({}, { get: () => () => undefined }) as ReplyEvents);
  const read = spec.reader(relay);
  const peeks = new Set<string>();
  for (const document of documents) {
    const touched: string[] = [];
    const spied = (value: unknown): unknown =>
      typeof value !== "object" || value === null
        ? value
        : new Proxy(value, {
            get(target, key) {
              if (typeof key === "string" && spec.keys.ignored.test(key)) touched.push(key);
              return spied(target[key]);
            },
          });
    read(spied(document) as Json, "event");
    if (relay.takeSoleText()) for (const key of touched) peeks.add(key);
  }
  return [...peeks];
}

function documentsOf(api: Api, style: (typeof STYLES)[0]): Json[] {
  const reply = { reasoning: "Let me look.", content: "One moment.", calls: [{ name: "f", arguments: '{"a":1}' }] };
  const frames = wireOf(api, reply, every(2)).frames.map(style);
  return frames.flatMap((frame) => (frame.includes("{") ? [JSON.parse(frame.slice(frame.indexOf("{")))] : []));
}

// The fast path steps over these values. A reader that wants one must take its key out of its API's `keys.ignored`.
test.each(APIS)("%s's reader looks at nothing that the fast path skips", (api) => {
  for (const style of STYLES) expect(peeksOf(specOf(api), documentsOf(api, style))).toEqual([]);
});

test("a reader that looked at log probabilities would fail that test", () => {
  const chat = specOf("chat");
  const reader: ApiSpec["reader"] = (events) => {
    const read = chat.reader(events);
    return (document, carrier) => (document.choices[0].logprobs ? undefined : read(document, carrier));
  };
  expect(peeksOf({ ...chat, reader }, documentsOf("chat", STYLES[0]))).toEqual(["logprobs"]);
});

const FAST_STYLES = { chat: [0, 1, 3, 4, 5, 8, 9, 12], gemini: [0, 1, 10] };

test.each(APIS.flatMap((api) => (FAST_STYLES[api] ?? [0, 1, 3, 4, 5, 8]).map((style) => [api, style] as const)))(
  "%s in style %i is mostly not parsed",
  (api, style) => {
    const words = "word ".repeat(300);
    const { frames } = wireOf(
      api,
      { reasoning: words, content: words, calls: [{ name: "f", arguments: JSON.stringify({ words }) }] },
      every(5),
    );
    const body = bodyOf({ api, type: "", frames: frames.map(STYLES[style] as (typeof STYLES)[0]) });
    const parse = vi.spyOn(JSON, "parse");
    eventsOf(api, [body], true);
    const parsed = parse.mock.calls.length;
    parse.mockRestore();
    expect(parsed).toBeLessThan(frames.length / 8);
  },
);

test("and for tokens of every length around a batch's", () => {
  const frames = Array.from({ length: 60 }, (_, at) =>
    chunk({ content: "é".repeat(at % 2) + "a".repeat(at < 12 ? 1 : BATCH_BYTES - 36 + at) }),
  );
  expectSameEvents("chat", frames);
  expectSameEvents("chat", Array(9000).fill(chunk({ content: "a" })));
});

test("a run's first visible text is handed on at once, however much blank text leads", () => {
  const text = vi.fn();
  const reader = new ReplyReader(specOf("chat"), { identify() {}, text } as never);
  for (const content of [...Array(40).fill("\n"), "<", "think", ">", "Yes"]) reader.write(chunk({ content }));
  expect(text).toHaveBeenLastCalledWith(0, "content", "Yes");
});
