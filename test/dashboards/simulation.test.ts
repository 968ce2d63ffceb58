import { describe, expect, test } from "vitest";
import { TIMING } from "../../dashboards/src/alerts/policy.js";
import { ruleFile } from "../../dashboards/src/alerts/rules.js";
import { alertModel } from "../../dashboards/src/simulation/alert-model.js";
import {
  arrivals,
  minutesToFire,
  pages,
  pagesForOneClient,
  quantile,
} from "../../dashboards/src/simulation/experiments.js";
import { poisson, seeded } from "../../dashboards/src/simulation/random.js";
import { lacks } from "../support/programs.js";
import { equals, expectRules, SOURCE, selector } from "./promtool.js";

test.each([0.05, 3, 300])("Poisson draws with mean %d have that mean and variance", (mean) => {
  const random = seeded(1);
  const draws = Array.from({ length: 200_000 }, () => poisson(mean, random));
  const average = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
  expect(average(draws) / mean).toBeCloseTo(1, 1);
  expect(average(draws.map((draw) => (draw - mean) ** 2)) / mean).toBeCloseTo(1, 1);
});

describe("with random arrivals", () => {
  test.each([
    [60, 5],
    [1, 60],
  ])("nine in ten 20%% faults at %d replies a minute fire within %d minutes", (perMinute, minutes) => {
    const random = seeded(2);
    const times = Array.from({ length: 300 }, () => minutesToFire({ perMinute, faultRate: 0.2 }, random));
    expect(quantile(times, 0.9)).toBeLessThanOrEqual(minutes);
  });

  test("a year at half the threshold pages a few times at most, where the textbook z pages often", () => {
    const year = (z?: number) => pages({ perMinute: 10, faultRate: 0.01 }, 8760, seeded(2), { z });
    expect(year()).toBeLessThanOrEqual(3);
    expect(year(1.96)).toBeGreaterThan(10);
  });
});

describe("with clumped faults", () => {
  test("the mean rate stays what was asked for", () => {
    const random = seeded(4);
    const steps = Array.from({ length: 100_000 }, () => arrivals({ perMinute: 60, faultRate: 0.1, clump: 20 }, random));
    const sum = (count: "faults" | "replies") => steps.reduce((total, { tools }) => total + tools[count], 0);
    expect(sum("faults") / sum("replies")).toBeCloseTo(0.1, 2);
    expect(steps.filter(({ tools }) => tools.faults % 20 !== 0)).toEqual([]);
  });

  test("one client's 20 repeats page a quiet model, and not a busy one", () => {
    expect([10, 600].map((perMinute) => pagesForOneClient(perMinute, 20, seeded(4)))).toEqual([true, false]);
  });
});

describe.skipIf(lacks("promtool"))("the simulated alert", () => {
  // promtool samples and evaluates at the same instants, which a real server does not. Windows that are one
  // second short hold the samples that a real server's would.
  const timing = {
    ...TIMING,
    fastSeconds: TIMING.fastSeconds - 1,
    recentSeconds: TIMING.recentSeconds - 1,
    slowSeconds: TIMING.slowSeconds - 1,
  };

  test.each([
    { perMinute: 1, faultRate: 0.25 },
    { perMinute: 10, faultRate: 0.08 },
    { perMinute: 300, faultRate: 0.035 },
  ])("agrees with the real rules at every step: %o", async ({ perMinute, faultRate }) => {
    const random = seeded(3);
    const isFaulty = (step: number) => step >= 120 && step < 280;
    const steps = Array.from({ length: 340 }, (_, i) =>
      arrivals({ perMinute, faultRate: isFaulty(i) ? faultRate : 0 }, random),
    );
    const verdicts = steps.map(alertModel({ timing }));
    expect(verdicts).toContain(true);

    const running = (counts: number[]) => {
      // Prometheus extrapolates differently near a counter's zero.
      let total = 1000;
      return counts.map((count) => (total += count)).join(" ");
    };
    const series = (["plain", "tools"] as const).flatMap((slice) => {
      const labels = { ...SOURCE, tools: String(slice === "tools") };
      return [
        {
          series: selector("parsewatch_responses_total", { ...labels, outcome: "completed" }),
          values: running(steps.map((step) => step[slice].replies)),
        },
        {
          series: selector("parsewatch_anomalies_total", { ...labels, kind: "misroute" }),
          values: running(steps.map((step) => step[slice].faults)),
        },
      ];
    });
    const firing = 'count(ALERTS{alertstate="firing"}) or vector(0)';
    const checks = verdicts.map((verdict, step) => equals(firing, step / 2, Number(verdict)));
    await expectRules(ruleFile(timing), series, checks);
  });
});
