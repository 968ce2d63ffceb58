// The demo's output. The timelines and rates are read back from the exported spans and from /metrics.
import type { ReadableSpan } from "@opentelemetry/sdk-trace-base";
import { percent, table } from "../terminal.js";
import { FAULTS } from "./engine.js";

const WIDTH = 32;

const millis = ([seconds, nanos]: [number, number]) => seconds * 1e3 + nanos / 1e6;
const stringsOf = (span: ReadableSpan, name: string) => (span.attributes[name] ?? []) as string[];

function timeline(root: ReadableSpan, spans: ReadableSpan[]): string[] {
  const children = spans.filter((span) => span.parentSpanContext?.spanId === root.spanContext().spanId);
  const column = (ms: number) => Math.round((ms / millis(root.duration)) * WIDTH);
  const rows = children.map(({ attributes, startTime, duration }) => {
    const at = millis(startTime) - millis(root.startTime);
    const step = `${attributes["parsewatch.transition.from"]} → ${attributes["parsewatch.transition.to"]}`;
    return [
      step.padEnd(20),
      `${Math.round(at)} ms`.padStart(7),
      " ".repeat(column(at)) + ("█".repeat(column(millis(duration))) || "▏"),
    ];
  });
  const markers = stringsOf(root, "parsewatch.markers").join(" ");
  const verdict = stringsOf(root, "parsewatch.anomalies").join(", ") || "no anomaly";
  return [...table(rows), `${verdict}${markers && `  ${markers}`}`].map((line) => `  ${line}`);
}

export function timelines(spans: ReadableSpan[]): string[] {
  const roots = spans.filter(({ name }) => name === "parsewatch.response");
  const isFaulty = (span: ReadableSpan) => stringsOf(span, "parsewatch.anomalies").length > 0;
  const shown = FAULTS.map(({ title, request }) => ({
    title,
    root: roots.find((span) => isFaulty(span) && span.attributes["gen_ai.request.model"] === request.model),
  }));
  const healthy = {
    title: "A healthy reply",
    root: roots.findLast((span) => !isFaulty(span) && span.attributes["parsewatch.stream"]),
  };
  return [healthy, ...shown].flatMap(({ title, root }) => [
    title,
    ...(root ? timeline(root, spans) : ["  no span arrived"]),
    "",
  ]);
}

export function rates(page: string): string[] {
  const samples = [...page.matchAll(/^parsewatch_(responses|anomalies)_total\{(.*)\} (\d+)$/gm)].map(
    ([, metric, labels = "", value]) => ({
      metric,
      model: /model="([^"]*)"/.exec(labels)?.[1] ?? "",
      kind: /kind="([^"]*)"/.exec(labels)?.[1] ?? "",
      value: Number(value),
    }),
  );
  const rows = samples
    .filter(({ metric, value }) => metric === "anomalies" && value > 0)
    .map(({ model, kind, value }) => {
      const replies = samples
        .filter((one) => one.metric === "responses" && one.model === model)
        .reduce((sum, one) => sum + one.value, 0);
      return [model, kind, `${value} of ${replies}`, percent(value / replies)];
    });
  return table([["model", "kind", "replies", "rate"], ...rows.sort()]);
}

/** `groups` says for each user whether an answer came. */
export function answered(heading: string, groups: Record<string, boolean[]>): string[] {
  const rows = Object.entries(groups).map(([name, users]) => {
    const count = users.filter(Boolean).length;
    return [name, `${count} of ${users.length}`, percent(count / users.length)];
  });
  return table([[heading, "users who got an answer", "share"], ...rows]);
}
