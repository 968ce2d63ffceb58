import fc from "fast-check";
import { expect, test } from "vitest";
import {
  ejectionsWhenAlike,
  ejectsAtSharedOnset,
  ejectsForStuckClient,
  Fleet,
  incident,
  replyOf,
} from "../../scripts/health-simulation.js";
import { HealthTracker } from "../../src/health/health.js";
import { promptKeyOf } from "../../src/health/repeats.js";
import { createHealth, createWatcher, parsewatch } from "../../src/index.js";
import { outlineOf } from "../../src/wire/outline.js";
import { gateway, observer } from "../support/gateway.js";
import { runs } from "../support/property.js";
import { bodyOf, HEALTHY, MISROUTED, PATHS, REQUEST, streamed, wireOf } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";

const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const median = (values: number[]) => values.toSorted((a, b) => a - b)[4];

function withOneOut(): Fleet {
  const fleet = new Fleet({ a: 0, b: 0, c: 1 });
  fleet.run(200);
  expect(fleet.out).toEqual(["c"]);
  return fleet;
}

test.each([
  [1, 10],
  [0.3, 40],
])("a replica that harms %d of its replies is out within %d of them, and back once fixed", (rate, most) => {
  const incidents = SEEDS.map((seed) => incident(rate, seed));
  expect(median(incidents.map(({ repliesUntilOut }) => repliesUntilOut))).toBeLessThanOrEqual(most);
  for (const { harmedShare, requestsUntilBack } of incidents) {
    expect(harmedShare).toBeLessThan(0.04);
    expect(requestsUntilBack).toBeLessThan(1000);
  }
});

test.each([0, 0.035, 0.3, 1])("replicas that all harm %d of their replies stay in, however it began", (rate) => {
  expect(ejectionsWhenAlike(rate, 30_000)).toBe(0);
  expect(SEEDS.filter((seed) => ejectsAtSharedOnset(rate, seed))).toEqual([]);
});

test("a stuck client that repeats one bad prompt takes no replica out, but one with ever new bad prompts does", () => {
  expect(SEEDS.filter((seed) => ejectsForStuckClient(0.2, true, seed))).toEqual([]);
  expect(SEEDS.filter((seed) => ejectsForStuckClient(0.2, false, seed))).toEqual(SEEDS);
});

test("a burst of faults accuses nobody while the peers have no replies to compare", () => {
  const fleet = new Fleet({ a: 0, b: 0, c: 0 });
  fleet.run(900);
  for (let reply = 0; reply < 50; reply++) fleet.health.observe(replyOf("c", true));
  expect(fleet.out).toEqual([]);
});

test("one that is out comes back when its peers become as bad", () => {
  const fleet = withOneOut();
  fleet.rates = { a: 1, b: 1, c: 1 };
  fleet.run(2000);
  expect(fleet.out).toEqual([]);
});

test("one that is out and was replaced is forgotten, so that its alert ends", () => {
  const fleet = withOneOut();
  fleet.rates = { a: 0, b: 0, d: 0 };
  fleet.run(300);
  expect(fleet.out).toEqual([]);
});

test("the alert of a model that is no longer served ends, and resumes with its traffic", () => {
  const fleet = withOneOut();
  const other = replyOf("a", false, "other");
  for (let reply = 0; reply <= 100_000; reply++) fleet.health.observe(other);
  expect([fleet.out, fleet.health.filter(["a", "c"], "m")]).toEqual([[], ["a"]]);
  fleet.run(1);
  expect(fleet.out).toEqual(["c"]);
});

test("a weighted list loses every copy of an upstream that is out, and keeps the others'", () => {
  expect(withOneOut().health.filter(["c", "a", "c", "c", "a"], "m")).toEqual(["a", "a"]);
});

test("a prompt that first failed on the sound one of two replicas still counts against the other", () => {
  const { health } = new Fleet({});
  health.observe(replyOf("a", true), ["ping"]);
  for (let round = 0; round < 30; round++) {
    health.observe(replyOf("a", false), ["ping"]);
    health.observe(replyOf("b", true), ["ping"]);
  }
  expect(health.out).toEqual([{ model: "m", upstream: "b" }]);
});

test("a trial goes to the one that is out alone, and stays far below its share in a large pool", () => {
  const fleet = new Fleet(Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`r${at}`, at === 7 ? 1 : 0])));
  fleet.run(1000);
  expect(fleet.run(6400).served.get("r7")).toBe(10);
});

test("another model, an unknown upstream and the only one asked about are in", () => {
  const { filter } = withOneOut().health;
  expect(filter(["c", "new", "a"], "m")).toEqual(["new", "a"]);
  expect(filter(["c"], "m")).toEqual(["c"]);
  for (const model of ["another", undefined, { not: "text" }]) expect(filter(["a", "c"], model)).toEqual(["a", "c"]);
  expect(() => filter("m", ["a"])).toThrow("an array of upstream labels");
});

