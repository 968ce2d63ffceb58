// Messages and Responses streams with one thing wrong. The official clients say whether it does harm.
import Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { judgeWire, kindsOf, startWatch } from "../support/judge.js";
import { runs } from "../support/property.js";
import { chunk, DONE, data, every, HEALTHY, REQUEST, sse, streamed, TOOLS, wireOf } from "../support/replies.js";

type Named = "messages" | "responses";

const REPLY = {
  reasoning: "The user means last night's run.",
  content: "I will read both logs.",
  calls: ["nightly", "release-7"].map((job) => ({ name: "read_log", arguments: JSON.stringify({ job }) })),
};

const eventsOf = (api: Named, size = 9) =>
  wireOf(api, REPLY, every(size)).frames.map((frame) => JSON.parse(frame.slice(frame.indexOf("{"))));
const framesOf = (events) => events.map((event) => `event: ${event.type}\n${data(event)}`);

function kindsIn(api: Named, frames: string[]): string[] {
  const { watch, reports, faults } = startWatch(api, "text/event-stream", { ...REQUEST, tools: TOOLS });
  for (const frame of frames) watch.write(frame);
  watch.end("ended");
  expect(faults).toEqual([]);
  return kindsOf(...reports);
}

/** The thought, the answer and the calls that the official client ends up with, or "throws". */
async function received(api: Named, frames: string[]): Promise<unknown> {
  const fetch = async () => new Response(frames.join(""), { headers: { "content-type": "text/event-stream" } });
  const options = { apiKey: "none", fetch };
  try {
    const items =
      api === "messages"
        ? (await new Anthropic(options).messages.stream({ ...REQUEST, max_tokens: 99 }).finalMessage()).content
        : (await new OpenAI(options).responses.stream({ model: "m", input: "Green?" }).finalResponse()).output;
    const textIn = (...types: string[]) =>
      items.map((item) => (types.includes(item.type) ? (item.content?.[0]?.text ?? item[item.type]) : "")).join("");
    const calls = items.flatMap(({ name, input, arguments: json = JSON.stringify(input) }) =>
      name ? { name, arguments: json } : [],
    );
    return { reasoning: textIn("thinking", "reasoning"), content: textIn("text", "message"), calls };
  } catch {
    return "throws";
  }
}

const shifted = (key: string, by: number) => (events, at) =>
  key in events[at] ? events.with(at, { ...events[at], [key]: events[at][key] + by }) : events;
const isDelta = ({ type }) => /(?:\.|block_)delta$/.test(type);

/** A delta that is lost or doubled leaves a Messages stream well formed, so those two spare the deltas. */
const MUTATIONS = [
  (events, at) => (isDelta(events[at]) ? events : events.toSpliced(at, 1)),
  (events, at) => (isDelta(events[at]) ? events : events.toSpliced(at, 0, events[at])),
  (events, at) =>
    at > 0 && !isDelta(events[at - 1]) ? events.toSpliced(at - 1, 2, events[at], events[at - 1]) : events,
  (events, at) => events.with(at, { ...events[at], usage: undefined }),
  ...["index", "output_index", "content_index"].flatMap((key) => [shifted(key, 1), shifted(key, -1)]),
];

describe.each(["messages", "responses"] as const)("%s", (api) => {
  test("the client gets all of a sound stream, and nothing is reported", async () => {
    const frames = framesOf(eventsOf(api));
    expect([await received(api, frames), kindsIn(api, frames)]).toEqual([REPLY, []]);
  });

  test("property: a mutation that harms the client is reported", async () => {
    let harmful = 0;
    const mutation = [fc.constantFrom(2, 9, 99), fc.constantFrom(...MUTATIONS), fc.nat()] as const;
    await fc.assert(
      fc.asyncProperty(...mutation, async (size, mutate, place) => {
        const events = eventsOf(api, size);
        const frames = framesOf(mutate(events, place % events.length));
        if (JSON.stringify(await received(api, frames)) === JSON.stringify(REPLY)) return;
        harmful++;
        expect(kindsIn(api, frames)).not.toEqual([]);
      }),
      runs(200),
    );
    expect(harmful).toBeGreaterThan(10);
  });

  test("an event of an unknown type is no violation", () => {
    expect(kindsIn(api, framesOf(eventsOf(api).toSpliced(3, 0, { type: "progress" })))).toEqual([]);
  });
});

