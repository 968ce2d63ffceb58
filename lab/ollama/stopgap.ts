import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export async function run(program: string, args: string[], cwd?: string): Promise<void> {
  const [code] = await once(spawn(program, args, { cwd, stdio: ["ignore", 2, 2] }), "close");
  if (code !== 0) throw new Error(`${program} exited with ${code}`);
}

export async function installed(name: string, install: (folder: string) => Promise<void>): Promise<string> {
  const folder = resolve(process.env.LAB_HOME ?? ".lab", "engines", name);
  if (existsSync(join(folder, "installed"))) return folder;
  rmSync(folder, { recursive: true, force: true });
  await install(folder);
  writeFileSync(join(folder, "installed"), "");
  return folder;
}

export async function startServer(
  readyUrl: string,
  command: (scratch: string) => { program: string; args: string[]; env?: Record<string, string> },
) {
  const scratch = mkdtempSync(join(tmpdir(), "parsewatch-lab-"));
  const { program, args, env } = command(scratch);
  const child = spawn(program, args, { cwd: scratch, env: { ...process.env, ...env }, detached: true });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (log += text));
  const closed = once(child, "close").finally(() => rmSync(scratch, { recursive: true, force: true }));
  while (!(await fetch(readyUrl).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`${program} exited:\n${log}`);
    await sleep(200);
  }
  async function stop(): Promise<void> {
    if (child.exitCode === null && child.signalCode === null) process.kill(-(child.pid as number), "SIGKILL");
    await closed;
  }
  return { stop, log: () => log };
}
