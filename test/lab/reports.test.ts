import { test } from "vitest";
import { withEngine } from "./engine.js";
import { expectCaughtAndRepaired } from "./report-gateway.js";
import { REPORTS } from "./reports.js";

test.each(REPORTS)("$id, on $setup.engine", (report) =>
  withEngine(report.setup, (url) => expectCaughtAndRepaired(url, report)),
);
