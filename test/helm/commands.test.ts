// The chart's command lines, run for real outside a pod.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MAX_HOLD_MS, MAX_RETRIES } from "../../src/repair/options.js";
import { llamaServers } from "../engine/llama.js";
import { post, send, serve, sumOf } from "../support/gateway.js";
import { cli, startProxy, temporaryFile } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { HEALTHY, MISROUTED, PATHS, REQUEST, streamed } from "../support/replies.js";
import { CHART, PROXY, render, template } from "./render.js";

const proxyArgs = async (proxy: object): Promise<string[]> =>
  (await render({ proxy: { ...PROXY, ...proxy } })).one("Deployment").spec.template.spec.containers[0].args;

/** What follows the addresses and the drain time. */
const optionsOf = (args: string[]) => args.slice(args.indexOf("--drain-seconds") + 2);

describe.skipIf(lacks("helm"))("the chart's proxy", () => {
  test("retries through its fallback, and serves /metrics though it exports over OTLP", async () => {
    const upstream = await serve((req, res) => req.resume().on("end", () => send(res, streamed(MISROUTED))));
    const fallback = await serve((req, res) => req.resume().on("end", () => send(res, streamed(HEALTHY))));
    const collector = await serve((req, res) => req.resume().on("end", () => res.end()));
    const repair = { enabled: true, kinds: ["invalid_tool_arguments", "invalid_structured_output"], tools: ["read_*"] };
    const retry = { times: 1, kinds: ["misroute"], holdMs: 50, stallMs: 60_000, fallback };
    const options = optionsOf(await proxyArgs({ repair, retry }));
    expect(options.join(" ")).toBe(
      "--metrics both --repair --repair-kind invalid_tool_arguments --repair-kind invalid_structured_output " +
        "--repair-tool read_* " +
        `--retry 1 --retry-kind misroute --retry-hold-ms 50 --retry-stall-ms 60000 --fallback ${fallback}`,
    );
    const proxy = await startProxy(upstream, options, { OTEL_EXPORTER_OTLP_ENDPOINT: collector });
    await post(proxy.url + PATHS.chat);
    await expect
      .poll(async () => sumOf(await proxy.metrics(), "parsewatch_retries_total", { result: "recovered" }))
      .toBe(1);
  });

  test("labels by a reply's header and the request's model, and captures a request's header", async () => {
    const upstream = await serve((req, res) =>
      req.resume().on("end", () => send(res.setHeader("x-replica", "vllm-b"), streamed(MISROUTED))),
    );
    const capture = temporaryFile("");
    const labels = { upstreamHeader: "X-Replica", modelFrom: "request", attributes: { tenant: "X-Tenant" } };
    const proxy = await startProxy(
      upstream,
      optionsOf(await proxyArgs({ ...labels, extraArgs: ["--capture", capture] })),
    );
    const headers = { "content-type": "application/json", "x-tenant": "zoo" };
    const body = JSON.stringify({ ...REQUEST, model: "alias" });
    await (await fetch(proxy.url + PATHS.chat, { method: "POST", headers, body })).text();
    await expect
      .poll(async () =>
        sumOf(await proxy.metrics(), "parsewatch_responses_total", { upstream: "vllm-b", model: "alias" }),
      )
      .toBe(1);
    await expect.poll(() => readFileSync(capture, "utf8")).toContain('"attributes":{"tenant":"zoo"}');
  });

  test.each([
    [{ serviceMonitor: { enabled: false } }, []],
    [{ extraArgs: ["--metrics", "prometheus"] }, ["--metrics", "prometheus"]],
    [{ extraArgs: ["--metrics=prometheus"] }, ["--metrics=prometheus"]],
  ])("leaves --metrics alone with %j", async (proxy, options) => {
    expect(optionsOf(await proxyArgs(proxy))).toEqual(options);
  });

  test("has the proxy's own bounds", () => {
    const { retry } = JSON.parse(readFileSync(`${CHART}/values.schema.json`, "utf8")).properties.proxy.properties;
    expect([retry.properties.times.maximum, retry.properties.holdMs.maximum]).toEqual([MAX_RETRIES, MAX_HOLD_MS]);
  });

  test.each([
    ['proxy.repair.kinds: "engine_error" is not one of', { proxy: { ...PROXY, repair: { kinds: ["engine_error"] } } }],
    ['proxy.retry.kinds: "loop" is not one of', { proxy: { ...PROXY, retry: { times: 1, kinds: ["loop"] } } }],
    ["fallback needs proxy.retry.times", { proxy: { ...PROXY, retry: { fallback: "http://other" } } }],
    ["stallMs needs proxy.retry.times", { proxy: { ...PROXY, retry: { stallMs: 1000 } } }],
    ["needs check.url or proxy.upstream", { check: { enabled: true } }],
  ])("is refused with: %s", async (message, values) => {
    expect(await template(values)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  });
});

describe.skipIf(lacks("helm", "llama-server"))("the chart's test", () => {
  const engines = llamaServers({ sound: [], broken: ["--special"] });

  test("is an unprivileged pod that gets none of the proxy's traffic", async () => {
    const env = [{ name: "API_KEY", value: "k" }];
    const { one } = await render({ proxy: PROXY, check: { enabled: true, env } });
    expect(one("Pod")).toMatchObject({
      metadata: { annotations: { "helm.sh/hook": "test" } },
      spec: {
        restartPolicy: "Never",
        securityContext: { runAsNonRoot: true },
        containers: [{ args: ["check", PROXY.upstream], env, securityContext: { readOnlyRootFilesystem: true } }],
      },
    });
    expect(one("Pod").metadata.labels).not.toMatchObject(one("Service").spec.selector);
  });

  test("passes a sound engine, with scenarios skipped and a token limit", async () => {
    const check = { enabled: true, url: engines.sound, skip: ["tools"], maxTokens: 512, extraArgs: ["-n", "1"] };
    const { args } = (await render({ check })).one("Pod").spec.containers[0];
    expect(args.slice(2).join(" ")).toBe("--skip tools --max-tokens 512 -n 1");
    expect(await cli(args).done).toMatchObject({ status: 0 });
  });

  test("fails on a broken engine", async () => {
    const extraArgs = ["--requests", temporaryFile(REQUEST), "-n", "1"];
    const { one } = await render({ check: { enabled: true, url: engines.broken, extraArgs } });
    const result = await cli(one("Pod").spec.containers[0].args).done;
    expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining("eos_leak") });
  });
});
