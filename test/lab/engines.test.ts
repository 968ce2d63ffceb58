// The lab's own promises, on each of its engines.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { RELEASES } from "../../lab/engines.js";
import { post } from "../support/gateway.js";
import { flagsOf, nameOf, rightSetup } from "./check-setups.js";
import { LAB_RUN, MODEL, say, somePort, startEngine, withEngine } from "./engine.js";

const SMOL_LM = "HuggingFaceTB/SmolLM2-135M-Instruct";
const LATEST = ["dynamo@1.6.1", "sglang@1.0.1", "vllm@0.35.0"];

async function chat(url: string, content: string, fields = {}) {
  const request = { model: MODEL, messages: [{ role: "user", content }], ...fields };
  const { status, text } = await post(`${url}/v1/chat/completions`, request);
  expect(status, text).toBe(200);
  return JSON.parse(text).choices[0];
}

describe.each(Object.keys(RELEASES))("%s", (release) => {
  let engine: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    engine = await startEngine(rightSetup(release, "qwen3"));
  });
  afterAll(() => engine?.stop());

  test("gives all that the model said as logprobs", async () => {
    const words = "<think>\nHm.\n</think>\n\nIt is green.";
    const { message, logprobs } = await chat(engine.url, say(words), { logprobs: true, top_logprobs: 1 });
    expect(message.content.trim()).toBe("It is green.");
    expect(logprobs.content.map(({ token }) => token).join("")).toContain(words);
  });

  test("obeys a JSON schema", async () => {
    const schema = { type: "object", properties: { size: { enum: ["S", "M"] } }, required: ["size"] };
    const response_format = { type: "json_schema", json_schema: { name: "order", schema } };
    const fields = { response_format, chat_template_kwargs: { enable_thinking: false } };
    expect(JSON.parse((await chat(engine.url, "Order one.", fields)).message.content)).toEqual({ size: "S" });
  });

  test.runIf(nameOf(release) !== "dynamo")("gives the rendered prompt through its tokenize routes", async () => {
    const base = engine.url + (nameOf(release) === "sglang" ? "/v1" : "");
    const ask = async (path: string, body: object) =>
      JSON.parse((await post(base + path, { model: MODEL, ...body })).text);
    const { tokens } = await ask("/tokenize", { messages: [{ role: "user", content: "Grüße 🌷" }] });
    const { prompt, text } = await ask("/detokenize", { tokens, skip_special_tokens: false });
    expect(prompt ?? text).toBe("<|im_start|>user\nGrüße 🌷<|im_end|>\n<|im_start|>assistant\n");
  });

  test("stops at the token limit", async () => {
    expect((await chat(engine.url, "Is it green?", { max_tokens: 3 })).finish_reason).toBe("length");
  });

  test("answers a prompt of 10,000 words", async () => {
    expect((await chat(engine.url, "word ".repeat(10_000))).message.content.trim()).toBe("It is green.");
  });
});

test.each(LATEST)("%s takes a model's own template from Hugging Face", (engine) =>
  withEngine({ engine, model: SMOL_LM, flags: flagsOf(engine, [undefined, "hermes"]) }, async (url) => {
    expect((await chat(url, "Is it green?")).message.content).toBe("It is green.");
    // The template's own system prompt is most of these tokens.
    const { text } = await post(`${url}/v1/chat/completions`, {
      model: MODEL,
      messages: [{ role: "user", content: "Hi" }],
    });
    expect(JSON.parse(text).usage.prompt_tokens).toBe(31);
  }),
);

test.each(LATEST)("%s exits with its own message when it refuses a flag", async (engine) => {
  const flags = flagsOf(engine, ["no-such-parser", undefined]);
  await expect(startEngine({ engine, family: "qwen3", flags })).rejects.toThrow(/did not start.*no-such-parser/s);
});

/** The processes whose environment holds the mark. */
function processesOf(mark: string): string[] {
  const has = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "latin1").includes(mark);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name) && has(name));
}

test.each([
  ["dynamo@1.3.1", "SIGKILL"],
  ["dynamo@1.6.1", "SIGTERM"],
  ["vllm@0.35.0", "SIGTERM"],
  ["sglang@1.0.1", "SIGKILL"],
] as const)("%s, started cold, listens only on loopback and leaves no process after %s", async (release, signal) => {
  const port = somePort();
  // The engines overwrite their environment with a process title, unless they are told not to.
  const env = { ...process.env, LAB_KEEP_WARM: "", SPT_NOENV: "1", LAB_TEST_MARK: `${port}` };
  const lab = spawn(LAB_RUN, [release, "--family", "qwen3", "--port", `${port}`], { env, stdio: "ignore" });
  onTestFinished(() => void lab.kill());
  const listsModel = async () =>
    expect(await (await fetch(`http://127.0.0.1:${port}/v1/models`)).text()).toMatch('"id"');
  await vi.waitFor(listsModel, { timeout: 10 * 60_000, interval: 200 });

  const pids = processesOf(`LAB_TEST_MARK=${port}`);
  const addresses = execFileSync("ss", ["-Hltnp"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => pids.some((pid) => line.includes(`pid=${pid},`)))
    .map((line) => line.split(/\s+/)[3]);
  expect(addresses).toContain(`127.0.0.1:${port}`);
  expect(addresses.filter((address) => !/^(127\.0\.0\.1|\[::1\]):/.test(address))).toEqual([]);

  lab.kill(signal);
  await once(lab, "exit");
  await vi.waitFor(() => expect(processesOf(`LAB_TEST_MARK=${port}`)).toEqual([]), { timeout: 30_000 });
});
