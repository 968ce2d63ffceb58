// Each way in must tell an upstream that died from a client that left.
import { once } from "node:events";
import { createServer, request, type ServerResponse } from "node:http";
import { connect, constants, createServer as createHttp2Server } from "node:http2";
import type { AddressInfo } from "node:net";
import { PassThrough, pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { createWatcher, ParsewatchInstrumentation, type ParsewatchOptions, parsewatch } from "../../src/index.js";
import { observer, open, serve } from "../support/gateway.js";
import { kindsOf, startWatch } from "../support/judge.js";
import { APIS, chunk, DONE, data, every, HEALTHY, PATHS, REQUEST, wireOf } from "../support/replies.js";

const START = chunk({ content: "Yes, the walrus" });
const HEAD = { "content-type": "text/event-stream" };

/** An engine that sends the start of a reply, and leaves the rest to the test. */
async function stalledEngine() {
  const engine = { url: "", res: undefined as ServerResponse };
  engine.url = await serve((req, res) => {
    req.resume();
    engine.res = res.writeHead(200, HEAD);
    res.write(START);
  });
  return engine;
}

const piping = (upstream: string) => (req, res) =>
  pipeline(
    req,
    request(upstream + req.url, { method: "POST" }, (reply) => pipeline(reply, res.writeHead(200, HEAD), () => {})),
    () => {},
  );

const client = (url: string, fetch?) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0, fetch });
const ask = (openai: OpenAI) => openai.chat.completions.create({ ...REQUEST, stream: true });

/** Each gives the client's stream, and what to read it through if not itself. */
const WAYS = {
  async middleware(url: string, options: ParsewatchOptions) {
    const watch = parsewatch(options);
    return { stream: await ask(client(await serve((req, res) => watch(req, res, () => piping(url)(req, res))))) };
  },
  async instrumentation(url: string, options: ParsewatchOptions) {
    // The engine is in this process too, and is not to be watched.
    const match = ({ headers }) => (headers.authorization ? "chat" : undefined);
    const instrumentation = new ParsewatchInstrumentation({ ...options, match });
    onTestFinished(() => instrumentation.disable());
    return { stream: await ask(client(await serve(piping(url)))) };
  },
  async fetch(url: string, options: ParsewatchOptions) {
    return { stream: await ask(client(url, createWatcher(options).fetch())) };
  },
  async stream(url: string, options: ParsewatchOptions) {
    const stream = await ask(client(url));
    return { stream, chunks: createWatcher(options).stream(stream, REQUEST) };
  },
};

describe.each(Object.entries(WAYS))("%s", (_, attach) => {
  test.each([
    ["the engine closes", ({ res }) => res.end(), ["stream_cut"]],
    ["the engine resets", ({ res }) => res.socket.resetAndDestroy(), ["stream_cut"]],
    [
      "the engine sends an error",
      ({ res }) => res.end(data({ error: { message: "Out of memory" } })),
      ["engine_error"],
    ],
    ["the engine finishes with no end mark", ({ res }) => res.end(chunk({}, { finish_reason: "stop" })), []],
    ["the engine ends with usage and no finish", ({ res }) => res.end(data({ choices: [], usage: {} }) + DONE), []],
    ["the client aborts", ({ stream }) => stream.controller.abort(), []],
    ["the client stops reading", ({ iterator }) => iterator.return(), []],
  ])("%s", async (_, end, kinds) => {
    const [engine, seen] = [await stalledEngine(), observer()];
    const { stream, chunks = stream } = await attach(engine.url, seen.options);
    const iterator = chunks[Symbol.asyncIterator]();
    await iterator.next();
    await end({ res: engine.res, stream, iterator });
    const ended = { done: true };
    while (!(await iterator.next().catch(() => ended)).done);
    expect(kindsOf(...(await seen.take()))).toEqual(kinds);
  });
});

