import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { labellerOf } from "../../src/cli/proxy/labels.js";
import { settingsOf } from "../../src/cli/proxy/settings.js";
import { post, scratch, send, serve, sumOf } from "../support/gateway.js";
import { startProxy } from "../support/processes.js";
import { runs } from "../support/property.js";
import { MISROUTED, PATHS, REQUEST, streamed } from "../support/replies.js";

const HOPS = { "x-hop": "1", te: "trailers", "proxy-authorization": "Basic a2V5", "proxy-connection": "close" };

const labelOf = (value: string, labeller = labellerOf("X-Replica")) =>
  labeller({ response: { headers: new Headers({ "x-replica": value }) } }, "default");

test.each([
  ["vllm-b", "vllm-b"],
  ["serving/vllm-0", "serving/vllm-0"],
  ["http://10.0.0.7:8000/v1", "10.0.0.7:8000"],
  ["HTTPS://user:secret@engine/secret/v1?key=secret#secret", "engine"],
  ["user:secret@engine:8000/v1", "engine:8000"],
  ["http://[::1]:8000/v1", "[::1]:8000"],
  ["engine?key=secret", "engine"],
  ["http://user:sec/ret@engine/v1", "default"],
  [Buffer.from("東京-1").toString("latin1"), "東京-1"],
  ["zürich", "zürich"],
  ["", "default"],
])("the header %j gives the label %j", (value, label) => {
  expect(labelOf(value)).toBe(label);
});

test("property: no part of a URL's credentials or query reaches the label", () => {
  const secret = fc.string({ unit: fc.constantFrom(..."SECRET@:/?#\\%") });
  fc.assert(
    fc.property(fc.constantFrom("http://", "//"), secret, secret, (scheme, password, key) => {
      expect(["engine:8000", "default"]).toContain(labelOf(`${scheme}USER:${password}@engine:8000/v1?key=${key}`));
    }),
    runs(300),
  );
});

test("labels from a header are bounded", () => {
  const labeller = labellerOf("x-replica");
  const labels = Array.from({ length: 300 }, (_, at) => labelOf(`pod-${at}`, labeller));
  expect([new Set(labels).size, labels.at(-1), labelOf("pod-0", labeller)]).toEqual([201, "other", "pod-0"]);
});

test.each([
  [{ attribute: ["tenant"] }, "--attribute must look like tenant=X-Tenant"],
  [{ attribute: ["tenant=X Tenant"] }, "--attribute needs the name of a header"],
  [{ "upstream-header": "" }, "--upstream-header needs the name of a header"],
  [{ "model-from": "header" }, "--model-from must be one of request, response"],
  [{ "repair-tool": ["read_log"] }, "--repair-tool needs --repair"],
  [{ "retry-stall-ms": "5" }, "--retry-stall-ms needs --retry"],
  [{ retry: "1", "retry-stall-ms": "5s" }, "--retry-stall-ms must be a whole number"],
])("the flags %j are refused", async (flags, message) => {
  await expect(settingsOf({ upstream: "http://127.0.0.1", ...flags })).rejects.toThrow(message);
});

test("--repair-tool and --retry-stall-ms become repair's options", async () => {
  const flags = { repair: true, "repair-tool": ["read_*"], retry: "1", "retry-stall-ms": "500" };
  expect(await settingsOf({ upstream: "http://127.0.0.1", ...flags })).toMatchObject({
    mending: { tools: ["read_*"] },
    retry: { stallMs: 500 },
  });
});

test.each([[[]], [["--repair", "--retry", "1"]]])(
  "with %j, labels and attributes come from headers, and hop-by-hop ones stop here",
  async (more) => {
    let seen: object;
    const upstream = await serve((req, res) => {
      seen = req.headers;
      const own = { connection: "x-back", "x-back": "1", "proxy-authenticate": "Basic" };
      res.setHeaders(new Headers({ ...own, "x-replica": "http://user:secret@vllm-b:8000/v1" }));
      send(res, streamed(MISROUTED));
    });
    const file = join(scratch(), "capture.jsonl");
    const flags = ["--upstream-header", "X-Replica", "--attribute", "tenant=X-Tenant", "--model-from", "request"];
    const { url, metrics, child, done } = await startProxy(upstream, [...flags, "--capture", file, ...more]);
    const headers = { ...HOPS, connection: "X-Hop", "x-tenant": "zoo" };
    const reply = await post(url + PATHS.chat, { ...REQUEST, model: "alias" }, headers);
    expect(Object.keys(seen).filter((name) => name in HOPS || name === "x-tenant")).toEqual(["x-tenant"]);
    expect(Object.keys(reply.headers).filter((name) => /^(x|proxy)-/.test(name))).toEqual(["x-replica"]);
    const labels = { kind: "misroute", upstream: "vllm-b:8000", model: "alias" };
    expect(sumOf(await metrics(), "parsewatch_anomalies_total", labels)).toBeGreaterThan(0);
    child.kill("SIGTERM");
    await done;
    expect(JSON.parse(readFileSync(file, "utf8").split("\n")[0]).attributes).toEqual({ tenant: "zoo" });
  },
);

test("hop-by-hop headers stop here also when the client asks for an upgrade", async () => {
  const seen: string[] = [];
  const upstream = createServer((req, res) => {
    seen.push(...Object.keys(req.headers));
    res.end();
  });
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => upstream.close().closeAllConnections());
  const { url } = await startProxy(`http://127.0.0.1:${upstream.address().port}`);
  for (const upgrade of ["h2c", "websocket"]) {
    const headers = { ...HOPS, connection: "Upgrade, X-Hop", upgrade, "x-kept": "1" };
    const [res] = await once(request(url, { headers, agent: false }).end(), "response");
    res.resume();
  }
  expect(seen.filter((name) => name in HOPS || name === "x-kept")).toEqual(["x-kept", "x-kept"]);
});
