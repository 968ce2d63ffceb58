import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { buffer, json, text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { llamaServers } from "../engine/llama.js";
import { freePort, open, post, rawPost, scratch, send, serve, sumOf, until } from "../support/gateway.js";
import { startProxy } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { bodyOf, HEALTHY, MISROUTED, PATHS, REQUEST, streamed } from "../support/replies.js";

const FAULTY = streamed(MISROUTED);
const faultyEngine = () => serve((_req, res) => send(res, FAULTY));

/** A stream through the proxy that has sent its first frame. */
async function midStream(flags: string[] = []) {
  let reply!: ServerResponse;
  const upstream = await serve((_req, res) => {
    reply = res;
    res.write(FAULTY.frames[0]);
  });
  const proxy = await startProxy(upstream, flags);
  return { proxy, res: await open(proxy.url + PATHS.chat), reply };
}

test("it forwards the reply, and counts it", async () => {
  const { url, admin, metrics } = await startProxy(await faultyEngine(), ["--upstream-label", "vllm"]);
  expect((await post(url + PATHS.chat)).text).toBe(bodyOf(FAULTY));
  expect(sumOf(await metrics(), "parsewatch_anomalies_total", { kind: "misroute", upstream: "vllm" })).toBe(1);
  expect((await fetch(`${admin}/healthz`)).status).toBe(200);
});

test.each(["/metrics", "/a//b/../c%2Fd?x=%20&y", "//v1/models"])(
  "it forwards %s with every header and byte",
  async (path) => {
    const body = Buffer.from([0, 255, 254, 10]);
    let seen: object;
    const upstream = await serve(async (req, res) => {
      seen = { method: req.method, url: req.url, headers: req.headers, body: await buffer(req) };
      res.writeHead(418, "Short and stout", { "set-cookie": ["a=1", "b=2"] }).end(body);
    });
    const { url } = await startProxy(`${upstream}/base`);
    const headers = { authorization: "Bearer key", "x-trace": "7" };
    const [res] = await once(request(url, { method: "PUT", path, headers }).end(body), "response");
    expect(seen).toMatchObject({
      method: "PUT",
      url: `/base${path}`,
      headers: { ...headers, host: new URL(upstream).host },
      body,
    });
    expect([res.statusCode, res.statusMessage, res.headers["set-cookie"]]).toEqual([
      418,
      "Short and stout",
      ["a=1", "b=2"],
    ]);
    expect(await buffer(res)).toEqual(body);
  },
);

describe("upstream connections", () => {
  /** An engine that notes each request's connection, and the proxy before it. */
  async function counted(handle: (req, res, nth: number) => void, flags: string[] = []) {
    const sockets = [];
    const upstream = await serve((req, res) => {
      const nth = sockets.push(req.socket);
      req.resume().on("end", () => handle(req, res, nth));
    });
    const { url } = await startProxy(upstream, flags);
    async function ask(times: number, headers = {}) {
      const statuses = [];
      while (statuses.length < times) statuses.push((await post(url + PATHS.chat, REQUEST, headers)).status);
      return statuses;
    }
    return { sockets, ask, url };
  }

  test("are reused, whatever the client says of its own", async () => {
    let seen: object;
    const { sockets, ask } = await counted((req, res) => {
      seen = req.headers;
      send(res, FAULTY);
    });
    await ask(10, { connection: "close, x-hop, content-length", "x-hop": "1", "keep-alive": "timeout=1" });
    expect(new Set(sockets).size).toBe(2);
    expect(Object.keys(seen).sort()).toEqual(["connection", "content-length", "content-type", "host"]);
  });

  test("are closed when idle, before the engine's own limit", async () => {
    const { sockets, ask } = await counted((_req, res) => send(res, FAULTY));
    await ask(3);
    await until(() => sockets.every(({ readableEnded }) => readableEnded));
    await ask(3);
    expect(new Set(sockets.slice(3)).size).toBe(1);
  });

  test.each([0, 3])("no request is lost to an engine that closes one %i ms after each stream", async (delay) => {
    const { sockets, ask } = await counted((req, res) => {
      res.once("finish", () => setTimeout(() => req.socket.destroy(), delay));
      setTimeout(() => send(res, FAULTY), 20);
    });
    expect(await ask(15)).toEqual(Array(15).fill(200));
    expect(new Set(sockets).size).toBe(15);
  });

  test("a request that meets a close is not sent again, and the reuse stops", async () => {
    const { sockets, ask } = await counted((req, res, nth) => (nth === 3 ? req.socket.destroy() : send(res, FAULTY)));
    expect(await ask(5)).toEqual([200, 200, 502, 200, 200]);
    expect([sockets.length, sockets[2] === sockets[1], sockets[4] === sockets[3]]).toEqual([5, true, false]);
  });

  test("one that carried an error is not reused", async () => {
    const { sockets, ask } = await counted((_req, res) => res.writeHead(500).end("{}"));
    await ask(4);
    expect(new Set(sockets).size).toBe(4);
  });

  describe.skipIf(lacks("llama-server"))("to llama-server, which closes one after a stream without saying so", () => {
    const engines = llamaServers({ plain: [] });

    test("lose no request", async () => {
      const { url } = await startProxy(engines.plain);
      const messages = [{ role: "user", content: "[[healthy]]" }];
      async function client(statuses = []) {
        while (statuses.length < 30) {
          const stream = statuses.length % 5 < 3;
          statuses.push((await post(url + PATHS.chat, { messages, stream, max_tokens: 3 })).status);
        }
        return statuses;
      }
      expect((await Promise.all([client(), client()])).flat()).toEqual(Array(60).fill(200));
    });
  });
});

test.each([[[]], [["--repair"]]])("with flags %j, no head that the upstream sends can end the proxy", async (flags) => {
  const heads = ["200 OK\r\nTrailer: x\r\nServer: a\r\nServer: b", "200 O\x01K", "099 Odd"].map(
    (head) => `HTTP/1.1 ${head}\r\nContent-Length: 2\r\n\r\n{}`,
  );
  const { url } = await startProxy(
    await serve((req) => req.resume().on("end", () => req.socket.end(heads.shift()))),
    flags,
  );
  const first = await open(url + PATHS.chat);
  expect([await text(first), first.headersDistinct.server]).toEqual(["{}", ["a", "b"]]);
  expect(await post(url + PATHS.chat)).toMatchObject({ status: 200, text: "{}" });
  expect((await post(url + PATHS.chat)).status).toBe(502);
});

test("trailers are forwarded, and an HTTP/1.0 client is served without them", async () => {
  const upstream = await serve((_req, res) => {
    res.setHeader("trailer", "x-cost").addTrailers({ "x-cost": "7" });
    res.end("ok");
  });
  const { url } = await startProxy(upstream);
  const res = await open(url);
  expect([await text(res), res.trailers]).toEqual(["ok", { "x-cost": "7" }]);
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write("GET / HTTP/1.0\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200 .*\r\n\r\nok$/s);
});

test("a client that leaves closes the upstream's streams of its pipelined requests too", async () => {
  const replies: ServerResponse[] = [];
  const { url } = await startProxy(await serve((_req, res) => replies.push(res) && res.write("x")));
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(rawPost().repeat(2));
  await until(() => replies.length === 2);
  socket.destroy();
  await until(() => replies.every(({ closed }) => closed));
});

test("a dead upstream gives 502 with a JSON error", async () => {
  const { url } = await startProxy(`http://127.0.0.1:${await freePort()}`);
  const { status, text } = await post(url + PATHS.chat);
  expect([status, JSON.parse(text).error.message]).toEqual([502, "The upstream did not answer: connection refused"]);
  const [refusal] = await once(
    request(url, { headers: { connection: "Upgrade", upgrade: "websocket" } }).end(),
    "response",
  );
  expect(refusal.statusCode).toBe(502);
});

test.each([[[]], [["--repair"]]])("with flags %j, each side's stream closes when the other's does", async (flags) => {
  const first = await midStream(flags);
  first.reply.destroy();
  await expect(text(first.res)).rejects.toThrow("aborted");
  const second = await midStream(flags);
  second.res.destroy();
  await once(second.reply, "close");
  for (const { proxy } of [first, second]) {
    await until(
      async () => sumOf(await proxy.metrics(), "parsewatch_responses_total", { outcome: "interrupted" }) === 1,
    );
  }
});

test("a client that leaves before the reply begins closes the upstream's request", async () => {
  const waiting: ServerResponse[] = [];
  const { url } = await startProxy(await serve((_req, res) => waiting.push(res)));
  const controller = new AbortController();
  const call = fetch(url + PATHS.chat, { method: "POST", body: "{}", signal: controller.signal });
  await until(() => waiting.length);
  controller.abort();
  await expect(call).rejects.toThrow("aborted");
  await until(() => waiting[0].closed);
});

describe("on SIGTERM", () => {
  test("an open stream finishes", async () => {
    const { proxy, res, reply } = await midStream();
    proxy.child.kill("SIGTERM");
    await until(() =>
      fetch(proxy.url, { signal: AbortSignal.timeout(2000) }).then(
        () => false,
        ({ cause }) => cause?.code === "ECONNREFUSED",
      ),
    );
    reply.end(FAULTY.frames.slice(1).join(""));
    expect([await text(res), (await proxy.done).status]).toEqual([bodyOf(FAULTY), 0]);
  });

  test("connections that have sent nothing, or half a head, are not waited for", async () => {
    const proxy = await startProxy(await faultyEngine());
    for (const sent of ["", "POST /v1/chat/completions HTTP/1.1\r\nhost"]) {
      const socket = connect(Number(new URL(proxy.url).port), "127.0.0.1").on("error", () => undefined);
      await once(socket, "connect");
      socket.write(sent);
    }
    await post(proxy.url + PATHS.chat);
    proxy.child.kill("SIGTERM");
    expect(await proxy.done).toMatchObject({ status: 0, stderr: "" });
  });

  test("a reply that has not begun is waited for, and tells its client to connect anew", async () => {
    const waiting: ServerResponse[] = [];
    const proxy = await startProxy(await serve((_req, res) => waiting.push(res)));
    const silent = connect(Number(new URL(proxy.url).port), "127.0.0.1").resume();
    const reply = post(proxy.url + PATHS.chat);
    await until(() => waiting.length);
    proxy.child.kill("SIGTERM");
    await once(silent, "close");
    send(waiting[0], FAULTY);
    expect(await reply).toMatchObject({ text: bodyOf(FAULTY), headers: { connection: "close" } });
  });

  test("a stream that outlasts --drain-seconds is closed", async () => {
    const { proxy, res } = await midStream(["--drain-seconds", "0"]);
    proxy.child.kill("SIGTERM");
    await expect(text(res)).rejects.toThrow("aborted");
    expect(await proxy.done).toMatchObject({ status: 0, stderr: expect.stringContaining("still open") });
  });
});

test("an offer of h2c is declined, and the reply is watched", async () => {
  const { url, metrics } = await startProxy(await faultyEngine());
  const offer = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAA" };
  expect((await post(url + PATHS.chat, REQUEST, offer)).text).toBe(bodyOf(FAULTY));
  expect(sumOf(await metrics(), "parsewatch_responses_total")).toBe(1);
});

test("a WebSocket is tunnelled", async () => {
  const upstream = createServer().on("upgrade", (_req, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    socket.once("data", (bytes) => socket.end(bytes));
  });
  await once(upstream.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void upstream.close());
  const { url } = await startProxy(`http://127.0.0.1:${upstream.address().port}`);
  const headers = { connection: "Upgrade", upgrade: "websocket" };
  const [, socket] = await once(request(`${url}/v1/realtime`, { headers }).end(), "upgrade");
  socket.write("ping");
  expect(await text(socket)).toBe("ping");
});

test("a route that only ends like an API's is skipped, unless --match names it", async () => {
  const upstream = await serve((req, res) => req.resume().on("end", () => res.end('{"saved":true}')));
  const { url, metrics } = await startProxy(upstream, ["--match", "/mine/responses=responses"]);
  for (const path of ["/surveys/responses", "/mine/responses"]) await post(url + path, { answers: [1] });
  expect(sumOf(await metrics(), "parsewatch_responses_total")).toBe(1);
});

test("the library's options are flags", async () => {
  const file = join(scratch(), "capture.jsonl");
  const flags = ["--match", "/invocations=chat", "--ignore", "eos_leak", "--capture", file, "--openmetrics"];
  const { url, metrics, child, done } = await startProxy(await faultyEngine(), flags);
  await post(`${url}/invocations`);
  expect(await metrics()).toMatch(/# EOF\n$/);
  child.kill("SIGTERM");
  await done;
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({ request: REQUEST, anomalies: [{ kind: "misroute" }] });
});

test.each([
  [[], 2],
  [["--metrics", "otel"], undefined],
])("with flags %j, spans and metrics reach an OTLP receiver, and /metrics counts %s", async (flags, served) => {
  const received = { "/v1/traces": [], "/v1/metrics": [] };
  const receiver = await serve(async (req, res) => {
    const { resourceSpans, resourceMetrics } = await json(req);
    for (const { scopeSpans, scopeMetrics } of resourceSpans ?? resourceMetrics) {
      received[req.url].push(...(scopeSpans ?? scopeMetrics).flatMap(({ spans, metrics }) => spans ?? metrics));
    }
    res.end("{}");
  });
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_TRACES_SAMPLER: "ALWAYS_OFF",
  };
  const replies = [streamed(HEALTHY), FAULTY];
  const { url, metrics, child, done } = await startProxy(
    await serve((_req, res) => send(res, replies.shift())),
    flags,
    env,
  );
  const traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
  await post(url + PATHS.chat);
  await post(url + PATHS.chat, REQUEST, { traceparent: `00-${traceId}-00f067aa0ba902b7-01` });
  expect(sumOf(await metrics(), "parsewatch_responses_total")).toBe(served);
  child.kill("SIGTERM");
  expect(await done).toMatchObject({ status: 0, stderr: "" });
  expect(received["/v1/traces"].map((span) => [span.name, span.traceId])).toEqual(
    ["reasoning", "end", "response"].map((name) => [`parsewatch.${name}`, traceId]),
  );
  const responses = received["/v1/metrics"].findLast(({ name }) => name === "parsewatch.responses");
  expect(responses.sum.dataPoints).toMatchObject([{ asDouble: 2 }]);
});
