import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { connect } from "node:http2";
import { dirname, join } from "node:path";
import { json, text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { APIS } from "../../src/apis/index.js";
import { KINDS } from "../../src/detect/kinds.js";
import { VARIABLE_NAMES } from "../../src/hosts/environment.js";
import { METRICS, REASONS } from "../../src/telemetry/metrics.js";
import { WATCHER_OPTIONS } from "../../src/watch/validate.js";
import { freePort, post, send, serve, sumOf, until } from "../support/gateway.js";
import { CLI, cli, start } from "../support/processes.js";
import { bodyOf, PATHS, REQUEST, streamed, TOOLS, wireOf } from "../support/replies.js";
import { project } from "./project.js";

const read = (file: string) => readFileSync(file, "utf8");

describe("each recipe in attach.md finds a misroute", () => {
  const FAULT = { reasoning: "The answer is 4." };

  async function follow(heading: string, edit = (code: string) => code) {
    const engine = await serve(async (req, res) => {
      const isStream = JSON.parse((await req.toArray()).join("")).stream;
      send(res, isStream ? streamed(FAULT) : wireOf("chat", FAULT));
    });
    const ports = { 8080: await freePort(), 9464: await freePort() };
    const [, language, recipe] = new RegExp(`## ${heading}\n\n\`{3}(\\w+)\n(.*?)\`{3}`, "s").exec(
      read("docs/attach.md"),
    );
    const code = edit(recipe).replace(/http:\/\/localhost:8000|8080|9464/g, (found) => ports[found] ?? engine);
    const server = `require("http").createServer((_, res) => res.end(${JSON.stringify(bodyOf(streamed(FAULT)))})).listen(${ports[8080]}, "127.0.0.1")`;
    const imported = [...code.matchAll(/from "([^/"]+)/g)].map(([, name]) => name);
    const packages = [...new Set(["parsewatch", ...imported])];
    const cwd = project({ "telemetry.mjs": code, "server.js": server }, packages);
    const command =
      language === "sh" ? code.replace(/^parsewatch/, CLI) : (/for: (.*)/.exec(code)?.[1] ?? "node telemetry.mjs");
    const exporting =
      heading === "OTLP" ? { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" } : { OTEL_TRACES_EXPORTER: "none" };
    const env = { OTEL_LOGS_EXPORTER: "none", ...exporting };
    const ask = () => until(() => post(`http://127.0.0.1:${ports[8080]}${PATHS.chat}`).catch(() => false));
    return { ports, ask, ...start("sh", ["-c", `exec env ${command}`], { cwd, env }) };
  }

  test.each([
    ["Middleware", 8080],
    ["Fastify", 8080],
    ["Hono", 8080],
    ["Web-standard handler", 8080],
    ["Instrumentation", 9464],
    ["Register", 9464],
    ["Proxy", 9464],
  ])("%s", async (heading, metricsPort) => {
    const { ports, ask, output } = await follow(heading);
    expect((await ask()).text).toBe(bodyOf(streamed(FAULT)));
    const page = await until(() => fetch(`http://127.0.0.1:${ports[metricsPort]}/metrics`).catch(() => false));
    expect(sumOf(await page.text(), "parsewatch_anomalies_total", { kind: "misroute" })).toBe(1);
    expect(output.stderr).toBe("");
  });

  test("Fastify, over HTTP/2", async () => {
    const { ports } = await follow("Fastify", (code) => code.replace("http2: false", "http2: true"));
    const session = await until(async () => {
      const attempt = connect(`http://127.0.0.1:${ports[8080]}`);
      return once(attempt, "connect").then(
        () => attempt.on("error", () => undefined),
        () => false,
      );
    });
    const head = { ":method": "POST", ":path": PATHS.chat, "content-type": "application/json" };
    const request = JSON.stringify({ ...REQUEST, tools: TOOLS });
    expect(await text(session.request(head).end(request))).toBe(bodyOf(streamed(FAULT)));
    const page = await text(session.request({ ":path": "/metrics" }));
    expect(sumOf(page, "parsewatch_anomalies_total", { kind: "misroute", tools: "true" })).toBe(1);
  });

  test("OTLP", async () => {
    const received = {};
    const receiver = await serve(async (req, res) => {
      Object.assign(received, await json(req));
      res.end("{}");
    });
    const { ask, child, done } = await follow("OTLP", (code) => code.replace("http://localhost:4318", receiver));
    await ask();
    child.kill("SIGTERM");
    expect(await done).toMatchObject({ status: 0, stderr: "" });
    const [{ resource, scopeMetrics }] = received.resourceMetrics;
    expect(resource.attributes.map(({ key }) => key)).toContain("service.instance.id");
    const { sum } = scopeMetrics.flatMap(({ metrics }) => metrics).find(({ name }) => name === "parsewatch.anomalies");
    expect(JSON.stringify(sum.dataPoints.filter(({ asDouble }) => asDouble === 1))).toContain("misroute");
    expect(JSON.stringify(received.resourceSpans)).toContain("misroute");
  });

  test.each(["Fetch", "AI SDK", "LangChain.js", "Stream", "Parser"])("%s", async (heading) => {
    expect(await (await follow(heading)).done).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("misroute"),
    });
  });
});

test.each([
  ["anomalies", KINDS],
  ["options", [...Object.keys(WATCHER_OPTIONS), ...VARIABLE_NAMES]],
  ["attach", APIS],
  ["telemetry", METRICS.map(({ name }) => name)],
  ["runbook", REASONS],
])("%s.md has every name", (page, names) => {
  expect(names.filter((name) => !read(`docs/${page}.md`).includes(`\`${name}\``))).toEqual([]);
});

test("every flag of every command is in its own page, or in cli.md", async () => {
  const names = (await cli(["--help"]).done).stdout.match(/(?<=^ {2})[a-z]+(?= {2})/gm);
  expect(names).toEqual(expect.arrayContaining(["demo", "scan", "probe", "proxy"]));
  for (const name of names) {
    const flags = (await cli([name, "--help"]).done).stdout.match(/--[a-z-]+/g);
    const pages = [`docs/${name}.md`, "docs/cli.md"].filter(existsSync).map(read).join("");
    expect([name, flags.filter((flag) => !pages.includes(`\`${flag}`))]).toEqual([name, []]);
  }
});

test("the README links every page, and counts the kinds right", () => {
  const readme = read("README.md");
  expect(readdirSync("docs").filter((name) => name.endsWith(".md") && !readme.includes(`(docs/${name})`))).toEqual([]);
  expect(readme).toContain(`[${KINDS.length} kinds]`);
});

test("every link between the pages leads somewhere", () => {
  const pages = [
    "README.md",
    ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? join("docs", name) : [])),
  ];
  const anchorsOf = (file: string) =>
    read(file)
      .match(/(?<=^#+ ).*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^#)]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the contributing page names files that exist, and each state of a try", () => {
  const page = read("docs/contributing.md");
  const paths = page.match(/(?<=`)[a-z]+\/[\w./-]+(?=`)/g);
  expect(paths.length).toBeGreaterThan(20);
  expect(paths.filter((path) => !existsSync(path) && !existsSync(join("src", path)))).toEqual([]);
  for (const [, transition, from] of read("src/repair/stream/states.ts").matchAll(/(\w+): \{ from: \[(.*?)\]/g)) {
    if (transition === "close") continue;
    const rows = page.match(new RegExp(`(?<=^\\| \`)\\w+(?=\` \\|.*\`${transition}\`)`, "gm"));
    expect(rows.sort(), transition).toEqual(JSON.parse(`[${from}]`).sort());
  }
});
