import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { alertParts } from "../../dashboards/src/alerts/rules.js";
import { expectRules, fires, flow, quiet } from "../dashboards/promtool.js";
import { run, temporaryFile } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { CHART, OPERATOR, PROXY, render, template } from "./render.js";

const GATEWAY = { enabled: true, matchLabels: { app: "gateway" } };

describe.skipIf(lacks("helm", "promtool"))("the chart", () => {
  test("passes lint with everything on", async () => {
    const values = temporaryFile({ proxy: PROXY, serviceMonitor: GATEWAY, check: { enabled: true } });
    expect(await run("helm", ["lint", "--strict", CHART, "--values", values])).toMatchObject({ status: 0 });
  });

  test("has the package's version", () => {
    const { version } = JSON.parse(readFileSync("package.json", "utf8"));
    expect(parse(readFileSync(`${CHART}/Chart.yaml`, "utf8"))).toMatchObject({ version, appVersion: version });
  });

  test("with no values, installs exactly the rules and the dashboard of dashboards/", async () => {
    const { kinds, one } = await render({});
    expect(kinds).toEqual(["ConfigMap", "PrometheusRule"]);
    expect(one("PrometheusRule").spec).toEqual(parse(readFileSync("dashboards/rules.yaml", "utf8")));
    expect(one("ConfigMap").data).toEqual({ "parsewatch.json": readFileSync("dashboards/parsewatch.json", "utf8") });
    expect(one("ConfigMap").metadata.labels.grafana_dashboard).toBe("1");
  });

  test("leaves out the operator's objects where its API is missing", async () => {
    const { kinds } = await render({ proxy: PROXY }, []);
    expect(kinds).toEqual(["ConfigMap", "Deployment", "PodDisruptionBudget", "Service"]);
  });

  test("judges a model by its own threshold, above or below the default, whatever its name holds", async () => {
    const [lenient, strict] = ['org/a.b+("x")\\$1 {{ y }}', "4.1"];
    const models = { [lenient]: 0.3, [strict]: 0.005, muted: 1 };
    const { one } = await render({ alerts: { misrouteRate: { threshold: 0.05, models } } });
    const traffic = (model: string, rate: number, upstream = "u", kind = "misroute") =>
      flow({ perMinute: 6000, rate, kind, labels: { model, upstream } });
    const series = [
      traffic(lenient, 0.2),
      traffic(lenient, 0.4, "worse"),
      traffic(lenient, 0.04, "leaky", "eos_leak"),
      traffic(strict, 0.01),
      traffic("4x1", 0.04),
      traffic("plain", 0.07),
      traffic("muted", 1),
    ];
    await expectRules(one("PrometheusRule").spec, series.flat(), [
      quiet(0, 10, { model: lenient, upstream: "u" }),
      fires(10, { model: lenient, upstream: "worse" }),
      fires(10, { model: lenient, kind: "eos_leak" }),
      fires(10, { model: strict }),
      quiet(0, 10, { model: "4x1" }),
      fires(10, { model: "plain" }),
      quiet(0, 10, { model: "muted" }),
    ]);
  });

  test("takes a threshold from --set, which makes it a string", async () => {
    const { one } = await render({}, [...OPERATOR, "--set", "alerts.misrouteRate.threshold=0.1"]);
    expect(one("PrometheusRule").spec.groups?.[0]?.rules[0]).toMatchObject({ expr: "vector(0.1)" });
  });

  test("sets severities, labels and the runbook's address, and drops an alert on request", async () => {
    const { one } = await render({
      alerts: {
        labels: { team: "llm" },
        runbookUrl: "https://wiki.example/runbook",
        misrouteRate: { severity: "warning" },
        eosLeakRate: { enabled: false },
        noData: { enabled: false },
      },
    });
    const alerts = one("PrometheusRule").spec.groups?.[0]?.rules.filter((rule) => rule.alert);
    expect(alerts?.map((rule) => rule.alert)).not.toContain("ParsewatchEosLeakRateHigh");
    expect(alerts?.map((rule) => rule.alert)).not.toContain("ParsewatchNoData");
    expect(alerts?.[0]).toMatchObject({
      labels: { team: "llm", severity: "warning" },
      annotations: { runbook_url: "https://wiki.example/runbook#parsewatchmisrouteratehigh" },
    });
  });

  test("labels every object, and keeps names legal under the longest release name", async () => {
    const values = {
      labels: { release: "monitoring" },
      proxy: PROXY,
      serviceMonitor: GATEWAY,
      check: { enabled: true },
    };
    const { objects } = await render(values, OPERATOR, "r".repeat(53));
    expect(new Set(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).size).toBe(8);
    for (const { metadata } of objects) {
      expect(metadata.labels.release).toBe("monitoring");
      expect(metadata.name.length).toBeLessThanOrEqual(63);
    }
  });

  test("scrapes the user's own gateway", async () => {
    const { one } = await render({ serviceMonitor: { ...GATEWAY, namespaces: ["llm"], port: "web" } });
    expect(one("ServiceMonitor").spec).toEqual({
      selector: { matchLabels: { app: "gateway" } },
      namespaceSelector: { matchNames: ["llm"] },
      endpoints: [{ port: "web", path: "/metrics", interval: "30s" }],
    });
  });

  test("wires the monitor to the Service and the Service to the proxy's pods", async () => {
    const { one } = await render({ proxy: PROXY, labels: { "app.kubernetes.io/component": "mine" } });
    const selector = one("Deployment").spec.selector?.matchLabels ?? expect.unreachable();
    expect(one("Deployment").spec.template?.metadata.labels).toMatchObject(selector);
    expect(one("Service").spec.selector).toEqual(selector);
    expect(one("Service").metadata.labels).toMatchObject(selector);
    expect(one("ServiceMonitor").spec.selector?.matchLabels).toEqual(selector);
  });

  test("runs the proxy unprivileged, with time to finish its streams", async () => {
    const { one } = await render({ proxy: { ...PROXY, drainSeconds: 900, extraArgs: ["--repair"] } });
    const args =
      "proxy --upstream http://engine:8000 --host 0.0.0.0 --port 8080 --metrics-port 9464 --drain-seconds 900 --metrics both --repair";
    expect(one("Deployment").spec.template?.spec).toMatchObject({
      terminationGracePeriodSeconds: 920,
      securityContext: { runAsNonRoot: true },
      containers: [{ args: args.split(" "), securityContext: { readOnlyRootFilesystem: true } }],
    });
  });

  test("takes the values of an older release as they are, as `upgrade --reuse-values` does", async () => {
    const newer = ["engineErrorRate", "droppedOutputRate", "streamCutRate", "garbledTextRate", "unusableOutputRate"];
    const alerts = Object.fromEntries([...newer, "upstreamOut", "noData"].map((key) => [key, null]));
    const { one } = await render({
      alerts,
      check: null,
      proxy: { ...PROXY, repair: null, retry: null, upstreamHeader: null, modelFrom: null, attributes: null },
    });
    expect(one("PrometheusRule").spec).toEqual(parse(readFileSync("dashboards/rules.yaml", "utf8")));
  });

  test("has values for every alert", () => {
    const { alerts } = parse(readFileSync(`${CHART}/values.yaml`, "utf8"));
    expect(Object.keys(alerts)).toEqual(["enabled", "labels", "runbookUrl", ...alertParts().map(({ key }) => key)]);
  });

  test.each<[string, object]>([
    ["threshold", { alerts: { misrouteRate: { threshold: 2 } } }],
    ["threshold", { alerts: { misrouteRate: { threshold: 0 } } }],
    ["threshold", { alerts: { misrouteRate: { threshold: "2%" } } }],
    ["threshold", { alerts: { misrouteRate: { threshold: "0.1) or vector(1" } } }],
    ["treshold", { alerts: { misrouteRate: { treshold: 0.1 } } }],
    ["models", { alerts: { eosLeakRate: { models: { m: -0.1 } } } }],
    ["model", { alerts: { labels: { model: "all" } } }],
    ["upstream", { proxy: { enabled: true } }],
    ["upstream", { proxy: { enabled: true, upstream: "engine:8000" } }],
    ["replicas", { proxy: { ...PROXY, replicas: -1 } }],
    ["times", { proxy: { ...PROXY, retry: { times: -1 } } }],
    ["fallback", { proxy: { ...PROXY, retry: { times: 1, fallback: "other:8000" } } }],
    ["threshold", { alerts: { noData: { threshold: 0.1 } } }],
    ["modelFrom", { proxy: { ...PROXY, modelFrom: "header" } }],
    ["attributes", { proxy: { ...PROXY, attributes: { tenant: "X Tenant" } } }],
    ["matchLabels", { serviceMonitor: { enabled: true } }],
    ["interval", { serviceMonitor: { ...GATEWAY, interval: "5m" } }],
  ])("refuses a bad %s: %j", async (name, values) => {
    const { status, stderr } = await template(values);
    expect(status).toBe(1);
    expect(stderr).toMatch(new RegExp(`schema[^]*${name}`));
  });
});
