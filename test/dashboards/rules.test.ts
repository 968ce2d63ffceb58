import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { ALERTS, NO_DATA, UPSTREAM_IS_OUT } from "../../dashboards/src/alerts/catalog.js";
import { KINDS, SPECS } from "../../src/detect/kinds.js";
import { run } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { type Check, counter, equals, expectRules, type Flow, fires, flow, quiet, SOURCE } from "./promtool.js";

const FILE = "dashboards/rules.yaml";
const rules: unknown = parse(readFileSync(FILE, "utf8"));
const MISROUTE = { alertname: "ParsewatchMisrouteRateHigh", ...SOURCE };
const LABELS = { ...SOURCE, instance: "a", tools: "false" };
const BLIND = { alertname: "ParsewatchBlind" };

const play = (flows: Flow[], ...checks: Check[]) => expectRules(rules, flows.flatMap(flow), checks);
const errors = (reason: string, at: (minute: number) => number) =>
  counter("parsewatch_internal_errors_total", { job: "gateway", instance: "a", reason }, at);

test("every alert has its section in the runbook, which names each of its kinds", () => {
  const runbook = readFileSync("docs/runbook.md", "utf8");
  for (const { name, kinds } of [
    ...Object.values(ALERTS),
    ...[UPSTREAM_IS_OUT, NO_DATA].map((notice) => ({ ...notice, kinds: [] })),
  ]) {
    const section = runbook.split("\n## ").find((text) => text.startsWith(`${name}\n`));
    expect(section, name).toBeDefined();
    for (const kind of kinds) expect(section).toContain(kind);
  }
});