test("a gateway that ends its streams as it shuts down reports no cut", async () => {
  const seen = observer();
  const watch = parsewatch(seen.options);
  const server = createServer((req, res) => watch(req, res, () => res.writeHead(200, HEAD).write(START)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  (await open(`http://127.0.0.1:${(server.address() as AddressInfo).port}${PATHS.chat}`)).on("error", () => {});
  server.close().closeAllConnections();
  expect(await seen.take()).toMatchObject([{ outcome: "interrupted", anomalies: [] }]);
});

test("a compressed stream that breaks is cut too", async () => {
  const seen = observer();
  const watch = parsewatch(seen.options);
  const url = await serve((req, res) => {
    watch(req, res);
    const gzip = createGzip();
    gzip.pipe(res.writeHead(200, { ...HEAD, "content-encoding": "gzip" }));
    gzip.write(START);
    gzip.flush(() => setImmediate(() => res.destroy()));
  });
  (await open(url + PATHS.chat)).on("error", () => {});
  expect(await seen.take()).toMatchObject([{ outcome: "interrupted", anomalies: [{ kind: "stream_cut" }] }]);
});

function pipeFrom(res) {
  const upstream = new PassThrough();
  pipeline(upstream, res, () => {});
  return upstream;
}

test.each([
  ["the handler ends early", ({ res }) => res.end(), ["stream_cut"]],
  ["the handler destroys the response", ({ res }) => res.destroy(), ["stream_cut"]],
  ["a piped upstream breaks", ({ res }) => pipeFrom(res).destroy(new Error("reset")), ["stream_cut"]],
  ["the client cancels", ({ req }) => req.close(constants.NGHTTP2_CANCEL), []],
  ["the client cancels a piped reply", ({ req, res }) => pipeFrom(res) && req.close(constants.NGHTTP2_CANCEL), []],
  ["the client fails", ({ req }) => req.destroy(new Error("no room")), []],
  ["the gateway shuts down", ({ server, res }) => server.close() && res.destroy(), []],
  ["the client's connection is lost", ({ session }) => session.destroy(), []],
])("over HTTP/2, %s", async (_, end, kinds) => {
  const seen = observer();
  const watch = parsewatch(seen.options);
  const server = createHttp2Server().listen(0, "127.0.0.1");
  await once(server, "listening");
  const session = connect(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  onTestFinished(() => void server.close(session.destroy()));
  const req = session.request({ ":method": "POST", ":path": PATHS.chat }).end(JSON.stringify(REQUEST));
  const [incoming, res] = await once(server, "request");
  watch(incoming, res);
  res.writeHead(200, HEAD).write(START);
  await once(req, "data");
  req.on("error", () => {});
  end({ req, res, session, server });
  expect(kindsOf(...(await seen.take()))).toEqual(kinds);
});

test("one JSON body that lacks its finish is no cut stream", () => {
  const { watch, reports } = startWatch("gemini", "application/json");
  watch.write(JSON.stringify({ usageMetadata: { promptTokenCount: 4 } }));
  watch.end("ended");
  expect(reports).toMatchObject([{ outcome: "interrupted", anomalies: [] }]);
});

test("an iterable that just ends does not tell who left", async () => {
  const { options, reports } = observer();
  for await (const _ of createWatcher(options).stream([JSON.parse(START.slice(5))], REQUEST));
  expect(reports).toMatchObject([{ outcome: "interrupted", anomalies: [] }]);
});

test.each(APIS)("a %s stream is cut wherever it ends before its finish, unless the client left", (api) => {
  const { type, frames } = wireOf(api, { ...HEALTHY, finish: null }, every(12));
  const body = frames.join("");
  for (let length = 0; length <= body.length; length += 37) {
    for (const how of ["ended", "broke", "left", "unknown"] as const) {
      const { watch, reports } = startWatch(api, type);
      watch.write(body.slice(0, length));
      watch.end(how);
      const kinds = how === "ended" || how === "broke" ? ["stream_cut"] : [];
      expect([length, reports[0].outcome, kindsOf(...reports)]).toEqual([length, "interrupted", kinds]);
    }
  }
});
