import { MappingType } from "@grafana/grafana-foundation-sdk/dashboard";
import { THRESHOLD } from "../../alerts/policy.js";
import { ALERTING_KINDS } from "../../kinds.js";
import { colors, graph, MODEL_LEGEND, type Panel, PERCENT, rateColors, stat } from "../panels.js";
import * as q from "../queries.js";

const ALL_UPSTREAMS = "A request may try several upstreams, so that picker does not apply.";

const requestTile = (title: string, about: string, result: string) =>
  stat(
    { title, description: `${about} Over the last 5 minutes. ${ALL_UPSTREAMS}`, width: 4 },
    q.requestShare(result, [], q.NOW),
  )
    .unit(PERCENT)
    .decimals(1)
    .noValue("No requests");

function tiles(): Panel[] {
  const harmed = requestTile(
    "Requests harmed",
    "The client got a reply with a fault that alerts, after any repair and retry.",
    "harmed",
  ).thresholds(rateColors("green", THRESHOLD));
  const saved = requestTile("Requests saved", "Repair or retry kept a fault from the client.", "saved");
  const out = stat(
    {
      title: "Upstreams out",
      description: "Upstreams that createHealth() keeps out of a model's pool now. Without it, this is always 0.",
      width: 4,
    },
    `count(${q.processesAvoiding}) or vector(0)`,
  ).thresholds(colors("green", { from: 1, color: "red" }));
  const firing = stat(
    {
      title: "Alerts firing",
      description: "Alerts judge each model's engines apart, so one can fire while few requests are harmed.",
      width: 4,
    },
    `count(${q.firingAlerts}) or vector(0)`,
  ).thresholds(colors("green", { from: 1, color: "red" }));
  const traffic = stat(
    { title: "Replies", description: "Replies watched a minute, over the last 5. Silence is not health.", width: 4 },
    `60 * ${q.perSecond(q.REPLIES, [], q.NOW)} or vector(0)`,
  )
    .unit("suffix:/min")
    .thresholds(colors("orange", { from: 0.01, color: "text" }));
  const rules = stat(
    {
      title: "Alert rules",
      description: "Whether this data source evaluates Parsewatch's rules. Without them, no alert can fire.",
      width: 4,
    },
    q.rulesLoaded,
  ).mappings([
    {
      type: MappingType.ValueToText,
      options: { 0: { text: "Not loaded", color: "orange" }, 1: { text: "Loaded", color: "green" } },
    },
  ]);
  return [harmed, saved, out, firing, traffic, rules];
}

export function now(): Panel[] {
  const users = graph(
    {
      title: "What users got: harmed requests",
      description: `Each model's requests that ended in a fault, after any repair and retry. ${ALL_UPSTREAMS}`,
      width: 12,
    },
    PERCENT,
    { expr: q.requestShare("harmed", ["model"], q.STEP), legend: "{{model}}" },
  );
  const engines = graph(
    {
      title: "What engines sent: faulty replies",
      description: "The rate of each upstream's worst kind that alerts, before any repair or retry.",
      width: 12,
    },
    PERCENT,
    { expr: q.worstRate(ALERTING_KINDS, q.BY_MODEL, q.over(q.STEP)), legend: MODEL_LEGEND },
  );
  return [...tiles(), users.height(7), engines.height(7)];
}
