// A real llama-server on the scripted model.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { freePort, until } from "../support/gateway.js";
import { TINY_MODEL } from "./tiny-model.js";

const FLAGS = "--alias tiny --host 127.0.0.1 --offline --no-ui -t 1 -c 16384 -np 2 --jinja --reasoning-format deepseek";

const isHealthy = (url: string) =>
  fetch(`${url}/health`).then(
    ({ ok }) => ok,
    () => false,
  );

/** One server for each set of further flags, for as long as the enclosing suite runs. Gives their URLs by name. */
export function llamaServers<Name extends string>(flags: Record<Name, string[]>, model = TINY_MODEL) {
  const urls = {} as Record<Name, string>;
  const stops: (() => void)[] = [];
  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), "parsewatch-"));
    stops.push(() => rmSync(folder, { recursive: true }));
    const file = join(folder, "tiny.gguf");
    writeFileSync(file, model);
    for (const name of Object.keys(flags) as Name[]) {
      const port = await freePort();
      const args = ["-m", file, "--port", `${port}`, ...FLAGS.split(" "), ...flags[name]];
      const child = spawn("llama-server", args, { stdio: "ignore" });
      stops.unshift(() => child.kill("SIGKILL"));
      urls[name] = `http://127.0.0.1:${port}`;
      await until(() => isHealthy(urls[name]));
    }
  });
  afterAll(() => {
    for (const stop of stops) stop();
  });
  return urls;
}
