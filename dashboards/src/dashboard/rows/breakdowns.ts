import { KINDS } from "../../../../src/detect/kinds.js";
import { TOOL_TURNS } from "../../../../src/telemetry/metrics.js";
import { HARMFUL, HARMLESS, LOST_ANSWER } from "../groups.js";
import { type Column, graph, MODEL_LEGEND, type Panel, PERCENT, rateColors, stat, table } from "../panels.js";
import * as q from "../queries.js";

export const SOURCE = ["job", ...q.BY_MODEL];
export const WHOLE_RANGE = "Over the whole time range: zoom in on the fault.";

export function breakdown(title: string, about: string, by: string[], width: number, height: number): Panel {
  const columns: Column[] = [
    { name: "Replies", expr: q.total(q.REPLIES, by) },
    ...[...HARMFUL, HARMLESS].map(({ name, kinds, threshold }) => ({
      name,
      expr: q.worstRate(kinds, by, q.total),
      isRate: true,
      threshold,
    })),
  ];
  const description = `${about} Each rate is that of the group's worst kind. ${WHOLE_RANGE}`;
  return table({ title, description, width, height }, by, columns, LOST_ANSWER.name);
}

export function kinds(): Panel[] {
  const tiles = HARMFUL.map(({ name, kinds, meaning, threshold }) => {
    const description = `${meaning} The worst kind's rate in the last 5 minutes, all picked models together. Orange from the default alert threshold.`;
    return stat({ title: name, description, width: 6 }, q.worstRate(kinds, [], q.over(q.NOW)))
      .unit(PERCENT)
      .decimals(1)
      .noValue("No replies")
      .thresholds(rateColors("green", threshold));
  });
  const byKind = table(
    {
      title: "By kind",
      description: `Every kind that each model and upstream has shown, the highest rate first. ${WHOLE_RANGE}`,
      width: 14,
      height: 8,
    },
    [...SOURCE, "kind"],
    [
      { name: "Faults", expr: `${q.total(q.picked(q.ANOMALIES), [...SOURCE, "kind"])} > 0` },
      { name: "Rate", expr: `${q.kindRates(KINDS, SOURCE, q.total)} > 0`, isRate: true },
    ],
    "Rate",
  )
    .noValue("No faults")
    .overrideByName("kind", [{ id: "custom.minWidth", value: 200 }]);
  const turns = (...matchers: string[]) => q.picked(TOOL_TURNS.name, ...matchers);
  const calls = graph(
    {
      title: "Tool requests that end in a call",
      description:
        "Completed replies to requests that offered tools. A call that the engine drops can leave a clean reply, so pick one model and compare its upstreams: with like traffic, the lowest is losing calls. This raises no alert.",
      width: 10,
    },
    PERCENT,
    { expr: q.share(turns('called="true"'), turns(), q.BY_MODEL, q.over(q.STEP)), legend: MODEL_LEGEND },
  ).noValue("No request offered tools");
  return [...tiles, byKind, calls];
}

export const conditions = (): Panel[] => [
  breakdown("By tools", "Whether the request offered tools.", ["tools"], 12, 5),
  breakdown("By streaming", "Engines parse streamed and whole replies with different code.", ["stream"], 12, 5),
  breakdown("By thinking", "What the request asked for; default leaves it to the server.", ["thinking"], 12, 7),
  breakdown("By API", "Each API has its own path through the engine.", ["api"], 12, 7),
];
