import { spawn } from "node:child_process";
import { once } from "node:events";

// Engines start processes of their own. Each command therefore gets a process group, with a shell in it that kills the
// group when our end of its pipe closes. That happens even if the lab itself is killed outright.
const WITH_WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

/** Runs a command to its end, or until `signal` aborts, and gives its exit status. Nothing that it started outlives it. */
export async function runCommand(command: string[], signal: AbortSignal, env = process.env): Promise<number> {
  signal.throwIfAborted();
  const child = spawn("sh", ["-c", WITH_WATCHDOG, "sh", ...command], {
    env,
    detached: true,
    stdio: ["pipe", "inherit", "inherit"],
  });
  const stop = () => child.stdin.destroy();
  signal.addEventListener("abort", stop);
  const [status] = await once(child, "exit");
  signal.removeEventListener("abort", stop);
  stop();
  return status ?? 1;
}
