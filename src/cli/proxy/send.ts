// The requests that may be retried. They do without fetch, whose web streams would double the cost of a token, and
// which follows redirects, gives up on a reply that is silent for five minutes, and adds headers of its own.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { finished, pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { pairsOf } from "../../hosts/node/headers.js";
import type { BodyListener, UpstreamReply } from "../../repair/transport.js";
import type { Head, Source } from "../../watch/source.js";
import type { Upstream } from "./upstream.js";

/** For an upstream that compresses although it was asked not to. Only a plain body can be mended. */
const DECODERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export class NodeReply implements UpstreamReply {
  readonly head: Head;
  readonly phrase: string;
  readonly headers: [string, string][];
  private readonly body: Readable;

  constructor(
    readonly source: Source,
    reply: IncomingMessage,
  ) {
    const decoder = DECODERS.get(reply.headers["content-encoding"]?.toLowerCase() ?? "")?.();
    const isTrue = ([name]: [string, string]) => !decoder || !/^content-(?:encoding|length)$/i.test(name);
    this.head = { status: reply.statusCode ?? 0, header: (name) => String(reply.headers[name.toLowerCase()] ?? "") };
    this.phrase = reply.statusMessage ?? "";
    this.headers = pairsOf(reply.rawHeaders).filter(isTrue);
    // A failure of either stream reaches the listener through the decoder.
    this.body = decoder ? pipeline(reply, decoder, () => undefined) : reply;
    // The proxy's own callbacks read nothing else of it, and a real one is costly to make.
    source.route.response = { headers: { get: (name: string) => this.head.header(name) || null } } as Response;
  }

  listen({ onChunk, onEnd }: BodyListener): void {
    finished(this.body.pause().on("data", onChunk), (error) => (error ? onEnd("broke", { error }) : onEnd("ended")));
  }

  resume(): void {
    this.body.resume();
  }

  pause(): void {
    this.body.pause();
  }

  close(): void {
    if (!this.body.readableEnded) this.body.destroy();
  }
}

/** `source` has the request's URL and headers. */
export function send(upstream: Upstream, source: Source, body: Buffer, signal: AbortSignal): Promise<NodeReply> {
  const { agent, auth, url: target } = upstream;
  const headers = { ...source.route.headers, "accept-encoding": "identity", "content-length": body.length };
  const options = { method: "POST", path: source.route.url.slice(target.origin.length), headers, agent, auth };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = (target.protocol === "https:" ? https : http).request(target.origin, options);
    const abort = () => request.destroy();
    signal.addEventListener("abort", abort);
    request
      .once("response", (reply) => {
        signal.removeEventListener("abort", abort);
        resolve(new NodeReply(source, reply));
      })
      .on("error", reject)
      .once("close", () => reject("it closed the connection"))
      .end(body);
  });
}
