// The dashboard's content: a row for each question, in the order that someone who was just paged asks them.
import type { Panel } from "./panels.js";
import { conditions, kinds } from "./rows/breakdowns.js";
import { history } from "./rows/history.js";
import { now } from "./rows/now.js";
import { savings } from "./rows/savings.js";
import { sources } from "./rows/sources.js";
import { symptoms } from "./rows/symptoms.js";
import { watcher } from "./rows/watcher.js";

interface Row {
  title: string;
  panels: Panel[];
  /** The open rows fit one screen. The others are folded, and Grafana runs no query for a folded row. */
  isOpen?: true;
}

export const rows = (): Row[] => [
  { title: "Are users hurt now?", panels: now(), isOpen: true },
  { title: "By which model, upstream and build?", panels: sources(), isOpen: true },
  { title: "Which kind of fault?", panels: kinds() },
  { title: "Since when?", panels: history() },
  { title: "Under what conditions?", panels: conditions() },
  { title: "What did repair and retry save?", panels: savings() },
  { title: "What does it look like?", panels: symptoms() },
  { title: "Is the watcher itself well?", panels: watcher() },
];
