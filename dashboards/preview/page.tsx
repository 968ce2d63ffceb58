// Runs in the browser: lays the panels out on Grafana's grid and draws them with Grafana's components.
import { createTheme, type DataFrame, dateTime, FieldType, ThemeContext } from "@grafana/data";
import type { GridPos, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import * as ui from "@grafana/ui";
import { createRoot } from "react-dom/client";
import { unfolded } from "../src/dashboard/inspect.js";
import type { Snapshot } from "./data.js";
import { frames } from "./frames.js";

declare const SNAPSHOT: Snapshot;

const GAP = 8;
const ROW_HEIGHT = 38;
const theme = createTheme({ colors: { mode: "dark" } });
const [from, to] = [dateTime(SNAPSHOT.fromSeconds * 1000), dateTime(SNAPSHOT.toSeconds * 1000)];

function box({ x, y, w, h }: GridPos) {
  const column = (window.innerWidth - GAP) / 24;
  return { left: GAP + x * column, top: y * ROW_HEIGHT, width: w * column - GAP, height: h * ROW_HEIGHT - GAP };
}

function draw({ type, options, fieldConfig }: Panel, data: DataFrame[], size: { width: number; height: number }) {
  const [first] = data;
  if (!first) return <p style={{ textAlign: "center" }}>{fieldConfig?.defaults.noValue ?? "No data"}</p>;
  if (type === "table") return <ui.Table {...size} data={first} initialSortBy={options.sortBy} />;
  if (type === "timeseries") {
    const timeRange = { from, to, raw: { from, to } };
    return <ui.TimeSeries {...size} frames={data} timeRange={timeRange} timeZone="utc" legend={options.legend} />;
  }
  const field = first.fields.find((candidate) => candidate.type === FieldType.number);
  const value = field?.display?.(field.values.at(-1));
  const { colorMode, graphMode } = options;
  return (
    value && (
      <ui.BigValue {...size} {...{ theme, value, colorMode, graphMode }} justifyMode={ui.BigValueJustifyMode.Center} />
    )
  );
}

const elements = unfolded(SNAPSHOT.board).map(async (item) => {
  if (!item.gridPos) throw new Error(`"${item.title}" has no place on the grid`);
  const place = box(item.gridPos);
  const style = { position: "absolute", ...place } as const;
  if (item.type === "row") {
    return (
      <h5 key={item.id} style={{ ...style, paddingTop: GAP }}>
        {item.title}
      </h5>
    );
  }
  const panel = item as Panel;
  const data = await frames(panel, SNAPSHOT.results[panel.id ?? 0] ?? [], theme);
  return (
    <div key={panel.id} style={style}>
      <ui.PanelChrome title={panel.title} width={place.width} height={place.height}>
        {(width, height) => draw(panel, data, { width, height })}
      </ui.PanelChrome>
    </div>
  );
});

createRoot(document.body.appendChild(document.createElement("main"))).render(
  <ThemeContext.Provider value={theme}>
    <ui.GlobalStyles />
    {await Promise.all(elements)}
  </ThemeContext.Provider>,
);
