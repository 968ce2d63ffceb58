import { LineInterpolation } from "@grafana/grafana-foundation-sdk/common";
import { FieldColorBuilder, FieldColorModeId } from "@grafana/grafana-foundation-sdk/dashboard";
import type { Kind } from "../../../../src/detect/kinds.js";
import { THRESHOLD } from "../../alerts/policy.js";
import { type Group, HARMFUL } from "../groups.js";
import { fixedColor, graph, type Line, MODEL_LEGEND, type Panel, PER_SECOND, PERCENT, stacked } from "../panels.js";
import * as q from "../queries.js";

/** The kinds that have an alert of their own get a graph of their own. */
const OWN_GRAPHS: { kind: Kind; name: string; meaning: string }[] = [
  {
    kind: "misroute",
    name: "Misroute",
    meaning: "Completed replies with reasoning but no content and no tool call: the user sees a blank answer.",
  },
  { kind: "eos_leak", name: "EOS leak", meaning: "Readable replies with an end-of-sequence token in their text." },
  {
    kind: "tool_markup_in_reasoning",
    name: "Tool markup in reasoning",
    meaning: "Readable replies with tool-call markup in their reasoning: the call never runs.",
  },
  {
    kind: "dropped_output",
    name: "Dropped output",
    meaning: "Completed replies that hold less than their token count implies: the engine deleted a call.",
  },
  { kind: "stream_cut", name: "Stream cut", meaning: "Readable replies that stopped early while the client waited." },
  { kind: "engine_error", name: "Engine error", meaning: "Readable replies that end in an error from the engine." },
];

function againstThreshold({ name, meaning, kinds, threshold = THRESHOLD }: Group, width: number, line: Line): Panel {
  const description = `${meaning} The dashed line is the alert threshold of models that have none of their own. Dots are exemplars, which lead to a trace.`;
  return graph(
    { title: name, description, width },
    PERCENT,
    { ...line, exemplars: true },
    { expr: q.threshold(kinds, threshold), legend: "threshold" },
  ).overrideByName("threshold", [
    // Not red, which the palette gives to a graph's fifth line.
    fixedColor("text"),
    { id: "custom.lineStyle", value: { fill: "dash", dash: [8, 8] } },
    { id: "custom.lineWidth", value: 1 },
  ]);
}

export function history(): Panel[] {
  const byKind = HARMFUL.map((group) =>
    againstThreshold({ ...group, name: `${group.name}, by kind` }, 6, {
      expr: q.orNone(q.kindRates(group.kinds, [], q.over(q.STEP)), "kind"),
      legend: "{{kind}}",
    }),
  );
  const byModel = OWN_GRAPHS.map(({ kind, name, meaning }) => {
    return againstThreshold({ name: `${name} rate`, meaning, kinds: [kind] }, 8, {
      expr: q.anomalyRate(kind, q.BY_MODEL, q.over(q.STEP)),
      legend: MODEL_LEGEND,
    });
  });
  const alerts = graph({ title: "Firing alerts", description: "Which alerts fired, and when.", width: 12 }, "none", {
    expr: q.orNone(`count by (alertname, model) (${q.firingAlerts})`, "alertname"),
    legend: "{{alertname}} {{model}}",
  });
  const outcomes = graph(
    {
      title: "Replies by outcome",
      description: "Only a completed reply can be a misroute. One cut by the token limit is truncated, and no fault.",
      width: 12,
    },
    PER_SECOND,
    { expr: q.perSecond(q.REPLIES, ["outcome"], q.STEP), legend: "{{outcome}}" },
  );
  alerts
    .decimals(0)
    .lineInterpolation(LineInterpolation.StepAfter)
    .colorScheme(new FieldColorBuilder().mode(FieldColorModeId.Shades).fixedColor("red"));
  return [...byKind, ...byModel, stacked(alerts), stacked(outcomes)];
}
