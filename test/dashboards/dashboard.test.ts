import { describe, expect, test } from "vitest";
import { dashboard } from "../../dashboards/src/dashboard/dashboard.js";
import { interpolate, panelsOf, targetsOf, unfolded } from "../../dashboards/src/dashboard/inspect.js";
import { KINDS } from "../../src/detect/kinds.js";
import { lacks } from "../support/programs.js";
import { counter, equals, expectRules, flow, SOURCE } from "./promtool.js";

const board = dashboard();
const panels = panelsOf(board);

test("every panel has its own id, a description, and queries with their own ids", () => {
  expect(new Set(unfolded(board).map((panel) => panel.id)).size).toBe(unfolded(board).length);
  for (const panel of panels) {
    expect(panel.description, panel.title).toBeTruthy();
    expect(new Set(targetsOf(panel).map((target) => target.refId)).size, panel.title).toBe(panel.targets?.length);
  }
});

test("the panels tile the grid with no gap and no overlap", () => {
  const boxes = unfolded(board).flatMap((panel) => panel.gridPos ?? []);
  const cells = boxes.flatMap(({ x, y, w, h }) =>
    Array.from({ length: w * h }, (_, i) => (y + Math.floor(i / w)) * 24 + x + (i % w)),
  );
  expect(cells.toSorted((a, b) => a - b)).toEqual(cells.map((_, i) => i));
});

test("the open panels fit a screen of 1,080 pixels, below Grafana's own bars", () => {
  const open = board.panels.filter(({ type }) => type !== "row");
  expect(38 * Math.max(...open.map(({ gridPos }) => gridPos.y + gridPos.h))).toBeLessThanOrEqual(960);
});

