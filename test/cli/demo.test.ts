import { expect, test, vi } from "vitest";
import { sumOf, until } from "../support/gateway.js";
import { cli } from "../support/processes.js";

test("the demo shows each fault, what retry saves, and a replica that goes out and comes back, and then serves", async () => {
  const { output, child, done } = cli(["demo", "--serve", "--port", 0]);
  // The demo first makes over 500 requests, which is slow on a busy machine.
  const [url] = await vi.waitUntil(() => /http:\S+\/metrics/.exec(output.stdout), 150_000);
  const { stdout } = output;
  expect(stdout).toMatch(/^The engine is simulated/);
  expect(stdout).not.toContain("no span arrived");
  for (const row of [
    "DeepSeek-V4-Flash +misroute",
    "DeepSeek-V4-Flash +eos_leak",
    "nemotron-super-120b-nvfp4 +unexpected_reasoning",
    "Qwen3-0.6B +think_marker_leak",
    "Qwen/Qwen3-8B +tool_markup_in_reasoning",
    "qwen3_5_think +dropped_output",
  ]) {
    expect(stdout).toMatch(new RegExp(`^${row} +2 of 10 +20.0%$`, "m"));
  }
  expect(stdout).toMatch(/watching only +42 of 50 +84.0%\nwith retry +50 of 50 /);
  expect(stdout).toMatch(
    /until it goes out +\d+ of [123]\d .*\n.*only trials +59 of 60 .*\n.*comes back +(\d{3}) of \1 /,
  );

  const replies = async () => sumOf(await (await fetch(url)).text(), "parsewatch_responses_total");
  const before = await replies();
  await until(async () => (await replies()) > before + 8);
  child.kill("SIGINT");
  expect((await done).status).toBe(0);
}, 180_000);
