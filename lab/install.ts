// The install folder. Whatever has its final name there is complete.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statfsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { LabError } from "./errors.js";
import { runCommand } from "./processes.js";

export const LAB = import.meta.dirname;
export const LAB_HOME = resolve(process.env.LAB_HOME || join(LAB, "..", ".lab"));

const UNFINISHED = join(LAB_HOME, "unfinished");
const PYTHON = "3.11";

/** Part of a folder's name, so that a change to what it is made from makes a new one. */
export const digest = (source: string) => createHash("sha256").update(source).digest("hex").slice(0, 8);

const remove = (folder: string) => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });

function removeAbandonedDrafts(): void {
  for (const draft of readdirSync(UNFINISHED)) {
    if (!existsSync(`/proc/${Number.parseInt(draft, 10)}`)) remove(join(UNFINISHED, draft));
  }
}

/**
 * Gives the path of a folder in the install folder, and has `make` fill it if it is not there yet. It is filled under
 * another name and then renamed, so two labs may install at once, and a failure leaves nothing.
 */
export async function installOnce(name: string, make: (draft: string) => Promise<void>): Promise<string> {
  const folder = join(LAB_HOME, name);
  if (existsSync(folder)) return folder;
  const draft = join(UNFINISHED, `${process.pid}-${digest(name)}`);
  try {
    mkdirSync(draft, { recursive: true });
  } catch (error) {
    throw new LabError(`Cannot write to ${LAB_HOME} (${(error as NodeJS.ErrnoException).code}). Set LAB_HOME.`);
  }
  try {
    removeAbandonedDrafts();
    await make(draft);
    mkdirSync(dirname(folder), { recursive: true });
    renameSync(draft, folder);
  } catch (error) {
    const anotherLabWasFirst = existsSync(folder);
    if (!anotherLabWasFirst) throw error;
  } finally {
    remove(draft);
  }
  return folder;
}

export async function uv(args: string[], signal: AbortSignal): Promise<void> {
  if (spawnSync("uv", ["--version"]).error) {
    throw new LabError("uv is not on the PATH. Install it with `pip install uv`, or from conda-forge.");
  }
  if ((await runCommand(["uv", ...args], signal)) !== 0) {
    throw new LabError("uv failed, with the message above. Nothing was installed.");
  }
}

function requireDisk(folder: string, name: string, gigabytes: number): void {
  const { bavail, bsize } = statfsSync(folder);
  const free = (bavail * bsize) / 1e9;
  if (free >= gigabytes) return;
  throw new LabError(
    `${name} needs ${gigabytes} GB of disk, and ${LAB_HOME} has ${free.toFixed(1)} GB free. Make room, or set LAB_HOME.`,
  );
}

/** Installs exactly the packages of `requirements/NAME.txt` in an environment of their own, and gives its Python. */
export async function installPython(name: string, gigabytes: number, signal: AbortSignal): Promise<string> {
  const requirements = join(LAB, "requirements", `${name}.txt`);
  const folder = await installOnce(`engines/${name}-${digest(readFileSync(requirements, "utf8"))}`, async (draft) => {
    requireDisk(draft, name, gigabytes);
    console.error(`lab: installing ${name} (up to ${gigabytes} GB) in ${LAB_HOME}`);
    await uv(["venv", "--quiet", "--no-project", "--relocatable", "--python", PYTHON, draft], signal);
    // The engines ask for GPU kernels that their servers never import, so the list is complete as it stands.
    await uv(["pip", "install", "--no-deps", "--python", draft, "--requirement", requirements], signal);
  });
  return join(folder, "bin", "python");
}
