// The parts of `check` that need no server.
import { expect, test } from "vitest";
import { HEALTHY, NOISY, simulate } from "../../scripts/check-simulation.js";
import { binomialTail, fisherTail } from "../../src/cli/check/diagnose/statistics.js";
import { Address } from "../../src/cli/check/gather/address.js";
import { code } from "../../src/cli/markdown.js";

test("the exact tests agree with counting", () => {
  expect(binomialTail({ count: 8, of: 10 }, 0.5)).toBeCloseTo((45 + 10 + 1) / 1024, 12);
  expect(binomialTail({ count: 1, of: 20 }, 0.05)).toBeCloseTo(1 - 0.95 ** 20, 12);
  expect([binomialTail({ count: 1, of: 9 }, 0), binomialTail({ count: 9, of: 9 }, 1)]).toEqual([0, 1]);
  // Fisher's lady, who told three of her four cups.
  expect(fisherTail({ count: 3, of: 4 }, { count: 1, of: 4 })).toBeCloseTo(17 / 70, 12);
});

test("simulated, fewer than 1 in 100 checks fail a healthy engine, or one that equals its baseline", async () => {
  for (const trial of [{ engine: HEALTHY }, { engine: HEALTHY, baseline: HEALTHY }, { engine: NOISY, baseline: NOISY }])
    expect((await simulate(trial, 400)).fails).toBeLessThan(0.01);
});

test("simulated, nine in ten checks see misroutes rise from 1% to 15%", async () => {
  const engine = { rates: { ...HEALTHY.rates, misroute: 0.15 } };
  for (const baseline of [undefined, HEALTHY])
    expect((await simulate({ engine, baseline }, 100)).fails).toBeGreaterThan(0.9);
});

test.each([
  ["http://h:8000", "/v1/chat/completions", "http://h:8000/v1/chat/completions"],
  ["http://h/v1/", "/v1/models", "http://h/v1/models"],
  ["http://h/v1/models", "/v1/responses", "http://h/v1/responses"],
  ["http://h/team-a", "/v1/messages", "http://h/team-a/v1/messages"],
  ["http://h/api/paas/v4", "/v1/chat/completions", "http://h/api/paas/v4/chat/completions"],
  [
    "http://h/d/x/chat/completions?api-version=1",
    "/v1/chat/completions",
    "http://h/d/x/chat/completions?api-version=1",
  ],
  ["http://h/v1", "/api/chat", "http://h/api/chat"],
  ["http://h/api/chat", "/api/tags", "http://h/api/tags"],
  ["http://h/team-a/v1/chat/completions", "/version", "http://h/team-a/version"],
])("given %s, %s is at %s", (given, path, url) => {
  expect(new Address(new URL(given)).at(path).href).toBe(url);
});

test("a reply's text cannot leave its code span", () => {
  expect(code("`` @team [x](y)`")).toBe("``` `` @team [x](y)` ```");
});
