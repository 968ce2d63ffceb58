// Runs a server beside a test.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "./errors.js";
import { runCommand } from "./processes.js";

/** An install that a test asks for is never called off. */
export const NEVER = new AbortController().signal;

/** Runs one step of an install. */
export async function mustRun(...command: string[]): Promise<void> {
  const status = await runCommand(command, NEVER);
  if (status === 127) throw new LabError(`${command[0]} is not on the PATH.`);
  if (status !== 0) throw new LabError(`${command[0]} failed, with the message above. Nothing was installed.`);
}

/** Resolves once anything answers at `readyUrl`. `launch` gets a folder that lasts as long as the server. */
export async function startServer(
  readyUrl: string,
  launch: (folder: string) => { command: string[]; env?: Record<string, string> },
): Promise<{ log(): string; stop(): Promise<void> }> {
  const folder = mkdtempSync(join(tmpdir(), "parsewatch-lab-"));
  const file = join(folder, "log");
  writeFileSync(file, "");
  const { command, env } = launch(folder);
  const stopping = new AbortController();
  let lastLog: string | undefined;
  const log = () => lastLog ?? readFileSync(file, "utf8");
  const logged = ["sh", "-c", 'exec "$@" >"$0" 2>&1', file, ...command];
  const ended = runCommand(logged, stopping.signal, { ...process.env, ...env }).then(() => {
    lastLog = log();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  while (!(await fetch(readyUrl).catch(() => undefined))) {
    if (lastLog !== undefined) throw new LabError(`${command[0]} exited:\n${lastLog}`);
    await sleep(200);
  }
  return {
    log,
    stop() {
      stopping.abort();
      return ended;
    },
  };
}