describe.skipIf(lacks("promtool"))("the rules", () => {
  test("pass promtool's lint", async () => {
    expect(await run("promtool", ["check", "rules", "--lint-fatal", FILE])).toMatchObject({ status: 0 });
  });

  describe("fire", () => {
    test("within five minutes of a sharp fault, and clear a quarter of an hour after the fix", () =>
      play([{ perMinute: 60, rate: 0.2, from: 60, until: 80 }], quiet(0, 60), fires(65, MISROUTE), quiet(96, 110)));

    test("on a model with a reply a minute", () =>
      play([{ perMinute: 1, rate: 0.2, from: 60 }], quiet(0, 80), fires(100, MISROUTE)));

    test("on a fault that only requests with tools show, though it is 1% of all", () =>
      play([{ perMinute: 10, rate: 0.2, labels: { tools: "true" } }, { perMinute: 190 }], fires(10, MISROUTE)));

    test("on replicas that are each too quiet to tell", () =>
      play(
        [..."abcdef"].map((instance) => ({ perMinute: 0.2, rate: 0.25, labels: { instance } })),
        fires(45, MISROUTE),
      ));

    test.each(["job", "namespace", "cluster", "model", "upstream"])("for one %s beside a busy healthy one", (label) =>
      play(
        [
          { perMinute: 60, rate: 0.2, labels: { [label]: "ill" } },
          { perMinute: 6000, labels: { [label]: "well" } },
        ],
        fires(8, { [label]: "ill" }),
        quiet(0, 8, { [label]: "well" }),
      ),
    );

    test("once, when every window and both slices agree", () =>
      play([{ perMinute: 60, rate: 0.5, labels: { tools: "true" } }], fires(30)));

    test("without a break through a restart", () =>
      play([{ perMinute: 60, rate: 0.2, restartsAt: 20 }], ...[20, 20.5, 21, 22, 25].map((minute) => fires(minute))));

    test("on while the rate stays above the threshold, though it would no longer prove a fault", () => {
      const mild = { perMinute: 10, rate: 0.03 };
      const burst = { perMinute: 1, rate: 1, until: 10, labels: { instance: "b" } };
      return Promise.all([play([mild, burst], fires(100)), play([mild], quiet(0, 100))]);
    });

    test("on every kind that harms a user, in one alert each, from a counter that appears late", () =>
      play(
        KINDS.map((kind) => ({ perMinute: 60, rate: 0.3, from: 10, kind, appearsLate: true, labels: { model: kind } })),
        ...KINDS.map((kind) =>
          SPECS[kind].harm === "none" ? quiet(0, 16, { kind }) : fires(16, { model: kind, kind }),
        ),
      ));

    test("on a burst that is over before its counter is first scraped", () => {
      const late = (minute: number) => (minute < 10 ? undefined : 100);
      const burst = [
        counter("parsewatch_anomalies_total", { ...LABELS, kind: "engine_error" }, late),
        counter("parsewatch_responses_total", { ...LABELS, outcome: "interrupted" }, late),
      ];
      const rate = equals('sum(model:parsewatch_faults:ratio{window="5m"})', 12, 100 / (100 + 5 * 60));
      const checks = [rate, fires(13, { alertname: "ParsewatchEngineErrorRateHigh" }), quiet(27, 35)];
      return expectRules(rules, [...flow({ perMinute: 60 }), ...burst], checks);
    });
  });

  describe("stay quiet", () => {
    test.each<[string, Flow]>([
      ["at 1.9% of heavy traffic", { perMinute: 6000, rate: 0.019 }],
      ["at four faults in four replies", { perMinute: 0.1, rate: 1, until: 40 }],
      ["with no traffic", { perMinute: 0 }],
      ["through a restart", { perMinute: 600, rate: 0.01, restartsAt: 30 }],
      ["at a healthy model's schema misses", { perMinute: 600, rate: 0.035, kind: "invalid_tool_arguments" }],
    ])("%s", (_, traffic) => play([traffic], quiet(0, 70)));

    test("when first shown a gateway whose fault is long past", () => {
      const replies = counter("parsewatch_responses_total", { ...SOURCE, outcome: "completed" }, (minute) =>
        minute < 10 ? undefined : 9000 + 60 * minute,
      );
      const old = ["misroute", "engine_error"].map((kind) =>
        counter("parsewatch_anomalies_total", { ...SOURCE, kind }, (minute) => (minute < 10 ? undefined : 4000)),
      );
      return expectRules(rules, [replies, ...old], [quiet(0, 30)]);
    });
  });

  describe("measure", () => {
    const rate = (kind: string, value: number) =>
      equals(`max(round(100 * model:parsewatch_faults:ratio_in_breach{kind="${kind}"}))`, 20, value);

    test("misroutes over completed replies, and leaks over readable ones", () =>
      play(
        [
          { perMinute: 100, rate: 0.2 },
          { perMinute: 100, rate: 0.2, kind: "eos_leak", outcome: "truncated" },
          { perMinute: 200, kind: "empty_response", outcome: "unreadable" },
        ],
        rate("misroute", 20),
        rate("eos_leak", 10),
        rate("unreadable", 50),
      ));

    test("no more than 100%", () => play([{ perMinute: 60, rate: 1.5 }], fires(20), rate("misroute", 100)));
  });

  describe("call the watcher blind", () => {
    test("when it can read nothing", () =>
      play([{ perMinute: 60, outcome: "unreadable" }], fires(8), fires(8, { ...BLIND, ...SOURCE })));

    test("when it fails so early that it counts no reply", () =>
      expectRules(rules, [errors("watcher", (minute) => 10 * minute)], [fires(8, { ...BLIND, reason: "watcher" })]));

    test("but not for rare errors, nor for those that cost no verdict", () => {
      const harmless = ["label_overflow", "capture", "repair"].map((reason) => errors(reason, (m) => 600 * m));
      const series = [...flow({ perMinute: 600 }), errors("limit", (minute) => minute), ...harmless];
      return expectRules(rules, series, [quiet(0, 30)]);
    });
  });

  test.each([
    ["stream_cut", "interrupted", "ParsewatchStreamCutRateHigh"],
    ["dropped_output", "completed", "ParsewatchDroppedOutputRateHigh"],
  ])("page for a replica whose every reply is a %s", (kind, outcome, alertname) =>
    play([{ perMinute: 30, rate: 1, kind, outcome }], fires(5, { alertname, severity: "critical", ...SOURCE })),
  );

  describe("on a replica that is out", () => {
    const OUT = { alertname: "ParsewatchUpstreamOut", severity: "critical", ...SOURCE };
    // The gauge has no series until the replica first goes out.
    const out = (instance: string, isOut: (minute: number) => boolean) =>
      counter("parsewatch_upstream_out", { ...SOURCE, instance }, (minute) =>
        minute < 10 ? undefined : Number(isOut(minute)),
      );

    test("page once, however many processes agree, until it is back", () => {
      const series = [out("a", (m) => m >= 10 && m < 90), out("b", (m) => m >= 12 && m < 80), out("c", () => false)];
      return expectRules(rules, series, [quiet(0, 10, OUT), fires(15, OUT), fires(89, OUT), quiet(94, 110, OUT)]);
    });

    test("page though it comes back for a moment now and then", () =>
      expectRules(rules, [out("a", (m) => m % 2 !== 0)], [fires(20, OUT), fires(20.5, OUT)]));

    test("stay quiet if it was out for one minute", () =>
      expectRules(rules, [out("a", (m) => m >= 10 && m < 11)], [quiet(0, 30, OUT)]));
  });

  test("say when they have no counter to read, but not of an idle gateway", () => {
    const noData = { alertname: "ParsewatchNoData" };
    const suffixless = counter("parsewatch_internal_errors", { reason: "watcher" }, () => 0);
    return Promise.all([
      expectRules(rules, [suffixless], [quiet(0, 14), fires(16, noData)]),
      expectRules(rules, [errors("watcher", () => 0)], [quiet(0, 20)]),
    ]);
  });

  test("say which model, how often, what to do first, and where to read on", () => {
    const alert = (alertname: string, labels: object, description: string, first_steps: string) => {
      const { summary, severity } = Object.values(ALERTS).find(({ name }) => name === alertname) ?? {};
      const runbook_url = `docs/runbook.md#${alertname.toLowerCase()}`;
      const exp_annotations = { summary, description, first_steps, runbook_url };
      return { eval_time: "20m", alertname, exp_alerts: [{ exp_labels: { severity, ...labels }, exp_annotations }] };
    };
    const [model, kind] = ["it's $(m)", "broken_unicode"];
    const series = [...flow({ perMinute: 100, rate: 0.2, kind, labels: { model } }), errors("memory", (m) => 10 * m)];
    const quoted = String.raw`--model='it'\''s $(m)'`;
    const garbled = alert(
      "ParsewatchGarbledTextRateHigh",
      { ...SOURCE, model, kind },
      `20% of replies from ${model} (upstream u, job gateway) show ${kind}. The rate is over all its requests or over those with tools, whichever is worse.`,
      [
        `1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl --kind ${kind} --upstream='u'`,
        `2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl --kind ${kind} --upstream='u' ${quoted} --vary`,
        `3. Name the cause: parsewatch check http://ENGINE ${quoted}`,
        `The usual remedy: ${SPECS[kind].remedy}`,
      ].join("\n"),
    );
    const blind = alert(
      BLIND.alertname,
      { job: "gateway", kind: "internal_error", reason: "memory" },
      "Internal errors with reason memory amount to 10% of replies in job gateway.",
      "Set OTEL_LOG_LEVEL=warn in one replica, and read the logged error.",
    );
    return expectRules(rules, series, [], [garbled, blind]);
  });
});
