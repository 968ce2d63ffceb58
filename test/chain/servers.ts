// Gateways, Prometheus, Alertmanager and a webhook, all on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { alertmanagerConfig } from "../../dashboards/src/alerts/alertmanager.js";
import { ruleFile } from "../../dashboards/src/alerts/rules.js";

type Labels = Record<string, string>;

export interface Notification {
  status: "firing" | "resolved";
  alerts: { status: "firing" | "resolved"; labels: Labels; annotations: Labels }[];
}

export interface Sample {
  labels: Labels;
  value: number;
}

/** The rules' windows, in seconds instead of minutes. */
const TIMING = { fastSeconds: 8, recentSeconds: 12, slowSeconds: 60, forSeconds: 2 };
const PATIENCE_MS = 50_000;

export async function repeatUntil(send: () => Promise<unknown>, isDone: () => boolean | Promise<boolean>) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error(`Still waiting for ${isDone}`);
    await Promise.all([send(), sleep(250)]);
  }
}

/** The shipped routing with its waits cut short. Warnings are flushed once, a little after pages. */
function hurriedAlertmanager(webhook: string): object {
  const shipped = alertmanagerConfig();
  const routes = shipped.route.routes.map((route) => ({
    ...route,
    group_wait: "1s",
    group_interval: "1s",
    routes: route.routes.map((child) => ({ ...child, group_wait: "4s", group_interval: "1h" })),
  }));
  const receivers = shipped.receivers.map((receiver) => ({ ...receiver, webhook_configs: [{ url: webhook }] }));
  return { ...shipped, route: { ...shipped.route, routes }, receivers };
}

export class Chain {
  readonly notifications: Notification[] = [];
  gateways: string[] = [];
  alertmanager = "";
  prometheus = "";
  private readonly directory = mkdtempSync(join(tmpdir(), "parsewatch-chain-"));
  private readonly stops: (() => Promise<unknown>)[] = [];

  /** Scrapes the given gateways, or starts two of its own. */
  async start(gateways?: string[]): Promise<void> {
    const gateway = (metrics: string) =>
      this.launch(process.execPath, ["--import=tsx", join(import.meta.dirname, "gateway.ts"), metrics]);
    this.gateways = gateways ?? (await Promise.all([gateway("prometheus"), gateway("otel")]));
    this.alertmanager = await this.launch("prometheus-alertmanager", [
      `--config.file=${this.write("alertmanager.yaml", hurriedAlertmanager(await this.startWebhook()))}`,
      `--storage.path=${join(this.directory, "alertmanager")}`,
      "--web.listen-address=127.0.0.1:0",
      "--cluster.listen-address=",
    ]);
    const targets = (...urls: string[]) => ({ static_configs: [{ targets: urls.map((url) => new URL(url).host) }] });
    const config = {
      global: { scrape_interval: "1s", evaluation_interval: "1s" },
      rule_files: [this.write("rules.yaml", ruleFile(TIMING))],
      alerting: { alertmanagers: [targets(this.alertmanager)] },
      scrape_configs: [{ job_name: "gateway", honor_labels: true, ...targets(...this.gateways) }],
    };
    this.prometheus = await this.launch("prometheus", [
      `--config.file=${this.write("prometheus.yaml", config)}`,
      `--storage.tsdb.path=${join(this.directory, "prometheus")}`,
      "--web.listen-address=127.0.0.1:0",
    ]);
    while (!(await fetch(`${this.prometheus}/-/ready`)).ok) await sleep(100);
  }

  async query(expr: string, atMs = Date.now()): Promise<Sample[]> {
    const parameters = new URLSearchParams({ query: expr, time: String(atMs / 1000) });
    const response = await fetch(`${this.prometheus}/api/v1/query?${parameters}`);
    if (!response.ok) throw new Error(`${expr}: ${await response.text()}`);
    const { data } = (await response.json()) as { data: { result: { metric: Labels; value: [number, string] }[] } };
    return data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }

  /** The names of the alerts that fire, but that another mutes. */
  async muted(): Promise<string[]> {
    const response = await fetch(`${this.alertmanager}/api/v2/alerts?active=false`);
    return ((await response.json()) as { labels: { alertname: string } }[]).map(({ labels }) => labels.alertname);
  }

  async stop(): Promise<void> {
    await Promise.all(this.stops.map((stop) => stop()));
    rmSync(this.directory, { recursive: true });
  }

  private write(name: string, content: object): string {
    const file = join(this.directory, name);
    writeFileSync(file, JSON.stringify(content));
    return file;
  }

  /** Each server picks its own port and logs it, so no other test can take the port first. */
  private launch(program: string, args: string[]): Promise<string> {
    const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] });
    const closed = new Promise((resolve) => child.on("close", resolve));
    this.stops.push(() => {
      child.kill("SIGKILL");
      return closed;
    });
    return new Promise((resolve, reject) => {
      let log = "";
      child.on("error", reject).on("close", () => reject(new Error(`${program} exited:\n${log}`)));
      child.stderr.on("data", (chunk) => {
        log += chunk;
        const address = /Listening on.*?(127\.0\.0\.1:\d+)\s/.exec(log)?.[1];
        if (address) resolve(`http://${address}`);
      });
    });
  }

  private async startWebhook(): Promise<string> {
    const server = createServer(async (req, res) => {
      this.notifications.push((await json(req)) as Notification);
      res.end();
    }).listen(0, "127.0.0.1");
    this.stops.push(() => {
      server.close().closeAllConnections();
      return once(server, "close");
    });
    await once(server, "listening");
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }
}
