import type { ParsewatchOptions, Report } from "../../src/index.js";
import { Setup } from "../../src/watch/setup.js";
import { arriving, bareHead } from "../../src/watch/source.js";
import { Watch } from "../../src/watch/watch.js";
import { every, REQUEST, type Reply, type Wire, wireOf } from "./replies.js";

export const kindsOf = (...reports: Report[]) =>
  reports.flatMap(({ anomalies }) => anomalies.map(({ kind }) => kind)).sort();

export const pathOf = ({ transitions }: Report) => ["start", ...transitions.map(({ to }) => to)].join(" ");

/** A watch with no socket before it. `faults` are the watcher's own. */
export function startWatch(
  api: Wire["api"],
  type: string,
  request: unknown = REQUEST,
  options: ParsewatchOptions = {},
) {
  const reports: Report[] = [];
  const setup = new Setup({ metrics: "otel", ...options, onReport: (report) => reports.push(report) });
  const faults: unknown[] = [];
  setup.recorder.error = (reason, cause) => void (reason === "watcher" && faults.push(cause));
  const route = { url: "/", headers: {} };
  const watch = new Watch(
    setup,
    arriving({ api, route, defaultUpstream: "u", request: () => request }),
    bareHead(type),
  );
  return { watch, reports, faults };
}

/** The reports on some writes. A fault of the watcher's own is thrown. */
export function judgeWire(
  { api, type, frames }: Omit<Wire, "frames"> & { frames: (string | Uint8Array)[] },
  request?: unknown,
  options?: ParsewatchOptions,
): Report[] {
  const { watch, reports, faults } = startWatch(api, type, request, options);
  for (const frame of frames) watch.write(frame);
  watch.end("unknown");
  if (faults.length > 0) throw faults[0];
  return reports;
}

/** The report on a chat reply, which must be the same whole and streamed a character at a time. */
export function judge(reply: Reply, request: object = {}, options?: ParsewatchOptions): Report {
  const cuts = reply.finish === null ? [every(1), every(1000)] : [every(1), undefined];
  const [first, second] = cuts.map(
    (cut) => judgeWire(wireOf("chat", reply, cut), { ...REQUEST, ...request }, options)[0] as Report,
  );
  const [a, b] = [first, second].map((report) => JSON.stringify([report.outcome, report.anomalies]));
  if (a !== b) throw new Error(`the verdict depends on the cut: ${a} and ${b}`);
  return first;
}

export const kindsIn = (reply: Reply, request?: object, options?: ParsewatchOptions) =>
  kindsOf(judge(reply, request, options));
