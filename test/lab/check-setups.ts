// The lab's engines and families with their right parsers, and `check` run on them. Each set of flags starts once.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CLI } from "../support/processes.js";
import { type Setup, withEngine } from "./engine.js";

export type Flags = Record<string, string | true>;
export type Parsers = [reasoning: string | undefined, tools: string | undefined];

/** Written from the engines' own docs, and not taken from `src/dialects`, which they test. */
export const RIGHT_PARSERS: Record<string, Record<string, Parsers>> = {
  vllm: {
    qwen3: ["qwen3", "hermes"],
    "qwen3.5": ["qwen3", "qwen3_coder"],
    "qwen3-instruct": [undefined, "hermes"],
    "deepseek-v3.1": ["deepseek_v3", "deepseek_v31"],
    "deepseek-v4": ["deepseek_v4", "deepseek_v4"],
    "nemotron-3": ["nemotron_v3", "qwen3_coder"],
  },
  sglang: {
    qwen3: ["qwen3", "qwen"],
    "qwen3.5": ["qwen3", "qwen3_coder"],
    "qwen3-instruct": [undefined, "qwen"],
    "deepseek-v3.1": ["deepseek-v3", "deepseekv31"],
    "deepseek-v4": ["deepseek-v4", "deepseekv4"],
    "nemotron-3": ["nemotron_3", "qwen3_coder"],
  },
  dynamo: {
    qwen3: ["qwen3", "hermes"],
    "qwen3.5": ["qwen3", "qwen3_coder"],
    "qwen3-instruct": [undefined, "hermes"],
    "deepseek-v3.1": ["deepseek_v3_1", "deepseek_v3_1"],
    "deepseek-v4": ["deepseek_v4", "deepseek_v4"],
    "nemotron-3": ["nemotron_v3", "qwen3_coder"],
  },
};

export const nameOf = (release: string) => release.split("@")[0];

export function flagsOf(release: string, [reasoning, tools]: Parsers): Flags {
  const prefix = nameOf(release) === "dynamo" ? "--dyn-" : "--";
  return {
    ...(reasoning && { [`${prefix}reasoning-parser`]: reasoning }),
    ...(tools && { [`${prefix}tool-call-parser`]: tools }),
    ...(tools && nameOf(release) === "vllm" && { "--enable-auto-tool-choice": true }),
  };
}

export const rightSetup = (engine: string, family: string): Setup => ({
  engine,
  family,
  flags: flagsOf(engine, RIGHT_PARSERS[nameOf(engine)][family]),
});

export function withFix(setup: Setup, { set, remove }: { set: Flags; remove: string[] }): Setup {
  const flags = Object.entries({ ...setup.flags, ...set }).filter(([flag]) => !remove.includes(flag));
  return { ...setup, flags: Object.fromEntries(flags) };
}

export async function check(url: string, ...args: (string | number)[]) {
  const run = promisify(execFile)(process.execPath, [CLI, "check", url, ...args.map(String), "--json"]);
  const { code: status = 0, stdout, stderr } = await run.catch((failure) => failure);
  if (status > 1) throw new Error(stderr);
  const result = JSON.parse(stdout);
  return { ...result, status, kinds: result.findings.map(({ kind }) => kind) };
}

/** SGLang's grammar for a forced DeepSeek V3.1 call lacks the opener that its parser needs in a whole reply. */
const skipsFor = ({ engine, family }: Setup) =>
  nameOf(engine) === "sglang" && family === "deepseek-v3.1" ? ["--skip", "tool-choice-required,tool-choice-named"] : [];

const results = new Map<string, ReturnType<typeof check>>();

export function checked(setup: Setup) {
  const key = JSON.stringify([setup.engine, setup.family, setup.preamble, Object.entries(setup.flags ?? {}).sort()]);
  if (!results.has(key))
    results.set(
      key,
      withEngine(setup, (url) => check(url, "-n", 1, ...skipsFor(setup))),
    );
  return results.get(key);
}
