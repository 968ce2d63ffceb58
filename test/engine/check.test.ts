// `check` and `probe` on a real llama-server, set up well and badly.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/gateway.js";
import { cli } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { PATHS, tool } from "../support/replies.js";
import { llamaServers } from "./llama.js";

const APIS = ["chat", "responses", "messages"];

const run = async (...args: (string | number)[]) => {
  const { status, stdout } = await cli([...args, "--json"]).done;
  return { status, ...JSON.parse(stdout) };
};

function saved(body: object): string {
  const file = join(scratch(), "request.json");
  writeFileSync(file, JSON.stringify(body));
  return file;
}

/** Forced to a call or to JSON, the scripted model babbles up to the token limit, and 50 tools overflow its context. */
const BRIEFLY = ["-n", 1, "--max-tokens", 40, "--skip", "agent-50-tools,agent-greeting"];

describe.skipIf(lacks("llama-server"))("llama-server", () => {
  const engines = llamaServers({ plain: [], special: ["--special"], unsplit: ["--reasoning-format", "none"] });

  test.each([
    ["special", "eos_leak", "Remove `--special`"],
    ["unsplit", "think_marker_leak", "`--jinja --reasoning-format deepseek`, not `none`"],
  ])("check names the cause on the %s server", async (engine, kind, remedy) => {
    const { status, model, findings } = await run("check", engines[engine], ...BRIEFLY);
    expect([status, model, findings.find((finding) => finding.kind === kind)]).toMatchObject([
      1,
      "tiny",
      { scenarios: expect.arrayContaining(["plain-chat"]), remedy: expect.stringContaining(remedy) },
    ]);
  });

  test("check names --special when it breaks the parser, and passes the same request without it", async () => {
    const tools = [tool("get_weather", { city: { type: "string" } })];
    const file = saved({ messages: [{ role: "user", content: "[[tool]]" }], tools });
    expect(await run("check", engines.special, "--requests", file, "-n", 2)).toMatchObject({
      status: 1,
      findings: [{ kind: "engine_error", remedy: expect.stringContaining("Remove `--special`") }],
    });
    expect((await run("check", engines.plain, "--requests", file, "-n", 2)).status).toBe(0);
  });

  test.each(APIS)("it takes check's scenarios on the %s API, and thinks only when told to", async (api) => {
    const { scenarios } = await run("check", engines.plain, "--api", api, ...BRIEFLY);
    // The scripted model cannot obey the scenarios that force its output.
    const free = scenarios.filter(({ name }) => !/required|json/.test(name));
    // llama.cpp's Responses streams break the official client, which is only a note.
    const kinds = api === "responses" ? ["protocol_violation"] : [];
    expect(free.map((one) => [one.completed > 0, Object.keys(one.kinds)])).toEqual(Array(8).fill([true, kinds]));
    expect(scenarios.filter(({ refused }) => refused > 0)).toEqual([]);
  });

  test.each(APIS)("probe --vary turns thinking off on the %s API, beside reasoning_effort", async (api) => {
    const turns = [{ role: "user", content: "[[misrouted]]" }];
    const file = saved({
      [api === "responses" ? "input" : "messages"]: turns,
      max_tokens: 60,
      reasoning_effort: "high",
    });
    const { variants } = await run("probe", "--url", engines.plain + PATHS[api], "--request", file, "-n", 2, "--vary");
    expect(variants.slice(0, 2)).toMatchObject([
      { name: "as-is", reasoned: 2, kinds: { misroute: { count: 2 } } },
      { name: "thinking-off", completed: 2, reasoned: 0, kinds: { misroute: { count: 0 } } },
    ]);
  });
});