const lastOutput = (change) => (events) =>
  events.with(-1, {
    ...events.at(-1),
    response: { ...events.at(-1).response, output: change(events.at(-1).response.output) },
  });
const without = (type: string) => (events) => events.filter((event) => event.type !== type);

test.each([
  ["messages", "has no message_start", without("message_start")],
  ["messages", "opens no blocks", without("content_block_start")],
  ["messages", "finishes and never stops", without("message_stop")],
  [
    "messages",
    "sends a thought to a text block",
    (all) => all.with(1, { ...all[1], content_block: { type: "text", text: "" } }),
  ],
  [
    "messages",
    "opens a thought with no text",
    (all) => all.with(1, { ...all[1], content_block: { type: "thinking" } }),
  ],
  [
    "messages",
    "has a delta with no text",
    (all) => all.toSpliced(3, 0, { ...all[2], delta: { type: "thinking_delta" } }),
  ],
  ["messages", "has an event with no delta", (all) => all.toSpliced(3, 0, { ...all[2], delta: undefined })],
  ["responses", "ends with a message that has no parts", lastOutput((output) => [...output, { type: "message" }])],
  ["responses", "has no response.created", without("response.created")],
  ["responses", "adds no parts", without("response.content_part.added")],
  ["responses", "ends with no items", lastOutput(() => [])],
  ["responses", "ends without the answer that its deltas had", lastOutput((output) => output.toSpliced(1, 1))],
  ["responses", "ends with a call twice", lastOutput((output) => [...output, output.at(-1)])],
])("a %s stream that %s harms the client, and is a violation", async (api: Named, _, change) => {
  const frames = framesOf(change(eventsOf(api)));
  expect(await received(api, frames)).not.toEqual(REPLY);
  expect(kindsIn(api, frames)).toContain("protocol_violation");
});

test.each([
  ["messages", "stops no blocks", without("content_block_stop")],
  ["responses", "sends arguments whole", without("response.function_call_arguments.delta")],
  ["responses", "never says that an item is done", without("response.output_item.done")],
])("a %s stream that %s does no harm, and is no violation", async (api: Named, _, change) => {
  const frames = framesOf(change(eventsOf(api)));
  expect([await received(api, frames), kindsIn(api, frames)]).toEqual([REPLY, []]);
});

test("Anthropic's client skips events that have no name, and OpenAI's needs none", () => {
  expect(kindsIn("messages", eventsOf("messages").map(data))).toEqual(["protocol_violation"]);
  expect(kindsIn("responses", eventsOf("responses").map(data))).toEqual([]);
});

test("chat: arguments for a call that never began", () => {
  const piece = chunk({ tool_calls: [{ index: 0, function: { arguments: REPLY.calls[0].arguments } }] });
  const reports = judgeWire(sse(piece, chunk({}, { finish_reason: "tool_calls" }), DONE));
  expect(kindsOf(...reports)).toContain("protocol_violation");
});

test.each([
  [REQUEST, ["protocol_violation"]],
  [{ ...REQUEST, n: 2 }, []],
  [null, []],
])("chat: two choices for the request %j give %j", (request, kinds) => {
  const frames = streamed(HEALTHY).frames.slice(0, -1);
  const both = frames.flatMap((frame) => [frame, frame.replace('"index":0', '"index":1')]);
  expect(kindsOf(...judgeWire(sse(...both, DONE), request))).toEqual(kinds);
});
