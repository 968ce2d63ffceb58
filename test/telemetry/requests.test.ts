// Who was hurt, by which build, and whether users are still hurt.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createRepairer } from "../../src/repair/index.js";
import { BuildBudget } from "../../src/telemetry/builds.js";
import { budget } from "../../src/wire/budget.js";
import { gateway, observer, scratch, until } from "../support/gateway.js";
import { jsonLines } from "../support/processes.js";
import { bodyOf, EOS, HEALTHY, MISROUTED, PATHS, REQUEST, streamed, wireOf } from "../support/replies.js";
import { startSdk } from "../support/sdk.js";

const tenantOf = ({ headers }) => ({ tenant: headers["x-tenant"] });

function naming(reply, fields: object) {
  const wire = wireOf("chat", reply);
  return { ...wire, frames: [JSON.stringify({ ...JSON.parse(bodyOf(wire)), ...fields })] };
}

describe("attributes", () => {
  test("reach the report and the span beside the ids, and no metric", async () => {
    const { named } = startSdk();
    const { play, registry } = await gateway({ attributes: tenantOf });
    const { report } = await play(naming(MISROUTED, { id: "reply-1" }), REQUEST, { "x-tenant": "zoo" });
    const [span] = named("parsewatch.response");
    const { traceId } = span.spanContext();
    expect(report).toMatchObject({ attributes: { tenant: "zoo" }, responseId: "reply-1", traceId });
    expect(span.attributes.tenant).toBe("zoo");
    expect(await registry.metrics()).not.toContain("zoo");
  });

  test("keep only strings, finite numbers and booleans, and cannot replace the span's own", async () => {
    const { named } = startSdk();
    const kept = { count: 0, paid: false, "parsewatch.outcome": "mine" };
    const attributes = () => ({ ...kept, list: ["a", "b"], absent: undefined, nested: {}, nan: Number.NaN });
    const { report } = await (await gateway({ attributes })).play(streamed(HEALTHY));
    expect(report.attributes).toEqual({ ...kept, list: "a, b" });
    expect(named("parsewatch.response")[0].attributes["parsewatch.outcome"]).toBe("completed");
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", async () => JSON.parse("{")],
    ["returns text", () => "zoo"],
  ])("a callback that %s costs only the attributes", async (_name, attributes) => {
    const { play, errors } = await gateway({ attributes });
    const { report } = await play(streamed(HEALTHY));
    expect([report.outcome, report.attributes, await errors("callback")]).toEqual(["completed", undefined, 1]);
  });
});

describe("capture.redact", () => {
  async function captured(redact) {
    const file = join(scratch(), "capture.jsonl");
    const { play, errors } = await gateway({ attributes: tenantOf, capture: { file, redact } });
    await play(streamed(MISROUTED), REQUEST, { "x-tenant": "zoo" });
    await until(() => budget.used === 0);
    return { lines: existsSync(file) ? jsonLines(readFileSync(file, "utf8")) : [], errors: await errors("capture") };
  }

  const withoutPrompt = (line) => ({ ...line, request: { model: line.request.model } });

  test.each([withoutPrompt, async (line) => withoutPrompt(line)])("what it returns is kept", async (redact) => {
    const { lines } = await captured(redact);
    expect(lines.map(({ attributes, request }) => [attributes, request])).toEqual([
      [{ tenant: "zoo" }, { model: REQUEST.model }],
    ]);
  });

  test.each([
    ["declines", () => undefined, 0],
    ["throws", () => JSON.parse("{"), 1],
    ["returns no line", () => true, 1],
  ])("nothing is kept if it %s", async (_name, redact, errors) => {
    expect(await captured(redact)).toEqual({ lines: [], errors });
  });
});

test("a capture line tells of a cut stream, which its body alone cannot", async () => {
  const file = join(scratch(), "capture.jsonl");
  const wire = streamed(HEALTHY);
  await (await gateway({ capture: { file } })).play({ ...wire, frames: wire.frames.slice(0, 3) });
  await until(() => budget.used === 0);
  expect(JSON.parse(readFileSync(file, "utf8")).anomalies).toMatchObject([{ kind: "stream_cut" }]);
});

test.each([
  [undefined, "served"],
  ["request", REQUEST.model],
])("with modelFrom %s the label is %s, and ignore still fits the other name", async (modelFrom, model) => {
  const { play, total } = await gateway({ modelFrom, ignore: { served: ["eos_leak"] } });
  const { report } = await play(naming(MISROUTED, { model: "served" }));
  expect([report.model, report.anomalies.map(({ kind }) => kind)]).toEqual([model, ["misroute"]]);
  expect(await total("requests_total", { model, result: "harmed" })).toBe(1);
});

test.each([
  ["clean", [HEALTHY], [{ try: 1 }]],
  ["saved", [{ content: `Green.${EOS}` }], [{ try: 1, repairs: ["eos_leak"] }]],
  ["saved", [MISROUTED, HEALTHY], [{ try: 1 }, { try: 2 }]],
  ["harmed", [MISROUTED, MISROUTED], [{ try: 1 }, { try: 2 }]],
])("a request counts once after repair and retry, as %s: case %#", async (result, tries, expected) => {
  const { options, total, reports } = observer();
  const replies = [...tries];
  const send = createRepairer({ ...options, kinds: ["eos_leak"], retry: { times: 1 } }).fetch(
    async () => new Response(bodyOf(wireOf("chat", replies.shift()))),
  );
  await (await send(`http://engine${PATHS.chat}`, { method: "POST", body: JSON.stringify(REQUEST) })).text();
  await until(() => total("requests_total"));
  expect([await total("requests_total"), await total("requests_total", { result })]).toEqual([1, 1]);
  expect(reports).toMatchObject(expected);
});

describe("builds", () => {
  const build = (fingerprint: string, upstream = "u") => ({ model: "m", upstream, fingerprint });

  test("two behind one upstream are told apart, in prom-client and OpenTelemetry", async () => {
    const { points } = startSdk();
    const { play, total } = await gateway();
    await play(naming(HEALTHY, { system_fingerprint: "stable" }));
    await play(naming(MISROUTED, { system_fingerprint: "canary" }));
    await play(wireOf("chat", MISROUTED));
    const harmed = (fingerprint: string) => total("build_responses_total", { fingerprint, harmed: "true" });
    expect([await harmed("stable"), await harmed("canary"), await total("build_responses_total")]).toEqual([0, 1, 2]);
    const exported = (await points("parsewatch.build_responses")).filter(({ value }) => value > 0);
    expect(exported.map(({ attributes }) => `${attributes.fingerprint} ${attributes.harmed}`)).toEqual([
      "stable false",
      "canary true",
    ]);
  });

  test.each([
    [1, 64],
    [5000, 1800],
  ])("where series can be deleted, the newest has a label: %d upstreams keep %d series", (upstreams, kept) => {
    const series = new Set<string>();
    const budget = new BuildBudget(({ labels }) => series.delete(JSON.stringify(labels)));
    for (let reply = 0; reply < 5000; reply++) {
      for (const { labels } of budget.place(build(`fp_${reply}`, `u${reply % upstreams}`), false))
        series.add(JSON.stringify(labels));
    }
    expect([series.size, [...series].at(-1)]).toEqual([kept, expect.stringContaining("fp_4999")]);
  });

  test("where they cannot, fingerprints that come once leave room for a build that comes twice", () => {
    const budget = new BuildBudget();
    const labelOf = (fingerprint: string) => budget.place(build(fingerprint), false)[0].labels.fingerprint;
    expect(new Set(Array.from({ length: 5000 }, (_, reply) => labelOf(`fp_${reply}`))).size).toBe(33);
    expect([labelOf("new"), labelOf("new")]).toEqual(["other", "new"]);
    expect(new Set(Array.from({ length: 5000 }, (_, reply) => labelOf(`twice_${reply >> 1}`))).size).toBeLessThan(900);
  });
});
