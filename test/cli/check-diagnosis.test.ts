// The diagnosis, on evidence that is written by hand. test/lab/check.test.ts proves its fixes on the real engines.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Score } from "../../src/cli/check/diagnose/counts.js";
import { hazardTrials, wasSaid } from "../../src/cli/check/diagnose/hazards.js";
import { diagnose } from "../../src/cli/check/diagnose/index.js";
import { familyNamed, traitsOf } from "../../src/cli/check/diagnose/model.js";
import { droppedFrom } from "../../src/cli/check/diagnose/raw-output.js";
import { againstBaseline, againstLimit } from "../../src/cli/check/diagnose/rules.js";
import { ENGINES, UNKNOWN_ENGINE } from "../../src/cli/check/engines/index.js";
import { rawOutputOf } from "../../src/cli/check/gather/observe.js";
import { builtInScenarios } from "../../src/cli/check/gather/plan.js";
import { asMarkdown } from "../../src/cli/check/print/markdown.js";
import { WEATHER } from "../../src/cli/check/tools.js";
import { printable } from "../../src/cli/terminal.js";
import { data } from "../support/replies.js";

const SCENARIOS = builtInScenarios("chat");
const JSON_CALL = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris"}}\n</tool_call>';
const XML_CALL =
  "<tool_call>\n<function=get_weather>\n<parameter=city>\nParis\n</parameter>\n</function>\n</tool_call>";