test("made-up models push out only those that have gone quiet", () => {
  const fleet = withOneOut();
  const flood = (from: number, count: number) => {
    for (let model = from; model < from + count; model++) fleet.health.observe(replyOf("a", false, `model-${model}`));
  };
  for (let round = 0; round < 5; round++) {
    flood(round * 900, 900);
    fleet.run(1);
  }
  expect(fleet.out).toEqual(["c"]);
  flood(5000, 1000);
  expect(fleet.out).toEqual([]);
});

test.each(["interrupted", "unreadable"])("a trial that is %s does not count as clean", (outcome) => {
  const fleet = withOneOut();
  const [verdict] = replyOf("c", false);
  for (let trial = 0; trial < 100; trial++)
    fleet.health.observe([{ ...verdict, report: { ...verdict.report, outcome } }]);
  expect(fleet.out).toEqual(["c"]);
});

test("a prompt has one key, whether it was parsed whole or in outline", () => {
  const json = JSON.stringify(["Be brief.", `${"é\n\u0001😀".repeat(2000)} Thanks.`]);
  const [whole, outline] = [json, outlineOf(Buffer.from(json)).toString()].map((text) => JSON.parse(text));
  expect(promptKeyOf(outline)).toBe(promptKeyOf(whole));
  expect(promptKeyOf(["Be brief.", "Thanks."])).not.toBe(promptKeyOf(whole));
});

test("property: the result keeps its order, is never empty, and lacks at most half unless it is a trial", () => {
  const rates = fc.array(fc.constantFrom(0, 0.02, 0.4, 1), { minLength: 1, maxLength: 7 });
  const asked = fc.shuffledSubarray([..."0123456789"], { minLength: 1 });
  fc.assert(
    fc.property(rates, asked, fc.integer(), (shares, names, seed) => {
      const fleet = new Fleet({ ...shares }, seed);
      fleet.run(400);
      const candidates = fleet.health.filter(names, "m");
      const isTrial = candidates.length === 1 && fleet.out.includes(candidates[0]);
      expect(fleet.out.length * 2).toBeLessThanOrEqual(shares.length);
      expect(candidates).toEqual(names.filter((name) => candidates.includes(name)));
      expect(isTrial || candidates.length * 2 >= names.length).toBe(true);
    }),
    runs(100),
  );
});

test("the watcher feeds it, and the gauge follows in prom-client and OpenTelemetry", async () => {
  const { points } = startSdk();
  const { options, total, registry } = observer();
  const health = createHealth();
  const broken = new Set(["c"]);
  const send = createWatcher({ ...options, health }).fetch(
    async (url) => new Response(bodyOf(wireOf("chat", broken.has(new URL(url).host) ? MISROUTED : HEALTHY))),
  );
  async function gaugesAfter(requests: number) {
    for (let turn = 0; turn < requests; turn++) {
      const candidates = health.filter(["a", "b", "c"], REQUEST.model);
      const url = `http://${candidates[turn % candidates.length]}${PATHS.chat}`;
      await (await send(url, { method: "POST", body: JSON.stringify(REQUEST) })).text();
    }
    const exported = await points("parsewatch.upstream_out");
    return [await total("upstream_out", { upstream: "c" }), ...exported.map(({ value }) => value)];
  }
  expect(await gaugesAfter(60)).toEqual([1, 1]);
  registry.resetMetrics();
  expect(await gaugesAfter(1)).toEqual([1, 1]);
  broken.clear();
  expect(await gaugesAfter(400)).toEqual([0, 0]);
});

test("a long prompt that fails on one upstream counts again once another has answered it", async () => {
  const health = createHealth();
  const upstream = ({ headers }) => headers["x-engine"];
  const { play } = await gateway({ health, upstream });
  const long = { ...REQUEST, messages: [{ role: "user", content: `Why? ${"é\n".repeat(2000)} Thanks.` }] };
  async function candidatesAfter(peersRequest: object) {
    for (let round = 0; round < 20; round++) {
      await play(wireOf("chat", HEALTHY), peersRequest, { "x-engine": "a" });
      await play(wireOf("chat", MISROUTED), long, { "x-engine": "b" });
    }
    return health.filter(["a", "b"], REQUEST.model);
  }
  expect(await candidatesAfter(REQUEST)).toEqual(["a", "b"]);
  expect(await candidatesAfter(long)).toEqual(["a"]);
});

test("two watchers of one reply tell a shared health once, and not of the kinds that they ignore", async () => {
  const health = new HealthTracker();
  const told = [];
  health.observe = (verdicts) => told.push(verdicts[0].report.anomalies.map(({ kind }) => kind));
  const { play } = await gateway({ health, ignore: ["eos_leak"] }, (given) => [parsewatch(given), parsewatch(given)]);
  await play(streamed(MISROUTED));
  expect(told).toEqual([["misroute"]]);
});
