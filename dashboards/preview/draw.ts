// npm run draw -- PROMETHEUS_URL [MINUTES]: draws the shipped dashboard into docs/, with every row open, and its first screen alone.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Dashboard, Panel, RowPanel } from "@grafana/grafana-foundation-sdk/dashboard";
import { build, type Plugin } from "esbuild";
import { chromium } from "playwright-core";
import { unfolded } from "../src/dashboard/inspect.js";
import { snapshot } from "./data.js";

const [prometheus, minutes = "30"] = process.argv.slice(2);
if (!prometheus) throw new Error("Usage: npm run draw -- PROMETHEUS_URL [MINUTES]");

/** Some of Grafana's dependencies lose their default export when its ES modules import them. */
const grafanaAsCommonJs: Plugin = {
  name: "grafana-as-commonjs",
  setup(bundler) {
    const { resolve } = createRequire(import.meta.url);
    bundler.onResolve({ filter: /^@grafana\/(data|ui)$/ }, ({ path }) => ({ path: resolve(path) }));
  },
};

const board: Dashboard = JSON.parse(readFileSync("../parsewatch.json", "utf8"));
const data = await snapshot(board, prometheus, Number(minutes));
const { outputFiles } = await build({
  entryPoints: ["page.tsx"],
  bundle: true,
  write: false,
  outdir: "unused",
  format: "esm",
  plugins: [grafanaAsCommonJs],
  loader: { ".ttf": "empty" },
  define: { "process.env.NODE_ENV": '"production"', global: "window" },
});

const pixelsTall = (items: (Panel | RowPanel)[]) =>
  38 * Math.max(...items.map(({ gridPos }) => (gridPos ? gridPos.y + gridPos.h : 0)));
const firstScreen = (board.panels ?? []).filter(({ type }) => type !== "row");
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 1500, height: pixelsTall(unfolded(board)) } });
  page.on("pageerror", (error) => {
    console.error(error);
    process.exitCode = 1;
  });
  // Grafana's components need an origin, for local storage. The page is made here and nothing is fetched.
  await page.route("**", (route) => route.fulfill({ contentType: "text/html", body: "<!doctype html><body>" }));
  await page.goto("http://localhost/");
  await page.addScriptTag({ content: `window.process = { env: {} }; const SNAPSHOT = ${JSON.stringify(data)};` });
  for (const { path, text: content } of outputFiles) {
    await (path.endsWith(".css") ? page.addStyleTag({ content }) : page.addScriptTag({ content, type: "module" }));
  }
  await page.waitForSelector("canvas");
  await page.waitForTimeout(1000);
  await page.screenshot({ path: "../../docs/dashboard.png" });
  await page.screenshot({
    path: "../../docs/dashboard-top.png",
    clip: { x: 0, y: 0, width: 1500, height: pixelsTall(firstScreen) - 4 },
  });
} finally {
  await browser.close();
}
