// What `lab/run` says when it cannot start, and that it leaves nothing half installed.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { freePort, scratch, serve } from "../support/gateway.js";
import { LAB_RUN } from "./engine.js";

async function refusal(args: string[], env = {}) {
  const home = scratch();
  const port = args.includes("--port") ? [] : ["--port", `${await freePort()}`];
  const run = promisify(execFile)(LAB_RUN, [...args, ...port], { env: { ...process.env, LAB_HOME: home, ...env } });
  const { code, stderr } = await run.catch((failure) => failure);
  expect(code, stderr).toBe(2);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(readdirSync(home, { recursive: true }).filter((name) => name !== "unfinished")).toEqual([]);
  return stderr;
}

function modelFolder(files: Record<string, string> = {}): string {
  const folder = scratch();
  const template = JSON.stringify({ chat_template: "<|im_start|>" });
  const all = { "config.json": "{}", "tokenizer.json": "{}", "tokenizer_config.json": template, ...files };
  for (const [file, content] of Object.entries(all)) writeFileSync(join(folder, file), content);
  return folder;
}

/** A PATH with all that the lab needs but uv. */
function pathWithoutUv(): string {
  const folder = scratch();
  for (const program of ["sh", "dirname", "node"]) {
    const places = process.env.PATH.split(":").map((place) => join(place, program));
    symlinkSync(program === "node" ? process.execPath : places.find(existsSync), join(folder, program));
  }
  return folder;
}

test.each([
  [["vllm@9", "--family", "qwen3"], /Unknown engine "vllm@9".*vllm@0\.35\.0/],
  [["dynamo@1.6.1", "--family", "llama"], /Unknown family "llama".*nemotron-3/],
  [["dynamo@1.6.1"], /Give --family or --model/],
  [["dynamo@1.6.1", "--family", "qwen3", "--port", "http"], /--port takes a number/],
  [["vllm@0.35.0", "--family", "qwen3", "--reasoning-parser", "qwen3"], /own flags go after --/],
  [["dynamo@1.6.1", "--model", "./no/such/folder"], /neither a folder nor a name/],
])("%j", async (args, message) => {
  expect(await refusal(args)).toMatch(message);
});

test("a taken port", async () => {
  const { port } = new URL(await serve(() => undefined));
  expect(await refusal(["dynamo@1.6.1", "--family", "qwen3", "--port", port])).toContain(`Port ${port} is taken`);
});

test("a model that the hub refuses", async () => {
  const HF_ENDPOINT = await serve((_req, res) => res.writeHead(401).end());
  expect(await refusal(["dynamo@1.6.1", "--model", "a/b"], { HF_ENDPOINT, HF_TOKEN: "" })).toMatch(/401.*HF_TOKEN/);
});

test("a model folder that is empty, has broken JSON, or has a template of no known family", async () => {
  const run = (folder: string) => refusal(["dynamo@1.6.1", "--model", folder]);
  expect(await run(scratch())).toContain("lacks config.json");
  expect(await run(modelFolder({ "config.json": "{" }))).toMatch(/Cannot read .*config\.json/);
  expect(await run(modelFolder({ "chat_template.jinja": "[INST]" }))).toContain("Choose one with --family");
});

test("no uv", async () => {
  const stderr = await refusal(["dynamo@1.6.1", "--model", modelFolder()], { PATH: pathWithoutUv() });
  expect(stderr).toContain("uv is not on the PATH");
});

test("an install that fails halfway", async () => {
  const env = { UV_OFFLINE: "1", UV_CACHE_DIR: scratch() };
  expect(await refusal(["dynamo@1.6.1", "--model", modelFolder()], env)).toContain("Nothing was installed");
});

test("too little disk", async () => {
  const home = scratch();
  const script =
    'import("./lab/install.ts").then((lab) => lab.installPython("dynamo@1.6.1", 1e6, new AbortController().signal))';
  const run = promisify(execFile)(process.execPath, ["--import", "tsx", "--eval", script], {
    env: { ...process.env, LAB_HOME: home },
  });
  await expect(run).rejects.toThrow(/needs 1000000 GB of disk, and .* free/);
  expect(readdirSync(home, { recursive: true })).toEqual(["unfinished"]);
});
