// How each engine is started. A release is a file in `requirements/`, named ENGINE@VERSION.txt.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { LabError } from "./errors.js";
import type { LabFamily } from "./families.js";
import { LAB, LAB_HOME } from "./install.js";

export const HOST = "127.0.0.1";

export interface Launch {
  modelFolder: string;
  family: LabFamily;
  port: number;
  /** The user's flags for the engine, after the lab's default for `--served-model-name`. */
  flags: string[];
  /** A folder that is removed when the lab stops. */
  scratch: string;
}

export interface LabEngine {
  gigabytes: number;
  /** What the engine must find in a family's config to treat it as it does the real model. */
  config(family: LabFamily): object;
  env(launch: Launch): Record<string, string>;
  /** The modules that take long to import. With `LAB_KEEP_WARM`, one process imports them for many starts. */
  slowImports?: string[];
  /** For each process, a Python module and its arguments. */
  commands(launch: Launch): string[][];
}

const vllm: LabEngine = {
  gigabytes: 7,
  slowImports: [
    ...["serve", "openai", "benchmark.main", "run_batch", "launch"].map((name) => `vllm.entrypoints.cli.${name}`),
    "vllm.v1.engine.core",
    "vllm.v1.engine.async_llm",
    "xgrammar",
  ],
  config: () => ({}),
  env: () => ({
    VLLM_NO_USAGE_STATS: "1",
    VLLM_HOST_IP: HOST,
    VLLM_CACHE_ROOT: join(LAB_HOME, "cache", "vllm"),
    // A forked process need not import vLLM again.
    VLLM_WORKER_MULTIPROC_METHOD: "fork",
  }),
  commands: ({ modelFolder, family, port, flags }) => [
    [
      ...["vllm.entrypoints.cli.main", "serve", modelFolder],
      ...["--distributed-executor-backend", "vllm_executor.ScriptedExecutor", "--no-enable-prefix-caching"],
      // With no KV cache vLLM reads a prompt in one step, and one that is longer than this would wait for ever.
      ...["--max-num-batched-tokens", `${2 ** 20}`],
      // vLLM chooses this itself from the real model's architecture.
      ...(family.modelType === "deepseek_v4" ? ["--tokenizer-mode", "deepseek_v4"] : []),
      ...flags,
      ...["--host", HOST, "--port", `${port}`],
    ],
  ],
};

const sglang: LabEngine = {
  gigabytes: 7,
  slowImports: ["sglang.srt.entrypoints.http_server", "sglang.srt.constrained.xgrammar_backend"],
  config: () => ({}),
  env: () => ({ SGLANG_HOST_IP: HOST, SGLANG_CACHE_DIR: join(LAB_HOME, "cache", "sglang") }),
  commands: ({ modelFolder, port, flags }) => [
    [
      ...["sglang_server", "--model-path", modelFolder, "--device", "cpu", "--skip-server-warmup"],
      ...flags,
      ...["--host", HOST, "--port", `${port}`, "--nccl-port", `${port + 1}`],
    ],
  ],
};

const dynamo: LabEngine = {
  gigabytes: 0.5,
  config: (family) => ({ model_type: family.modelType }),
  env: ({ scratch }) => ({
    // Dynamo caches models under HOME. With discovery through files it needs neither etcd nor NATS.
    HOME: scratch,
    DYN_FILE_KV: join(scratch, "discovery"),
    DYN_DISCOVERY_BACKEND: "file",
    DYN_REQUEST_PLANE: "tcp",
    DYN_EVENT_PLANE: "zmq",
    DYN_TCP_RPC_HOST: HOST,
    DYN_TCP_RESPONSE_STREAM_HOST: "lo",
    DYN_EVENT_PLANE_HOST: HOST,
    DYN_SYSTEM_HOST: HOST,
  }),
  commands: ({ modelFolder, port, flags }) => [
    ["dynamo_worker", "--model", modelFolder, ...flags],
    ["dynamo.frontend", "--http-host", HOST, "--http-port", `${port}`, "--enable-anthropic-api"],
  ],
};

const ENGINES: Record<string, LabEngine> = { vllm, sglang, dynamo };

export const RELEASES: Record<string, LabEngine> = Object.fromEntries(
  readdirSync(join(LAB, "requirements")).flatMap((file) => {
    const engine = ENGINES[file.split("@")[0] ?? ""];
    return engine ? [[file.replace(/\.txt$/, ""), engine]] : [];
  }),
);

export function pythonArguments({ slowImports }: LabEngine, command: string[]): string[] {
  const seconds = process.env.LAB_KEEP_WARM;
  if (!seconds || !slowImports) return ["-m", ...command];
  if (!/^\d+$/.test(seconds)) throw new LabError("LAB_KEEP_WARM takes a number of seconds.");
  return ["-m", "warm_start", seconds, slowImports.join(), ...command];
}

/** The environment that every engine's Python runs in. */
export function pythonEnv(): NodeJS.ProcessEnv {
  return {
    ...process.env,
    PYTHONPATH: join(LAB, "stand-ins"),
    // Without its bytecode cache, each start would compile torch again.
    PYTHONDONTWRITEBYTECODE: "",
    PYTHONUNBUFFERED: "1",
    OMP_NUM_THREADS: "1",
    TOKENIZERS_PARALLELISM: "false",
    CUDA_VISIBLE_DEVICES: "",
    DO_NOT_TRACK: "1",
    HF_HUB_DISABLE_TELEMETRY: "1",
    HF_HUB_OFFLINE: "1",
  };
}
