// Reads a built dashboard back, for the tests and the preview.
import type { Dashboard, Panel, RowPanel } from "@grafana/grafana-foundation-sdk/dashboard";
import type { Dataquery } from "@grafana/grafana-foundation-sdk/prometheus";

/** The rows and panels, as they stand when every row is open. */
export const unfolded = (board: Dashboard): (Panel | RowPanel)[] =>
  (board.panels ?? []).flatMap((item) => ("panels" in item ? [item, ...item.panels] : [item]));

export const panelsOf = (board: Dashboard): Panel[] =>
  unfolded(board).filter((panel): panel is Panel => panel.type !== "row");

export const targetsOf = (panel: Panel): Dataquery[] => (panel.targets ?? []) as Dataquery[];

/** Fills in variables as Grafana would. Pickers are on "All" unless given. */
export function interpolate(expr: string, values: Record<string, string>): string {
  const all: Record<string, string> = { cluster: ".*", job: ".*", model: ".*", upstream: ".*", ...values };
  return expr.replace(/\$(\w+)/g, (_, name: string) => {
    const value = all[name];
    if (value === undefined) throw new Error(`No value for $${name} in ${expr}`);
    return value;
  });
}
