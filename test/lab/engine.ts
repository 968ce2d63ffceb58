// Starts the lab's engines for live tests.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const LAB_RUN = resolve(import.meta.dirname, "../../lab/run");
export const MODEL = "house-model";

export interface Setup {
  engine: string;
  family?: string;
  /** A name on Hugging Face, or a folder. */
  model?: string;
  /** The engine's own flags. `true` stands for a flag with no value. */
  flags?: Record<string, string | true>;
  preamble?: string;
}

/** Makes the scripted model say a text, a token a step, or a list of texts, one a step. Put it in the prompt. */
export const say = (words: string | string[]) => `[[say:${Buffer.from(JSON.stringify(words)).toString("hex")}]]`;

const spell = (flags: Record<string, string | true | undefined>) =>
  Object.entries(flags).flatMap(([flag, value]) =>
    value === undefined ? [] : value === true ? [flag] : [flag, value],
  );

/** Below the range from which Linux gives ports to outgoing connections. */
export const somePort = () => randomInt(2500, 3200) * 10;

const listsModel = (url: string) =>
  fetch(`${url}/v1/models`).then(
    async (response) => (await response.text()).includes('"id"'),
    () => false,
  );

/** Resolves once the engine serves `house-model` at `url`, which has no `/v1`. Rejects with its output if it exits. */
export async function startEngine(setup: Setup): Promise<{ url: string; log(): string; stop(): Promise<void> }> {
  const { engine, family, model, flags, preamble } = setup;
  const port = somePort();
  const url = `http://127.0.0.1:${port}`;
  const own = spell({ "--family": family, "--model": model, "--port": `${port}`, "--preamble": preamble });
  const env = { LAB_KEEP_WARM: "180", ...process.env };
  const child = spawn(LAB_RUN, [engine, ...own, "--", ...spell({ "--served-model-name": MODEL, ...flags })], { env });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      log += text;
    });
  }
  const kill = () => child.kill();
  process.on("exit", kill);
  let hasEnded = false;
  const ended = once(child, "close").then(() => {
    hasEnded = true;
    process.off("exit", kill);
  });

  // Until the lab has found the port free, whatever answers there is another server.
  while (!(log.includes("lab: starting") && (await listsModel(url)))) {
    if (hasEnded && log.includes(`Port ${port} is taken`)) return startEngine(setup);
    if (hasEnded) throw new Error(`${engine} did not start:\n${log.slice(-3000)}`);
    await sleep(200);
  }
  return {
    url,
    log: () => log,
    async stop() {
      kill();
      await ended;
    },
  };
}

export async function withEngine<T>(setup: Setup, use: (url: string) => Promise<T>): Promise<T> {
  const { url, stop } = await startEngine(setup);
  try {
    return await use(url);
  } finally {
    await stop();
  }
}