const DEEPSEEK_CALL =
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{"city": "Paris"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>';
const THOUGHT = "<think>Hm.</think>";
const TURN = "<|im_start|>user\nParis?<|im_end|>\n<|im_start|>assistant\n";
const QWEN3 = {
  on: TURN,
  off: `${TURN}<think></think>`,
  withTool: WEATHER.name + TURN,
  toolLoop: `${TURN}marmalade${JSON_CALL}`,
};

const said = (raw: string, got = {}) => ({ raw, reasoning: "", content: "", calls: "", ...got });
const showing = (kind: string, transcript?: object) => ({ symptoms: [{ kind }], called: false, transcript });

/** Eight requests for each scenario. `alter` gives what differs from a sound reply. */
function serverOf({ engine = "vllm", alter = (_request) => undefined, identity = {}, ...rest }) {
  const observations = SCENARIOS.flatMap(({ name, call, variants }, scenario) =>
    [...variants, ...variants].map(({ stream, thinking }, nth) => {
      const sound = { outcome: "completed", symptoms: [], called: call !== undefined, reasoned: thinking === "on" };
      return { scenario, stream, thinking, ...sound, ...alter({ name, call, stream, thinking, nth, scenario }) };
    }),
  );
  return {
    ...{ address: "http://engine", model: "house", servedModel: "", fingerprint: "", prompts: QWEN3 },
    identity: { engine: ENGINES.find(({ name }) => name === engine) ?? UNKNOWN_ENGINE, ...identity },
    samples: [{ symptoms: [], called: false, transcript: said(`${THOUGHT}It is green.`) }],
    ...{ observations, refusedFields: new Set(), hazards: new Map(), ...rest },
  };
}

function diagnosed(setup, baselineSetup?) {
  const [server, baseline] = [serverOf(setup), baselineSetup && serverOf(baselineSetup)];
  const [score, baselineScore] = [server, baseline].map((one) => {
    const counts = one && new Score(SCENARIOS);
    for (const observation of one?.observations ?? []) counts.add(observation);
    return counts;
  });
  const ruling = baseline ? againstBaseline(score, baselineScore) : againstLimit(score, 0.05);
  const { api = "chat" } = setup;
  const run = { api, scenarios: SCENARIOS, lacked: [], server, score, baseline, baselineScore, ruling };
  const diagnosis = diagnose(run);
  return {
    ...diagnosis,
    kinds: diagnosis.findings.map(({ kind }) => kind),
    text: asMarkdown(run, diagnosis).map(printable).join("\n"),
  };
}

const dropsCalls =
  (markup: string) =>
  ({ call }) =>
    call && showing("dropped_output", said(THOUGHT + markup, { reasoning: "Hm." }));
const BLIND = { prompts: { on: "", off: "", withTool: "", toolLoop: "" }, samples: [] };

test("findings that share a cause get one explanation, and the output starts with the fix and the two texts", () => {
  const prompts = { ...QWEN3, toolLoop: QWEN3.toolLoop.replace(JSON_CALL, XML_CALL) };
  const { kinds, explanations, text } = diagnosed({
    engine: "dynamo",
    prompts,
    model: "Qwen3-8B",
    alter: dropsCalls(XML_CALL),
  });
  expect([kinds, explanations.length]).toEqual([["dropped_output", "no_calls"], 1]);
  expect(text.split("\n").slice(2, 7)).toEqual([
    "**Fix**: restart Dynamo's workers with `--dyn-tool-call-parser qwen3_coder`.",
    "",
    expect.stringContaining("tool-call parser"),
    expect.stringContaining("The model said: `<think>Hm.</think><tool_call>"),
    "  - The client got: reasoning `Hm.`, no content, no calls",
  ]);
  expect(text).not.toMatch(/vLLM|SGLang|llama|pgrade/);
});

test("vLLM is told --enable-auto-tool-choice only if it refuses tools", () => {
  const fixWith = (sample: object) =>
    diagnosed({ alter: dropsCalls(JSON_CALL), samples: [{ symptoms: [], ...sample }] }).fix.set;
  expect(fixWith({})).toEqual({ "--tool-call-parser": "hermes" });
  expect(fixWith({ cause: "HTTP 400" })).toHaveProperty("--enable-auto-tool-choice");
});

test("a gateway's advice names only the engine behind it, if the replies tell", () => {
  const textWith = (fingerprint: string) =>
    diagnosed({ engine: "litellm", fingerprint, alter: dropsCalls(JSON_CALL) }).text.match(/(?<=- )[\w.]+(?=: [SG])/g);
  expect(textWith("fp_ollama")).toEqual(["Ollama"]);
  expect(textWith("")).toEqual(["vLLM", "SGLang", "Dynamo", "llama.cpp", "Ollama"]);
});

test("a fault that only another API shows is not put on a parser, unless it may be chance", () => {
  const samples = [{ symptoms: [], called: true }];
  const on = (api: string, isHit: (request) => boolean) =>
    diagnosed({ api, samples, alter: (request) => request.call && isHit(request) && showing("malformed_tool_call") });
  expect(on("messages", ({ stream }) => stream).text).toContain("sound on chat");
  expect(on("messages", ({ nth }) => nth < 3).text).not.toContain("sound on chat");
  expect(on("chat", ({ stream }) => stream).text).not.toContain("sound on chat");
});

test("a template that leaves the tools out is blamed, and the model is not", () => {
  const { fix, text } = diagnosed({
    engine: "dynamo",
    prompts: { ...QWEN3, withTool: TURN, toolLoop: "" },
    alter: ({ name }) => (name === "after-tool-result" ? { outcome: "refused", cause: "HTTP 400" } : { called: false }),
  });
  expect([fix, text.match(/^- .*/gm)[0]]).toEqual([null, expect.stringContaining("template leaves the tools out")]);
  expect(text).toContain("--custom-jinja-template");
  expect(text).not.toContain("--skip");
});

test.each([
  ["1.6.1", { set: {}, remove: ["--dyn-structural-tag"] }],
  ["1.3.1", null],
])("on Dynamo %s, calls that are forced inside the thought get the fix %j", (version, fix) => {
  const alter = ({ call, thinking }) => call === "forced" && thinking === "on" && { outcome: "failed", cause: "Cut" };
  const prompts = { ...QWEN3, on: `${TURN}<think>\n` };
  expect(diagnosed({ engine: "dynamo", identity: { version }, prompts, alter }).fix).toEqual(fix);
});

test("a flag that is known to be set is not advised", () => {
  const identity = { parsers: { reasoning: "qwen3", tools: "qwen" } };
  const { fix, text } = diagnosed({ engine: "sglang", identity, alter: dropsCalls(JSON_CALL) });
  expect([fix, text]).toEqual([null, expect.stringMatching(/no flag helps.*repair/)]);
  expect(text).not.toContain("--tool-call-parser");
});

test("a parser that reads most calls is not blamed on its flag", () => {
  const alter = (request) => request.name === "nested-arguments" && dropsCalls(JSON_CALL)(request);
  const { fix, text } = diagnosed({ alter });
  expect([fix, text]).toEqual([null, expect.stringContaining("no flag helps")]);
});

test("a model that does not think loses its reasoning parser, whatever it is named", () => {
  const transcript = said("It is green.", { reasoning: "It is green." });
  const setup = { model: "Qwen3-32B", prompts: { ...QWEN3, off: TURN }, samples: [{ symptoms: [], transcript }] };
  const alter = ({ call }) => !call && showing("misroute", transcript);
  expect(diagnosed({ ...setup, alter }).fix).toEqual({ set: {}, remove: ["--reasoning-parser"] });
});

test("a thought that the model left open is the model's doing, and one that it never began is the parser's", () => {
  const open = diagnosed({ alter: ({ thinking }) => thinking === "on" && showing("misroute", said("<think>Green.")) });
  expect([open.fix, open.text]).toEqual([null, expect.stringContaining("The model ends without closing its thought")]);
  const none = diagnosed({
    alter: ({ thinking, call }) => thinking === "off" && !call && showing("misroute", said("Green.")),
  });
  expect(none.fix).toEqual({ set: { "--reasoning-parser": "qwen3" }, remove: [] });
  expect(none.findings[0].conditions).toEqual(["only with thinking off"]);
});

test("advice from the model's name says so, and is no fix", () => {
  const alter = ({ call }) =>
    call && { outcome: "refused", called: undefined, cause: "HTTP 400: requires --tool-call-parser" };
  const { fix, text } = diagnosed({ ...BLIND, model: "deepseek-ai/DeepSeek-V3.1", alter });
  expect(fix).toBeNull();
  expect(text).toMatch(/name alone.*deepseek_v31 --chat-template examples\/tool_chat_template_deepseekv31.jinja/);
});

test("vLLM's own chat template is part of the fix only if the prompt lacks the tools", () => {
  const fixWith = (listing: string) => {
    const prompts = {
      on: "<｜User｜><think>",
      off: "<｜User｜></think>",
      withTool: `${listing} Paris`,
      toolLoop: `Paris ${DEEPSEEK_CALL}`,
    };
    return diagnosed({ prompts, alter: dropsCalls(DEEPSEEK_CALL) }).fix.set;
  };
  expect(fixWith("")).toMatchObject({ "--tool-call-parser": "deepseek_v31", "--chat-template": expect.any(String) });
  expect(fixWith(WEATHER.name)).not.toHaveProperty("--chat-template");
});

test.each([
  ["0.26.0", true],
  ["0.9.2", true],
  ["0.27.0", false],
  ["dev", false],
])("a leaked end token on vLLM %s is met with an upgrade: %s", (version, upgrades) => {
  const { text } = diagnosed({ identity: { version }, alter: () => ({ symptoms: [{ kind: "eos_leak" }] }) });
  expect(text.match(/upgrade.{15}/i)?.[0]).toBe(upgrades ? "Upgrade to vLLM 0.27.0" : undefined);
});

test("unstreamed replies are not called sound when they failed under another kind", () => {
  const { findings, text } = diagnosed({
    alter: ({ call, stream }) => call && showing(stream ? "tool_markup_in_content" : "malformed_tool_call"),
  });
  expect(findings[0].conditions).toEqual(["only streamed"]);
  expect(text).not.toContain("were sound");
});

test("a scenario is blamed only if it is surely worse than the others", () => {
  const spread = diagnosed({ alter: ({ scenario, nth }) => (scenario + nth) % 4 === 0 && showing("eos_leak") });
  expect(spread.findings).toMatchObject([
    { scenarios: SCENARIOS.map(({ name }) => name), worst: undefined, conditions: [] },
  ]);
  const uneven = diagnosed({
    alter: ({ scenario, nth }) => (scenario === 3 || scenario + nth === 0) && showing("eos_leak"),
  });
  expect(uneven.text).toContain("worst in nested-arguments");
});

test("calls that are surely under a quarter fail, and half of them pass", () => {
  const calling = (inEight: number) =>
    diagnosed({ alter: ({ call, nth }) => call === "wanted" && { called: nth < inEight } });
  expect([calling(0).kinds, calling(0).fix, calling(4).kinds]).toEqual([["no_calls"], null, []]);
});

test("a lost earlier thought and a stream that breaks the official client are notes", () => {
  const alter = ({ stream }) => stream && { symptoms: [{ kind: "protocol_violation" }], breaksClient: true };
  expect(diagnosed({ alter })).toMatchObject({
    kinds: [],
    notes: [
      expect.stringContaining("does not reach the model"),
      expect.stringContaining("official client would throw"),
    ],
  });
  expect(diagnosed({ alter }, {}).kinds).toEqual(["protocol_violation"]);
});

test("a hazard fails only if the baseline was shown not to have it", () => {
  const having = (isPresent?: boolean) => ({
    hazards: new Map(isPresent === undefined ? [] : [["unknown-tool", { isPresent, transcript: said("x") }]]),
  });
  const against = [undefined, having(), having(true), having(false)].map(
    (baseline) => diagnosed(having(true), baseline).kinds,
  );
  expect(against).toEqual([[], [], [], ["unknown-tool"]]);
});

test("a forced text counts only if the raw output shows it, and one for a thought only inside the thought", () => {
  const trials = hazardTrials(traitsOf(serverOf({})), JSON_CALL);
  const [first, last] = [trials[0], trials.at(-1)];
  const raws = (text: string) => [text, `${THOUGHT}\n${text}`, `${THOUGHT}Well. ${text}`, `${THOUGHT}No.`];
  expect(raws(first.text).map((raw) => wasSaid(first, said(raw)))).toEqual([true, true, false, false]);
  expect(raws(last.text).map((raw) => wasSaid(last, said(raw)))).toEqual([true, false, false, false]);
});

const GOT_CALL = ' get_weather {"city": "Paris"}';

test.each([
  ["a call after a sentence", `${THOUGHT}One moment.${JSON_CALL}`, { content: "One moment." }, JSON_CALL],
  ["a call that the thought names", `<think>get_weather</think>${XML_CALL}`, { reasoning: "get_weather" }, XML_CALL],
  ["the second of two calls", JSON_CALL + JSON_CALL, { calls: GOT_CALL }, JSON_CALL + JSON_CALL],
  ["a short answer", `${THOUGHT}Yes.`, { reasoning: "Hm." }, "Yes."],
  ["the end of an answer", "Use the tag, and then close it again.", { content: "Use the" }, expect.any(String)],
  ["no call that arrived", THOUGHT + JSON_CALL, { calls: GOT_CALL }, undefined],
  ["no call that leaked", THOUGHT + JSON_CALL, { content: JSON_CALL }, undefined],
  ["no call that stayed in the thought", `<think>${JSON_CALL}`, { reasoning: JSON_CALL }, undefined],
  ["no call that was drafted", `<think>${JSON_CALL}</think>No.`, { reasoning: JSON_CALL, content: "No." }, undefined],
  ["no answer that was misrouted", `${THOUGHT}It is green.`, { reasoning: "Hm. It is green." }, undefined],
  ["no hidden thought", "<think>A long and private thought.</think>Yes.", { content: "Yes." }, undefined],
  ["no unknown end token", "Yes.<|some_new_end_of_turn_token|>", { content: "Yes." }, undefined],
  ["no half characters", "bytes:\\xe3bytes:\\x81<0x8A>\ufffd".repeat(9), { content: "お" }, undefined],
])("the raw output shows as dropped %s", (_name, raw, got, dropped) => {
  expect(droppedFrom(said(raw, got))).toEqual(dropped);
});

test("property: the raw output is the same however it is cut, even inside a character, and nothing of it is dropped", () => {
  const cases = fc.tuple(fc.string({ unit: "grapheme", minLength: 1 }), fc.integer({ min: 1, max: 5 }));
  const property = fc.property(cases, ([text, size]) => {
    const bytes = [...Buffer.from(text)];
    const tokens = bytes.flatMap((_, at) => (at % size ? [] : { token: "?", bytes: bytes.slice(at, at + size) }));
    const chunk = (content) => ({ choices: [{ logprobs: { content } }] });
    expect(rawOutputOf(JSON.stringify(chunk(tokens)))).toBe(text);
    expect(rawOutputOf(tokens.map((token) => data(chunk([token]))).join(""))).toBe(text);
    expect(droppedFrom(said(THOUGHT + text, { content: text }))).toBeUndefined();
  });
  fc.assert(property, { seed: 25 });
});

test.each([
  ["Qwen/Qwen3-32B", "hermes", "qwen3"],
  ["Qwen/Qwen3-235B-A22B-Instruct-2507", "hermes", undefined],
  ["Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen3_coder", undefined],
  ["Qwen/Qwen3.6-27B", "qwen3_coder", "qwen3"],
  ["qwen3.8-plus", "qwen3_coder", "qwen3"],
  ["stepfun-ai/Step-3.7-Flash", "step3p5", "step3p5"],
  ["ibm-granite/granite-3.1-8b-instruct", "granite", undefined],
  ["NousResearch/Hermes-3-Llama-3.1-8B", "hermes", undefined],
  ["meta-llama/Llama-3.1-8B-Instruct", "llama3_json", undefined],
  ["zai-org/GLM-4.7", "glm47", "glm45"],
  ["DeepSeek-R1-Distill-Qwen-7B", "deepseek_v3", "deepseek_r1"],
  ["google/gemma-3-27b-it", undefined, undefined],
  ["Qwen3.9", undefined, undefined],
  ["smart", undefined, undefined],
])("by its name, %s has the tool parser %s and the reasoning parser %s", (name, tools, reasoning) => {
  const family = familyNamed(name);
  expect([family?.toolParsers?.vllm, family?.reasoningParsers?.vllm]).toEqual([tools, reasoning]);
});

test.each([
  [JSON_CALL, "smart", "hermes"],
  [XML_CALL, "Qwen3-8B", "qwen3_coder"],
  ["<tool_call>f<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>", "zai-org/GLM-4.7", "glm47"],
  ["[TOOL_CALLS]f[ARGS]{}", "qwen3", "mistral"],
  [DEEPSEEK_CALL, "DeepSeek-R1", "deepseek_v31"],
])("the leaked call %j from %s needs %s", (content, model, parser) => {
  const server = serverOf({ ...BLIND, model, alter: () => showing("tool_markup_in_content", said("", { content })) });
  expect(traitsOf(server).likeliest(Boolean)[0].toolParsers.vllm).toBe(parser);
});
