import { once } from "node:events";
import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { buffer, json, text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { mendsApi } from "../../src/repair/mending.js";
import { freePort, open, post, send, serve, sumOf, until } from "../support/gateway.js";
import { cli, startProxy } from "../support/processes.js";
import {
  APIS,
  bodyOf,
  chunk,
  EOS,
  HEALTHY,
  PATHS,
  REQUEST,
  streamed,
  TOOLS,
  whole,
  wireOf,
} from "../support/replies.js";

const LOST = { reasoning: "It is green." };
const LEAKY = { content: `Green.${EOS}` };
const [GOOD, BAD] = [streamed(HEALTHY, whole), streamed(LOST, whole)];
const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const RETRY = ["--retry", "1"];

/** An engine that notes each request. */
async function engine(answer: (res: ServerResponse, nth: number, url: string) => unknown) {
  const seen = [];
  const url = await serve(async (req, res) => {
    const { url, headers, socket } = req;
    answer(res, seen.push({ url, headers, socket, res, body: await buffer(req) }), url);
  });
  return { url, seen };
}

/** For a reply that is going to break off. `ended` gives the error's message. */
function reading(res: IncomingMessage) {
  const received: string[] = [];
  res.setEncoding("utf8").on("data", (text) => received.push(text));
  return { received, ended: once(res, "error").then(([{ message }]) => message) };
}

const apiAt = (url: string) => APIS.find((api) => PATHS[api] === url);
const requestTo = (api: string, stream: boolean) => ({
  ...REQUEST,
  stream,
  ...(api === "responses" && { input: "Hi" }),
});
const FORMS = APIS.filter(mendsApi).flatMap((api) => [true, false].map((stream) => ({ api, stream })));

test("--repair mends all four APIs, streamed and whole", async () => {
  const { url: upstream, seen } = await engine((res, nth, url) =>
    send(res, wireOf(apiAt(url), LEAKY, FORMS[nth - 1].stream ? whole : undefined)),
  );
  const { url } = await startProxy(upstream, ["--repair"]);
  for (const { api, stream } of FORMS) {
    const reply = await post(url + PATHS[api], requestTo(api, stream), { "accept-encoding": "gzip" });
    expect([api, reply.text.includes("Green."), reply.text.includes(EOS)]).toEqual([api, true, false]);
  }
  expect(new Set(seen.map(({ headers }) => headers["accept-encoding"]))).toEqual(new Set(["identity"]));
});

test("--repair-kind turns on an opt-in kind", async () => {
  const calls = [{ name: "get_time", arguments: "{}" }];
  const { url: upstream } = await engine((res) => send(res, wireOf("chat", { calls, finish: "stop" })));
  const { url } = await startProxy(upstream, ["--repair", "--repair-kind", "finish_reason_mismatch"]);
  const reply = await post(url + PATHS.chat, { ...REQUEST, stream: false, tools: TOOLS });
  expect(JSON.parse(reply.text).choices[0].finish_reason).toBe("tool_calls");
});

test("--retry asks again in all four APIs, and counts each try once", async () => {
  const { url: upstream, seen } = await engine((res, nth, url) =>
    send(res, wireOf(apiAt(url), nth % 2 ? LOST : HEALTHY, FORMS[(nth - 1) >> 1].stream ? whole : undefined)),
  );
  const { url, metrics } = await startProxy(upstream, RETRY);
  for (const { api, stream } of FORMS)
    expect((await post(url + PATHS[api], requestTo(api, stream))).text).toContain(HEALTHY.content);
  const page = await metrics();
  expect([seen.length, sumOf(page, "parsewatch_responses_total", { upstream: "default" })]).toEqual([16, 16]);
  expect(sumOf(page, "parsewatch_retries_total", { result: "recovered" })).toBe(8);
});

test("a fallback gets the same request, and a label of its own", async () => {
  const [broken, spare] = [await engine((res) => send(res, BAD)), await engine((res) => send(res, GOOD))];
  const flags = [...RETRY, "--upstream-label", "a", "--match", "/invocations=chat"];
  const fallback = `${spare.url.replace("//", "//user:p%40ss@")}/spare/`;
  const { url, metrics } = await startProxy(`${broken.url}/main`, [...flags, "--fallback", fallback]);
  const body = Buffer.from(`{"seed": 12345678901234567890, ${JSON.stringify(REQUEST).slice(1)}`);
  const hops = { connection: "x-hop", "x-hop": "1", "transfer-encoding": "chunked", "accept-encoding": "br" };
  expect((await post(`${url}/invocations?v=1`, body, { traceparent, ...hops })).text).toContain(HEALTHY.content);
  const headers = {
    "accept-encoding": "identity",
    "content-length": `${body.length}`,
    "content-type": "application/json",
    connection: "keep-alive",
    traceparent,
  };
  const authorization = `Basic ${btoa("user:p@ss")}`;
  expect([...broken.seen, ...spare.seen].map(({ url, headers, body }) => [url, headers, body])).toEqual([
    ["/main/invocations?v=1", { ...headers, host: new URL(broken.url).host }, body],
    ["/spare/invocations?v=1", { ...headers, host: new URL(spare.url).host, authorization }, body],
  ]);
  const page = await metrics();
  expect(["a", "a-fallback"].map((upstream) => sumOf(page, "parsewatch_responses_total", { upstream }))).toEqual([
    1, 1,
  ]);
});

test("a fallback that is down leaves the client the first reply, and --retry alone mends nothing", async () => {
  const { url: upstream } = await engine((res) => send(res, BAD));
  const { url } = await startProxy(upstream, [...RETRY, "--fallback", `http://127.0.0.1:${await freePort()}`]);
  expect((await post(url + PATHS.chat)).text).toBe(bodyOf(BAD));
});

test("--retry-kind and --retry-hold-ms let a leak in the answer be retried", async () => {
  const { url: upstream } = await engine((res, nth) => send(res, [streamed(LEAKY), GOOD, BAD][nth - 1]));
  const { url } = await startProxy(upstream, [...RETRY, "--retry-kind", "eos_leak", "--retry-hold-ms", "20000"]);
  const { text } = await post(url + PATHS.chat);
  expect([text.includes(HEALTHY.content), text.includes("Green")]).toEqual([true, false]);
  expect((await post(url + PATHS.chat)).text).toBe(bodyOf(BAD));
});

describe("with --retry", () => {
  test("what needs no retry passes as it came, over reused connections", async () => {
    const cookies = { "set-cookie": ["a=1", "b=2"] };
    const answers = [
      (res) => res.writeHead(200, "Fine", cookies).end(bodyOf(GOOD)),
      (res) => res.setHeader("content-encoding", "gzip").end(gzipSync(bodyOf(GOOD))),
      (res) => res.writeHead(307, { location: "/elsewhere" }).end(),
      (res) => res.writeHead(204).end(),
      (res) => res.writeHead(429, { "retry-after": "7" }).end("slow down"),
      (res) => res.socket.end("HTTP/1.1 099 Odd\r\nContent-Length: 2\r\n\r\n{}"),
      (res) => res.destroy(),
    ];
    const { url: upstream, seen } = await engine((res, nth) => answers[nth - 1](res));
    const { url } = await startProxy(upstream, RETRY);
    const replies = [];
    for (const _ of answers) replies.push(await post(url + PATHS.chat));
    expect(replies).toMatchObject([
      { status: 200, headers: cookies, text: bodyOf(GOOD) },
      { status: 200, headers: expect.not.objectContaining({ "content-encoding": "gzip" }), text: bodyOf(GOOD) },
      { status: 307, headers: { location: "/elsewhere" } },
      { status: 204 },
      { status: 429, headers: { "retry-after": "7" }, text: "slow down" },
      { status: 502 },
      { status: 502 },
    ]);
    expect(seen.length).toBe(answers.length);
    expect(new Set(seen.map(({ socket }) => socket)).size).toBeLessThan(answers.length);
  });

  test("a request that cannot be retried is forwarded whole, once, and watched", async () => {
    const { url: upstream, seen } = await engine((res) => send(res, BAD));
    const { url, metrics } = await startProxy(upstream, RETRY);
    const large = Buffer.from(JSON.stringify({ ...REQUEST, pad: "0123456789".repeat(6_800_000) }));
    for (const headers of [{}, { "transfer-encoding": "chunked" }])
      expect((await post(url + PATHS.chat, large, headers)).text).toBe(bodyOf(BAD));
    const path = `/a/..${PATHS.chat}`;
    await text((await once(request(url, { method: "POST", path }).end(JSON.stringify(REQUEST)), "response"))[0]);
    expect(seen.map(({ url, body }) => (url === path ? url : body.equals(large)))).toEqual([true, true, path]);
    expect(sumOf(await metrics(), "parsewatch_anomalies_total", { kind: "misroute" })).toBe(3);
  });

  test("each try is a span in the caller's trace", async () => {
    const spans = [];
    const receiver = await serve(async (req, res) => {
      spans.push(...(await json(req)).resourceSpans[0].scopeSpans[0].spans);
      res.end("{}");
    });
    const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: receiver, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
    const proxy = await startProxy((await engine((res, nth) => send(res, nth === 1 ? BAD : GOOD))).url, RETRY, env);
    await post(proxy.url + PATHS.chat, REQUEST, { traceparent });
    proxy.child.kill("SIGTERM");
    await proxy.done;
    const tries = spans.filter(({ name }) => name === "parsewatch.response");
    expect(tries.map(({ traceId, parentSpanId }) => `00-${traceId}-${parentSpanId}-01`)).toEqual([
      traceparent,
      traceparent,
    ]);
  });

  test("a client that leaves closes whichever try is running", async () => {
    const broken = await engine((res, nth) => (nth === 1 ? undefined : send(res, BAD)));
    const spare = await engine((res) => res.write(GOOD.frames[0]));
    const { url } = await startProxy(broken.url, [...RETRY, "--fallback", spare.url]);
    for (const { seen } of [broken, spare]) {
      const call = request(url + PATHS.chat, { method: "POST" }).on("error", () => undefined);
      call.end(JSON.stringify(REQUEST));
      await until(() => seen.length);
      call.destroy();
      await until(() => seen[0].res.closed);
    }
    expect([broken.seen.length, spare.seen.length]).toEqual([2, 1]);
  });

  test("an answer that breaks off reaches the client as far as it came, and then breaks off", async () => {
    const { url: upstream } = await engine((res) => res.write(chunk({ content: "Half" }), () => res.destroy()));
    const res = await open((await startProxy(upstream, RETRY)).url + PATHS.chat);
    const { received, ended } = reading(res);
    expect([await ended, received.join("")]).toEqual(["aborted", expect.stringContaining("Half")]);
  });
});

test.each([
  [["--repair"], "Wait <｜end"],
  [[...RETRY, "--retry-hold-ms", "50000"], "Held"],
])("with %j, what is held is sent when the drain time ends", async (flags, content) => {
  const frames = [chunk({ reasoning_content: "Hm, well." }), chunk({ content })];
  const { url: upstream } = await engine((res) => res.setHeader("content-type", GOOD.type).write(frames.join("")));
  const proxy = await startProxy(upstream, [...flags, "--drain-seconds", "0"]);
  const { received, ended } = reading(await open(proxy.url + PATHS.chat));
  const answer = () => [...received.join("").matchAll(/"content":"(.*?)"/g)].map(([, text]) => text).join("");
  await until(() => received.join("").includes("Hm"));
  expect(answer()).not.toBe(content);
  proxy.child.kill("SIGTERM");
  expect([await ended, answer()]).toEqual(["aborted", content]);
});

test.each([
  [["--fallback", "http://127.0.0.1:1"], "need --retry"],
  [["--retry", "two"], "--retry must be a whole number"],
  [[...RETRY, "--retry-kind", "misrouted"], "--retry-kind must be one of"],
  [[...RETRY, "--fallback", "localhost:8001"], "--fallback must be a URL"],
])("%j is bad usage", async (flags, message) => {
  const { done } = cli(["proxy", "--upstream", "http://127.0.0.1:1", ...flags]);
  expect(await done).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