describe.skipIf(lacks("promtool"))("with no rules loaded", () => {
  const NO_RULES = { groups: [] };

  function query(title: string, pickers: Record<string, string> = {}, index = 0): string {
    const expr = panels.filter((panel) => panel.title === title).flatMap(targetsOf)[index]?.expr;
    if (!expr) throw new Error(`No query in a panel titled ${title}`);
    return interpolate(expr, { __rate_interval: "4m", __range: "10m", ...pickers });
  }
  const percent = (expr: string, value: number) => equals(`max(round(100 * (${expr})))`, 20, value);
  const where = (expr: string, label: string, value: string) =>
    `(${expr}) and on (${label}) label_replace(vector(1), "${label}", "${value}", "", "")`;

  test("a healthy system shows 0, even where its series do not exist yet", () => {
    const replies = counter("parsewatch_responses_total", { ...SOURCE, outcome: "completed" }, (minute) => minute * 9);
    const titles = [
      "Lost answer",
      "Lost call, by kind",
      "EOS leak rate",
      "Alerts firing",
      "Alert rules",
      "Upstreams out",
      "What engines sent: faulty replies",
      "Firing alerts",
    ];
    const checks = [
      ...titles,
      "Harmless kinds",
      "Repairs",
      "Retries",
      "Faults mended",
      "Unreadable replies",
      "Internal errors",
    ].map((title) => percent(query(title), 0));
    return expectRules(NO_RULES, [replies], [...checks, percent(query("Misroute rate", {}, 1), 2)]);
  });

  test("silence shows no rate at all", () =>
    expectRules(NO_RULES, flow({ perMinute: 0 }), [
      equals(`absent(${query("Lost answer")})`, 20, 1),
      equals(`absent(${query("Requests harmed")})`, 20, 1),
      equals(query("Replies"), 20, 0),
    ]));

  test("a replica that cuts every stream shows as lost answers", () =>
    expectRules(NO_RULES, flow({ perMinute: 60, rate: 1, kind: "stream_cut", outcome: "interrupted" }), [
      percent(query("Lost answer"), 100),
      percent(query("Stream cut rate"), 100),
      percent(query("What engines sent: faulty replies"), 100),
    ]));

  test("requests are counted by result in the picked cluster, whichever upstream is picked", () => {
    const requests = (cluster: string, result: string, perMinute: number) =>
      counter("parsewatch_requests_total", { cluster, job: "gateway", model: "m", result }, (m) => perMinute * m);
    const series = [requests("east", "clean", 60), requests("east", "saved", 30), requests("east", "harmed", 10)];
    return expectRules(
      NO_RULES,
      [...series, requests("west", "clean", 100)],
      [
        percent(query("Requests harmed"), 5),
        percent(query("Requests harmed", { cluster: "east", upstream: "u" }), 10),
        percent(query("Requests harmed", { cluster: "west" }), 0),
        percent(query("Requests saved", { cluster: "east" }), 30),
      ],
    );
  });

  test("an upstream that two processes keep out is one upstream out", () => {
    const out = (instance: string, upstream: string, value: number) =>
      counter("parsewatch_upstream_out", { ...SOURCE, instance, upstream }, () => value);
    return expectRules(
      NO_RULES,
      [out("a", "bad", 1), out("b", "bad", 1), out("c", "bad", 0), out("a", "back", 0)],
      [equals(query("Upstreams out"), 20, 1), equals(`sum(${where(query("Who is out"), "upstream", "bad")})`, 20, 2)],
    );
  });

  test("two builds behind one upstream are told apart, and a new one is marked once, but not a restart", () => {
    const build = (fingerprint: string, harmed: string, at: (minute: number) => number | undefined) =>
      counter("parsewatch_build_responses_total", { ...SOURCE, fingerprint, harmed }, at);
    const series = [
      build("old", "false", (m) => (m >= 30 && m < 40 ? undefined : 60 * (m % 40))),
      build("new", "false", (m) => (m < 15 ? undefined : 30 * (m - 14))),
      build("new", "true", (m) => (m < 15 ? undefined : 10 * (m - 14))),
    ];
    const marks = interpolate(board.annotations.list[0].expr, { __interval: "1m" });
    return expectRules(NO_RULES, series, [
      percent(where(query("By build", {}, 1), "fingerprint", "new"), 25),
      percent(where(query("By build", {}, 1), "fingerprint", "old"), 0),
      equals(`sum(${where(marks, "fingerprint", "new")})`, 15, 1),
      equals(`sum(count_over_time((${marks})[45m:1m]))`, 50, 1),
    ]);
  });

  test("each rate is over the replies that can show its kind, follows the pickers, and stops at 100%", () => {
    const series = [
      flow({ perMinute: 100, rate: 0.2, kind: "empty_response" }),
      flow({ perMinute: 100, rate: 0.2, kind: "think_marker_leak", outcome: "truncated" }),
      flow({ perMinute: 200, rate: 0.1, kind: "eos_leak", outcome: "unreadable" }),
      flow({ perMinute: 10, rate: 3, labels: { model: "odd" } }),
    ].flat();
    const ofKind = (title: string, kind: string) => where(query(title, { model: "m" }), "kind", kind);
    return expectRules(NO_RULES, series, [
      percent(ofKind("Lost answer, by kind", "empty_response"), 20),
      percent(ofKind("Garbled text, by kind", "think_marker_leak"), 10),
      percent(query("Garbled text", { model: "m" }), 10),
      percent(query("Unreadable replies"), 50),
      percent(query("Misroute rate", { model: "m" }), 0),
      percent(query("Lost answer", { model: "odd" }), 100),
    ]);
  });

  test("the tables show every kind in one group, under its upstream alone, from its very first fault", () => {
    const healthy = flow({ perMinute: 10, labels: { upstream: "well" } });
    const once = { perMinute: 10, rate: 0.1, from: 15, until: 16, appearsLate: true };
    const faulty = KINDS.flatMap((kind) => flow({ ...once, kind, labels: { upstream: kind } }));
    const groups = [1, 2, 3, 4, 5].map((column) => `(${query("By model and upstream", {}, column)})`);
    return expectRules(
      NO_RULES,
      [...healthy, ...faulty],
      [
        equals(`count(round(100 * (${groups.join(" + ")})) == 1)`, 20, KINDS.length),
        percent(where(groups.join(" + "), "upstream", "well"), 0),
        equals(`count((${query("By kind")}) == 1)`, 20, KINDS.length),
        equals(`count(round(100 * (${query("By kind", {}, 1)})) == 1)`, 20, KINDS.length),
      ],
    );
  });

  test("an upstream that drops calls stands out, even one that has never made any", () => {
    const turns = (upstream: string, called: string, perMinute: number) =>
      counter("parsewatch_tool_turns_total", { ...SOURCE, upstream, called }, (minute) => perMinute * minute);
    const series = [turns("sound", "true", 60), turns("sound", "false", 40), turns("dropping", "false", 100)];
    const of = (upstream: string) => where(query("Tool requests that end in a call"), "upstream", upstream);
    return expectRules(NO_RULES, series, [percent(of("sound"), 60), percent(of("dropping"), 0)]);
  });

  test("the savings row counts refusals, and retries by result", () => {
    const count = (name: string, labels: object, perMinute: number) =>
      counter(`parsewatch_${name}_total`, { ...SOURCE, kind: "misroute", ...labels }, (minute) => perMinute * minute);
    const retries = ["recovered", "failed", "skipped"].map((result, index) =>
      count("retries", { result }, 60 >> index),
    );
    return expectRules(
      NO_RULES,
      [...retries, count("repair_refusals", { reason: "quoted" }, 6)],
      [
        equals(query("Retries that recovered"), 20, 600),
        equals(query("Retries that failed or were skipped"), 20, 450),
        equals(query("Faults left unmended"), 20, 60),
        percent(where(query("Retries"), "result", "failed"), 50),
        percent(where(query("Refusals"), "reason", "quoted"), 10),
      ],
    );
  });

  test("the transition matrix counts an event that has happened only once", () => {
    const labels = { ...SOURCE, from: "content", to: "reasoning" };
    const once = counter("parsewatch_transitions_total", labels, (minute) => (minute < 15 ? undefined : 1));
    return expectRules(NO_RULES, [once], [equals(`sum(${query("Transitions")})`, 20, 1)]);
  });
});
