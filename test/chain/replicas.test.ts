// Three replicas behind a gateway that asks `health`, with a real Prometheus and Alertmanager.
import { pipeline } from "node:stream/promises";
import express from "express";
import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { createHealth, metricsHandler, parsewatch } from "../../src/index.js";
import { post, send, serve } from "../support/gateway.js";
import { lacks } from "../support/programs.js";
import { HEALTHY, MISROUTED, PATHS, wireOf } from "../support/replies.js";
import { Chain, repeatUntil } from "./servers.js";

const NAMES = ["vllm-a", "vllm-b", "vllm-c"];

async function startGateway(broken: Set<string>): Promise<string> {
  const replica = (name: string) =>
    serve((_req, res) => send(res, wireOf("chat", broken.has(name) ? MISROUTED : HEALTHY)));
  const urls = await Promise.all(NAMES.map(replica));
  const [health, registry] = [createHealth(), new Registry()];
  let turn = 0;
  const app = express().get("/metrics", metricsHandler({ registry }));
  app.use(parsewatch({ health, registry, upstream: ({ res }) => res.locals.engine }), express.json());
  app.post(PATHS.chat, async (req, res) => {
    const candidates = health.filter(NAMES, req.body.model);
    res.locals.engine = candidates[turn++ % candidates.length];
    const url = urls[NAMES.indexOf(res.locals.engine)] + PATHS.chat;
    const reply = await fetch(url, { method: "POST", body: JSON.stringify(req.body) });
    await pipeline(reply.body, res.type("json"));
  });
  return serve(app);
}

test.skipIf(lacks("prometheus", "prometheus-alertmanager"))(
  "the bad replica goes out, pages, and comes back",
  { timeout: 120_000 },
  async () => {
    const broken = new Set<string>();
    const url = await startGateway(broken);
    const chain = new Chain();
    onTestFinished(() => chain.stop());
    await chain.start([url]);

    async function unanswered(requests: number): Promise<number> {
      let count = 0;
      for (let at = 0; at < requests; at++) {
        if (!JSON.parse((await post(url + PATHS.chat)).text).choices[0].message.content) count++;
      }
      return count;
    }
    const pages = (wanted: string) =>
      chain.notifications
        .flatMap(({ alerts }) => alerts)
        .filter(({ status, labels }) => status === wanted && labels.alertname === "ParsewatchUpstreamOut");

    expect(await unanswered(30)).toBe(0);
    broken.add("vllm-c");
    expect(await unanswered(45)).toBeLessThanOrEqual(10);
    await repeatUntil(
      () => unanswered(3),
      () => pages("firing").length > 0,
    );
    expect(new Set(pages("firing").map(({ labels }) => `${labels.upstream} ${labels.severity}`))).toEqual(
      new Set(["vllm-c critical"]),
    );
    // The page stays on, although only trials still reach the fault.
    expect(await unanswered(96)).toBe(2);
    expect(pages("resolved")).toEqual([]);

    broken.clear();
    await repeatUntil(
      () => unanswered(40),
      () => pages("resolved").length > 0,
    );
    expect(await chain.query("parsewatch_upstream_out")).toMatchObject([{ labels: { upstream: "vllm-c" }, value: 0 }]);
    broken.add("vllm-c");
    expect(await unanswered(9)).toBe(3);
  },
);
