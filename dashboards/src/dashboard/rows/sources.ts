import { BUILD_RESPONSES } from "../../../../src/telemetry/metrics.js";
import { THRESHOLD } from "../../alerts/policy.js";
import { type Panel, table } from "../panels.js";
import * as q from "../queries.js";
import { breakdown, SOURCE, WHOLE_RANGE } from "./breakdowns.js";

const BUILD = [...q.BY_MODEL, "fingerprint"];

export function sources(): Panel[] {
  const replies = (...matchers: string[]) => q.picked(BUILD_RESPONSES.name, ...matchers);
  const builds = table(
    {
      title: "By build",
      description: `Replies by the engine's system_fingerprint, and the share with a fault that alerts. ${WHOLE_RANGE}`,
      width: 15,
      height: 6,
    },
    BUILD,
    [
      { name: "Replies", expr: `${q.total(replies(), BUILD)} > 0` },
      {
        name: "Faulty",
        expr: q.share(replies('harmed="true"'), replies(), BUILD, q.total),
        isRate: true,
        threshold: THRESHOLD,
      },
    ],
    "Faulty",
  )
    .noValue("No reply had a fingerprint")
    .overrideByName("fingerprint", [{ id: "custom.minWidth", value: 220 }]);
  const out = table(
    {
      title: "Who is out",
      description:
        "Upstreams that createHealth() keeps out now, and in how many gateway processes. Each decides alone.",
      width: 9,
      height: 6,
    },
    q.BY_MODEL,
    [{ name: "Processes", expr: q.processesAvoiding }],
    "Processes",
  ).noValue("No upstream is out");
  return [breakdown("By model and upstream", "Most lost answers come first.", SOURCE, 24, 6), builds, out];
}
