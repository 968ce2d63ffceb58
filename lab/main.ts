import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { HOST, type LabEngine, type Launch, pythonArguments, pythonEnv, RELEASES } from "./engines.js";
import { LabError, lookUp } from "./errors.js";
import { FAMILIES, type LabFamily } from "./families.js";
import { installPython } from "./install.js";
import { familyFolder, familyOfFolder, ownFolder } from "./model-folder.js";
import { runCommand } from "./processes.js";
import { serveScriptedModel } from "./scripted/server.js";

const USAGE = `Usage: lab/run ENGINE --family FAMILY --port PORT [--preamble TEXT] [-- THE ENGINE'S OWN FLAGS]

  ENGINE                  ${Object.keys(RELEASES).join(", ")}
  --family FAMILY         ${Object.keys(FAMILIES).join(", ")}
  --model NAME_OR_FOLDER  Use this model's own tokenizer, template and config. --family may then be left out
  --port PORT             Serve on ${HOST}:PORT. The nine ports above it may be used too
  --preamble TEXT         What the scripted model says before each call`;

const OPTIONS = {
  family: { type: "string" },
  model: { type: "string" },
  port: { type: "string" },
  preamble: { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

function readArguments(argv: string[]) {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  try {
    const { values, positionals } = parseArgs({ args: argv.slice(0, end), options: OPTIONS, allowPositionals: true });
    return { ...values, positionals, flags: argv.slice(end + 1) };
  } catch (error) {
    throw new LabError(`${(error as Error).message.split(". ")[0]}. The engine's own flags go after --.\n\n${USAGE}`);
  }
}

async function freePort(given = ""): Promise<number> {
  const port = Number(given);
  if (!/^\d+$/.test(given) || port < 1 || port > 65_526) throw new LabError("--port takes a number from 1 to 65526.");
  const server = createServer().listen(port, HOST);
  await once(server, "listening").catch(({ code }) => {
    throw new LabError(`Port ${port} ${code === "EADDRINUSE" ? "is taken" : `is refused (${code})`}. Choose another.`);
  });
  await once(server.close(), "close");
  return port;
}

async function findModel(engine: LabEngine, options: { family?: string; model?: string }, signal: AbortSignal) {
  const name = options.family?.toLowerCase();
  const family = name === undefined ? undefined : lookUp<LabFamily>("family", FAMILIES, name);
  if (options.model !== undefined) {
    const modelFolder = await ownFolder(options.model, signal);
    return { name: options.model, modelFolder, family: family ?? familyOfFolder(modelFolder) };
  }
  if (!name || !family) throw new LabError(`Give --family or --model.\n\n${USAGE}`);
  return { name, modelFolder: await familyFolder(name, family, engine.config(family), signal), family };
}

/** Runs the engine's processes until one of them ends or `signal` aborts, and gives the status of the first to end. */
async function serve(engine: LabEngine, python: string, launch: Launch, modelUrl: string, signal: AbortSignal) {
  const env = { ...pythonEnv(), ...engine.env(launch), TMPDIR: launch.scratch, SCRIPTED_MODEL_URL: modelUrl };
  const oneEnded = new AbortController();
  const either = AbortSignal.any([signal, oneEnded.signal]);
  const processes = engine
    .commands(launch)
    .map((args) => runCommand([python, ...pythonArguments(engine, args)], either, env));
  const status = await Promise.race(processes);
  oneEnded.abort();
  await Promise.all(processes);
  return status;
}

async function main(signal: AbortSignal): Promise<number> {
  const options = readArguments(process.argv.slice(2));
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  const [release, ...others] = options.positionals.map((name) => name.toLowerCase());
  if (!release || others.length > 0) throw new LabError(`Name one engine.\n\n${USAGE}`);
  const engine = lookUp("engine", RELEASES, release);
  if (process.platform !== "linux") throw new LabError("The engines run only on Linux. Use a container, or WSL.");
  const port = await freePort(options.port);
  const { name, ...model } = await findModel(engine, options, signal);
  const python = await installPython(release, engine.gigabytes, signal);

  const isNamed = options.flags.some((flag) => flag.startsWith("--served-model-name"));
  const flags = isNamed ? options.flags : ["--served-model-name", name, ...options.flags];
  const modelUrl = await serveScriptedModel(model.family, options.preamble);
  const scratch = mkdtempSync(join(tmpdir(), "lab-"));
  console.error(`lab: starting ${release}. It is ready when http://${HOST}:${port}/v1/models lists a model.`);
  try {
    return await serve(engine, python, { ...model, port, flags, scratch }, modelUrl, signal);
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

const stopped = new AbortController();
for (const name of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(name, () => stopped.abort());

const status = await main(stopped.signal).catch((error) => {
  if (!stopped.signal.aborted) console.error(error instanceof LabError ? `lab: ${error.message}` : error);
  return 2;
});
process.exit(stopped.signal.aborted ? 0 : status);
