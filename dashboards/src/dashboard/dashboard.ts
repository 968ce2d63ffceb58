import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import { panelsOf } from "./inspect.js";
import { DATASOURCE } from "./panels.js";
import { CLUSTER, JOB, MODEL, newBuilds, RESPONSES } from "./queries.js";
import { rows } from "./rows.js";

function picker(label: string, title: string, selector: string): grafana.QueryVariableBuilder {
  return new grafana.QueryVariableBuilder(label)
    .label(title)
    .datasource(DATASOURCE)
    .query(`label_values(${selector}, ${label})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .allValue(".*")
    .current({ text: "All", value: "$__all" });
}

/** An engine chooses its fingerprint, so it goes in a tag, which Grafana shows as plain text. */
const newBuildMarks = () =>
  new grafana.AnnotationQueryBuilder()
    .name("New builds")
    .datasource(DATASOURCE)
    .enable(true)
    .iconColor("purple")
    .expr(newBuilds)
    .step("1m")
    .titleFormat("First reply from a new build")
    .tagKeys("model,fingerprint");

/** The SDK fills in these fields, and Grafana's schema does not allow them. */
function withoutStaleDefaults(board: grafana.Dashboard): grafana.Dashboard {
  for (const variable of board.templating.list ?? []) {
    delete variable.auto;
    delete variable.auto_min;
    delete variable.auto_count;
  }
  for (const panel of panelsOf(board)) delete panel.options.footer;
  return board;
}

export function dashboard(): grafana.Dashboard {
  const board = new grafana.DashboardBuilder("Parsewatch")
    .uid("parsewatch")
    .description("Reasoning and tool-call parser faults in LLM replies")
    .tags(["parsewatch", "llm"])
    .time({ from: "now-1h", to: "now" })
    .refresh("1m")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .withVariable(new grafana.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"))
    .withVariable(picker("cluster", "Cluster", RESPONSES))
    .withVariable(picker("job", "Job", `${RESPONSES}{${CLUSTER}}`))
    .withVariable(picker("model", "Model", `${RESPONSES}{${JOB}}`))
    .withVariable(picker("upstream", "Upstream", `${RESPONSES}{${MODEL}}`))
    .annotation(newBuildMarks());
  let id = 0;
  for (const { title, panels, isOpen } of rows()) {
    const row = new grafana.RowBuilder(title).id(++id).collapsed(!isOpen);
    for (const panel of panels) panel.id(++id);
    // A folded row holds its panels. An open one is followed by them.
    if (!isOpen) for (const panel of panels) row.withPanel(panel);
    board.withRow(row);
    if (isOpen) for (const panel of panels) board.withPanel(panel);
  }
  return withoutStaleDefaults(board.build());
}
