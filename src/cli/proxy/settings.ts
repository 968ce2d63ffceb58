// The flags that say what becomes of a reply, checked before anything starts.
import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { APIS, type Api, withoutQuery } from "../../apis/index.js";
import { KINDS } from "../../detect/kinds.js";
import { MAX_HOLD_MS, MAX_RETRIES, MAX_STALL_MS, MENDABLE, type RepairOptions } from "../../repair/options.js";
import type { ParsewatchOptions } from "../../watch/options.js";
import { detectionOptions } from "../detection.js";
import { reasonOf, UsageError } from "../errors.js";
import { choice, integer } from "../values.js";
import type { Flags } from "./flags.js";
import { attributesFrom, type Labeller, labellerOf } from "./labels.js";
import { type Upstream, upstreamOf } from "./upstream.js";

export interface Settings {
  upstream: Upstream;
  label: string;
  labelOf: Labeller;
  watching: ParsewatchOptions;
  ownRoutes(url: string): Api | undefined;
  mending: Pick<RepairOptions, "kinds" | "models" | "tools"> | undefined;
  retry: RepairOptions["retry"];
  fallback: Upstream | undefined;
}

function captureOf({ capture: file, "capture-max-bytes": maxBytes }: Flags): ParsewatchOptions["capture"] {
  if (!file) {
    if (file !== undefined || maxBytes !== undefined)
      throw new UsageError("--capture needs a file, and --capture-max-bytes needs --capture");
    return undefined;
  }
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch (error) {
    throw new UsageError(`--capture: cannot write in ${dirname(file)}: ${reasonOf(error)}`);
  }
  return { file, maxBytes: integer(maxBytes, "capture-max-bytes", 1) };
}

function ownRoutesOf(entries: string[] = []): Settings["ownRoutes"] {
  const endings = entries.map((entry) => {
    const [, path, api = ""] = /^(\/.*)=([^=]*)$/.exec(entry) ?? [];
    if (!path) throw new UsageError(`--match must look like /invocations=chat, not "${entry}"`);
    return { path, api: choice(api, "match's API", APIS) };
  });
  return (url) => endings.find(({ path }) => withoutQuery(url).endsWith(path))?.api;
}

function mendingOf(flags: Flags): Settings["mending"] {
  const { repair, "repair-kind": kinds, "repair-model": models, "repair-tool": tools } = flags;
  if (!repair && (kinds || models)) throw new UsageError("--repair-kind and --repair-model need --repair");
  if (!repair && tools) throw new UsageError("--repair-tool needs --repair");
  if (models?.includes("")) throw new UsageError("--repair-model needs a name");
  if (tools?.includes("")) throw new UsageError("--repair-tool needs a name");
  return repair
    ? { kinds: kinds?.map((kind) => choice(kind, "repair-kind", MENDABLE)), models, ...(tools && { tools }) }
    : undefined;
}

function retryOf(flags: Flags): Settings["retry"] {
  const { retry, "retry-kind": kinds, "retry-hold-ms": holdMs, "retry-stall-ms": stallMs, fallback } = flags;
  const times = integer(retry, "retry", 0, MAX_RETRIES);
  if (times === undefined) {
    if (stallMs !== undefined) throw new UsageError("--retry-stall-ms needs --retry");
    if ((kinds ?? holdMs ?? fallback) === undefined) return undefined;
    throw new UsageError("--retry-kind, --retry-hold-ms and --fallback need --retry");
  }
  return {
    times,
    kinds: kinds?.map((kind) => choice(kind, "retry-kind", KINDS)),
    holdMs: integer(holdMs, "retry-hold-ms", 0, MAX_HOLD_MS),
    stallMs: integer(stallMs, "retry-stall-ms", 0, MAX_STALL_MS),
  };
}

export async function settingsOf(flags: Flags): Promise<Settings> {
  const { metrics, fallback, "model-from": modelFrom } = flags;
  return {
    upstream: upstreamOf(flags.upstream, "upstream"),
    label: flags["upstream-label"] || "default",
    labelOf: labellerOf(flags["upstream-header"]),
    watching: {
      ...(await detectionOptions(flags)),
      metrics: metrics === undefined ? undefined : choice(metrics, "metrics", ["prometheus", "otel", "both"]),
      modelFrom: modelFrom === undefined ? undefined : choice(modelFrom, "model-from", ["request", "response"]),
      attributes: attributesFrom(flags.attribute),
      maxModels: integer(flags["max-models"], "max-models", 1),
      capture: captureOf(flags),
    },
    ownRoutes: ownRoutesOf(flags.match),
    mending: mendingOf(flags),
    retry: retryOf(flags),
    fallback: fallback === undefined ? undefined : upstreamOf(fallback, "fallback"),
  };
}
