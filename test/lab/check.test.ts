// `check` on the real engines. Every fix is proved by restarting the engine with it.
import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { chatTemplate } from "../../lab/model-folder.js";
import { check, checked, flagsOf, nameOf, type Parsers, RIGHT_PARSERS, rightSetup, withFix } from "./check-setups.js";
import { type Setup, withEngine } from "./engine.js";

// A start takes one core.
vi.setConfig({ maxConcurrency: 2 });

const RELEASES = ["dynamo@1.6.1", "vllm@0.35.0", "sglang@1.0.1"];
/** Otherwise Dynamo's grammar makes any model write the calls that its parser reads. */
const NO_GRAMMAR = { "--dyn-structural-tag": "false" };

/** SGLang renders DeepSeek V4 with a package that the lab does not install. */
const familiesOf = (release: string) =>
  Object.keys(RIGHT_PARSERS[nameOf(release)]).filter((one) => nameOf(release) !== "sglang" || one !== "deepseek-v4");

/** Each parser missing, each one another family's, and both missing, which is how every engine starts. */
function mistakesOf(release: string, family: string): [string, Setup][] {
  const engine = nameOf(release);
  const [reasoning, tools] = RIGHT_PARSERS[engine][family];
  const otherTools = RIGHT_PARSERS[engine][tools === "qwen3_coder" ? "qwen3" : "qwen3.5"][1];
  // deepseek_r1 is right for any model whose prompt opens the thought, unless thinking can be turned off.
  const isR1Wrong = engine !== "dynamo" || ["qwen3", "qwen3-instruct"].includes(family);
  const otherReasoning = !isR1Wrong ? "kimi" : engine === "sglang" ? "deepseek-r1" : "deepseek_r1";
  const having = (...parsers: Parsers) => ({ engine: release, family, flags: flagsOf(release, parsers) });
  const noGrammar = { set: engine === "dynamo" ? NO_GRAMMAR : {}, remove: [] };
  const mistakes: [string, Setup][] = [
    ["no parsers", having(undefined, undefined)],
    ["no reasoning parser", having(undefined, tools)],
    ["the wrong reasoning parser", having(otherReasoning, tools)],
    ["no tool parser", having(reasoning, undefined)],
    ["the wrong tool parser", withFix(having(reasoning, otherTools), noGrammar)],
  ];
  return mistakes.slice(reasoning ? 0 : 2);
}

async function expectCured(setup: Setup) {
  const broken = await checked(setup);
  expect(broken, JSON.stringify(broken.findings)).toMatchObject({ status: 1, fix: { set: {} } });
  const { findings } = await checked(withFix(setup, broken.fix));
  expect(findings, JSON.stringify(broken.fix)).toEqual([]);
  return broken;
}

describe.concurrent.each(RELEASES)("%s", (engine) => {
  test("passes on Responses and Messages too", () =>
    withEngine(rightSetup(engine, "qwen3.5"), async (url) => {
      for (const api of ["responses", "messages"])
        expect((await check(url, "--api", api, "-n", 1)).findings).toEqual([]);
    }));

  describe.each(familiesOf(engine))("%s", (family) => {
    test("passes with the right parsers, and is named", async () => {
      const [name, version] = engine.split("@");
      const result = await checked(rightSetup(engine, family));
      expect(result).toMatchObject({ findings: [], status: 0, fix: null, engine: { name, version } });
    });

    test.each(mistakesOf(engine, family))("fails with %s, and passes with the fix", async (_mistake, setup) => {
      await expectCured(setup);
    });
  });
});

describe("docs/engines.md", () => {
  const names = ["marker-in-answer", "marker-in-argument", "text-after-call", "unknown-tool", "call-in-thought"];
  // The family that does not think adds no parser.
  const pairs = [...RELEASES, "dynamo@1.3.1", "vllm@0.26.0"]
    .sort()
    .flatMap((release) => familiesOf(release).map((family) => [release, family]))
    .filter(([, family]) => family !== "qwen3-instruct");

  test.concurrent.each(pairs)("hazards can be tried on %s with %s", async (release, family) => {
    expect((await checked(rightSetup(release, family))).hazards).not.toEqual({});
  });

  // To rewrite the table, add --update to this suite's command.
  test("has each release's hazards", async () => {
    const rows = [["Engine", "Family", "Reasoning", "Tools", ...names], Array(9).fill("---")];
    for (const [release, family] of pairs) {
      const { hazards } = await checked(rightSetup(release, family));
      const cells = names.map((name) => ({ true: "**yes**", false: "no" })[hazards[name]] ?? "?");
      rows.push([release, family, ...RIGHT_PARSERS[nameOf(release)][family], ...cells]);
    }
    const table = rows.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
    const page = readFileSync("docs/engines.md", "utf8").replace(/^\| Engine \|.*\n(?:\|.*\n)*/m, table);
    await expect(page).toMatchFileSnapshot("../../docs/engines.md");
  });
});

test("a call that is swallowed after a sentence is found in the raw output", async () => {
  const flags = { ...flagsOf("dynamo", ["qwen3", "qwen3_coder"]), ...NO_GRAMMAR };
  const { findings } = await expectCured({ engine: "dynamo@1.6.1", family: "qwen3", flags, preamble: "Let me look." });
  expect(findings).toContainEqual(
    expect.objectContaining({ kind: "dropped_output", examples: [expect.stringContaining('"get_weather"')] }),
  );
});

test("DeepSeek V3.1's own template, which lists no tools, is blamed for the calls that never come", async () => {
  const right = rightSetup("vllm@0.35.0", "deepseek-v3.1");
  const own = await chatTemplate("deepseekv3_v5.jinja", new AbortController().signal);
  const { fix } = await checked(withFix(right, { set: { "--chat-template": own }, remove: [] }));
  // That file is in vLLM's image but not in its package. The lab's template for the family stands in for it.
  const { "--chat-template": template, ...others } = fix.set;
  expect(template).toBe("examples/tool_chat_template_deepseekv31.jinja");
  expect((await checked(withFix(right, { ...fix, set: others }))).findings).toEqual([]);
});

test("vLLM 0.26, whose streams lack the logprobs of a deleted call, gets the tool parser's fix alone", async () => {
  const engine = "vllm@0.26.0";
  const { fix } = await expectCured({ engine, family: "qwen3.5", flags: flagsOf(engine, ["qwen3", "hermes"]) });
  expect(fix.set).toEqual({ "--tool-call-parser": "qwen3_coder" });
});

test("with both parsers wrong, one fix names both", async () => {
  const flags = { ...flagsOf("dynamo", ["kimi", "hermes"]), ...NO_GRAMMAR };
  const { fix } = await expectCured({ engine: "dynamo@1.6.1", family: "qwen3.5", flags });
  expect(fix.set).toEqual(flagsOf("dynamo", ["qwen3", "qwen3_coder"]));
});

test("a release that gains a hazard fails against its baseline, and one that has the same does not", async () => {
  await withEngine(rightSetup("dynamo@1.3.1", "deepseek-v4"), (older) =>
    withEngine(rightSetup("dynamo@1.6.1", "deepseek-v4"), async (newer) => {
      expect((await check(older, "--baseline", newer, "-n", 1)).kinds).toContain("call-in-thought");
      expect((await check(older, "--baseline", older, "-n", 1)).kinds).toEqual([]);
    }),
  );
});
