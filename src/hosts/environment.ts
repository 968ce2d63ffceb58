// Reads options from PARSEWATCH_* variables. A bad value is ignored with a warning, and never stops the process.
import { accessSync, constants, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { advise } from "../watch/advice.js";
import type { ParsewatchOptions } from "../watch/options.js";
import * as check from "../watch/validate.js";

const PREFIX = "PARSEWATCH_";

const numberOf = (text: string) => (/^\d+$/.test(text) ? Number(text) : text);

/** `eos_leak,minimax-*=think_marker_leak`: each entry is a kind, for all models or for one. */
function ignoreOf(text: string): Record<string, string[]> {
  const byModel = new Map<string, string[]>();
  for (const entry of text.split(",").filter((entry) => entry.trim())) {
    const split = entry.lastIndexOf("=");
    const model = split < 0 ? "*" : entry.slice(0, split).trim();
    byModel.set(model, [...(byModel.get(model) ?? []), entry.slice(split + 1).trim()]);
  }
  return Object.fromEntries(byModel);
}

function captureOf(file: string): unknown {
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch (error) {
    advise(`${PREFIX}CAPTURE_FILE: nothing is captured until its folder can be written: ${(error as Error).message}`);
  }
  return { file };
}

function withMaxBytes(text: string, { capture }: ParsewatchOptions): unknown {
  if (!capture) throw new Error(`it needs ${PREFIX}CAPTURE_FILE`);
  return { ...capture, maxBytes: numberOf(text) };
}

const dialectsIn = (file: string) => [JSON.parse(new TextDecoder().decode(readFileSync(file)))].flat();

/** Each variable's option, and its value given the options before it. */
const VARIABLES: Record<string, [keyof ParsewatchOptions, (text: string, earlier: ParsewatchOptions) => unknown]> = {
  CAPTURE_FILE: ["capture", captureOf],
  CAPTURE_MAX_BYTES: ["capture", withMaxBytes],
  UPSTREAM: ["upstream", String],
  METRICS: ["metrics", (text) => text.toLowerCase()],
  MAX_MODELS: ["maxModels", numberOf],
  IGNORE: ["ignore", ignoreOf],
  DIALECTS: ["dialects", dialectsIn],
};

export const VARIABLE_NAMES = [...Object.keys(VARIABLES), "METRICS_PORT", "METRICS_HOST"].map((name) => PREFIX + name);

/** Kubernetes sets these for a Service whose name starts with "parsewatch". */
const SERVICE_LINK = /_(?:SERVICE_(?:HOST|PORT)|PORT)(?:_|$)/;

/** Only a name that starts like one of ours: the gateway may have PARSEWATCH_ variables of its own. */
const isMisspelt = (name: string) =>
  !VARIABLE_NAMES.includes(name) &&
  !SERVICE_LINK.test(name) &&
  VARIABLE_NAMES.some((known) => name.startsWith(known.slice(0, PREFIX.length + 3)));

export function optionsFrom(env: NodeJS.ProcessEnv): ParsewatchOptions {
  let options: ParsewatchOptions = {};
  for (const [name, [option, read]] of Object.entries(VARIABLES)) {
    const text = env[PREFIX + name]?.trim();
    if (!text) continue;
    try {
      const more = { [option]: read(text, options) };
      check.fields(check.WATCHER_OPTIONS)(more, "");
      options = { ...options, ...more };
    } catch (error) {
      const problem = (error as Error).message.replace("parsewatch: ", "");
      advise(`${PREFIX}${name}=${JSON.stringify(text)} is ignored: ${problem}`);
    }
  }
  for (const name of Object.keys(env).filter(isMisspelt))
    advise(`${name} is ignored: the variables are ${VARIABLE_NAMES.join(", ")}`);
  return options;
}
