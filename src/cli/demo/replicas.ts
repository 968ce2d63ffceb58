// Three replicas behind a balancer that asks `health`.
import type { Server, ServerResponse } from "node:http";
import type express from "express";
import client from "prom-client";
import { createHealth } from "../../health/health.js";
import { parsewatch } from "../../hosts/watcher.js";
import { UPSTREAM_OUT } from "../../telemetry/metrics.js";
import { REPLICA_FAULT, replayingEngine } from "./engine.js";
import { gateway, isAnswered, post } from "./traffic.js";

const NAMES = ["vllm-a", "vllm-b", "vllm-c"];
const BAD = "vllm-c";
/** Far more than any stage needs. */
const MAX_REQUESTS = 2000;

export interface Replicas {
  isBroken: boolean;
  /** Sends so many requests, or fewer if `isDone` first. Says for each whether an answer came. */
  ask(count: number, isDone?: () => Promise<boolean>): Promise<boolean[]>;
}

export async function startReplicas(start: (server: Server) => Promise<string>): Promise<Replicas> {
  const replicas = { isBroken: false, ask };
  const urls = new Map<string, string>();
  for (const name of NAMES) urls.set(name, await start(replayingEngine(() => name === BAD && replicas.isBroken)));

  const health = createHealth();
  const chosen = new WeakMap<ServerResponse, string>();
  let turn = 0;
  function balance(req: express.Request, res: express.Response): Promise<Response> {
    const candidates = health.filter(NAMES, req.body.model);
    const name = candidates[turn++ % candidates.length] as string;
    chosen.set(res, name);
    return post(urls.get(name) as string, req.body);
  }
  const url = await start(gateway(balance, parsewatch({ health, upstream: ({ res }) => res && chosen.get(res) })));

  async function ask(count: number, isDone?: () => Promise<boolean>): Promise<boolean[]> {
    const users: boolean[] = [];
    while (users.length < count && !(await isDone?.())) users.push(await isAnswered(url, REPLICA_FAULT.request));
    return users;
  }
  return replicas;
}

async function isOut(): Promise<boolean> {
  const gauge = await client.register.getSingleMetric(UPSTREAM_OUT.name)?.get();
  return gauge?.values.some(({ labels, value }) => labels.upstream === BAD && value === 1) === true;
}

/** Breaks one replica and fixes it. The stages end when the gauge says so. */
export async function outAndBack(replicas: Replicas): Promise<Record<string, boolean[]>> {
  const stages: Record<string, boolean[]> = { "all are sound": await replicas.ask(60) };
  replicas.isBroken = true;
  stages[`${BAD} is broken, until it goes out`] = await replicas.ask(MAX_REQUESTS, isOut);
  stages[`${BAD} is out, and gets only trials`] = await replicas.ask(60);
  replicas.isBroken = false;
  stages[`${BAD} is fixed, until it comes back`] = await replicas.ask(MAX_REQUESTS, async () => !(await isOut()));
  return stages;
}
