// With --retry, a request that may be asked again is read whole, and its replies go through the relay.
import type { IncomingMessage, ServerResponse } from "node:http";
import { withoutQuery } from "../../apis/index.js";
import { describeCall } from "../../hosts/fetch/call.js";
import { onceClosed } from "../../hosts/node/hooks.js";
import { withoutStale } from "../../repair/head.js";
import type { Mending } from "../../repair/mending.js";
import { Relay } from "../../repair/relay.js";
import { type Downstream, type Resend, sourceOfRetry } from "../../repair/transport.js";
import { startWatch } from "../../watch/watch.js";
import { ByteStore } from "../../wire/budget.js";
import { MAX_BYTES } from "../../wire/limits.js";
import { badGateway, relayHead } from "./relay.js";
import { type NodeReply, send } from "./send.js";
import { dropHopByHop, type Upstream } from "./upstream.js";

/** Requests kept for a retry may fill only this much of the budget, so that they can never blind the watcher. */
const SHARE = 0.5;

/** The whole body is in hand, so how it came is no business of the upstream's. */
const OF_ARRIVAL = ["host", "content-length", "transfer-encoding", "trailer", "expect"];

/** Resolves with false if the body does not fit, after putting back what it has read. */
function readInto(store: ByteStore, req: IncomingMessage): Promise<boolean> {
  return new Promise((resolve) => {
    function add(chunk: Buffer): void {
      try {
        store.append(chunk);
      } catch {
        req.off("data", add).pause();
        req.unshift(chunk);
        req.unshift(store.take());
        resolve(false);
      }
    }
    req.on("data", add).once("end", () => resolve(true));
  });
}

function headersOf(req: IncomingMessage): [string, string][] {
  dropHopByHop(req.headers);
  return Object.entries(req.headers).flatMap(([name, value]) =>
    OF_ARRIVAL.includes(name) ? [] : [[name, String(value)]],
  );
}

/** A URL's parser would tidy a path such as /a/../b, which must reach the upstream as it came. */
function survivesParsing(base: string, path: string): boolean {
  const url = base + withoutQuery(path);
  return path.startsWith("/") && URL.canParse(url) && new URL(url).href === url;
}

function downstreamOf(res: ServerResponse): Downstream<NodeReply> {
  /** False after a head that could not be sent, for which the client has had a 502. */
  let takesBody = false;
  return {
    head({ head, phrase, headers }, changed) {
      takesBody = relayHead(res, head.status, phrase, changed ? withoutStale(headers, changed.length) : headers);
    },
    write: (pieces) => !takesBody || res.write(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces)),
    end(failure) {
      if (!takesBody) return;
      // The client gets what was written, and then sees the break. `destroy` would drop the last writes.
      if (failure === undefined) res.end();
      else if (res.socket) res.socket.destroySoon();
      else res.destroy();
    },
  };
}

/** For a reply that is not to be mended. Returns what to call when the client's response has closed. */
function watchOnly({ setup }: Mending, reply: NodeReply, res: ServerResponse): () => void {
  const client = downstreamOf(res);
  const watch = startWatch(setup, reply.source, reply.head);
  client.head(reply, undefined);
  reply.listen({
    onChunk(bytes) {
      if (!client.write([bytes])) reply.pause();
      watch?.write(bytes);
    },
    onEnd(how, failure) {
      client.end(failure);
      watch?.end(how);
    },
  });
  res.on("drain", () => reply.resume());
  reply.resume();
  return () => {
    watch?.end("left");
    reply.close();
  };
}

/** Returns what to call when the client's response has closed. */
function answer(mending: Mending, reply: NodeReply, res: ServerResponse, resend: Resend<NodeReply>): () => void {
  try {
    const job = mending.jobFor(reply.source, reply.head, true);
    if (job) {
      const relay = new Relay(mending, job, reply, downstreamOf(res), resend);
      res.on("drain", () => relay.resume());
      relay.start();
      return () => relay.leave();
    }
  } catch (error) {
    mending.fault(error);
  }
  return watchOnly(mending, reply, res);
}

/** `passOn` takes a request that turns out not to be retriable, with its body still to be read. */
export async function answerWithRetries(
  mending: Mending,
  { upstream, fallback }: { upstream: Upstream; fallback: Upstream | undefined },
  req: IncomingMessage,
  res: ServerResponse,
  passOn: () => void,
): Promise<void> {
  const { url: path = "", headers } = req;
  if (!survivesParsing(upstream.base, path) || Number(headers["content-length"]) > MAX_BYTES.request) return passOn();
  const store = new ByteStore("the request", MAX_BYTES.request, SHARE);
  const first = new AbortController();
  let leave = () => first.abort();
  onceClosed(req, res, () => {
    store.clear();
    leave();
  });
  if (!(await readInto(store, req))) return passOn();
  try {
    const body = store.view();
    const init = { method: "POST", headers: headersOf(req), body };
    const source = describeCall(mending.setup, upstream.base + path, init as RequestInit)?.source;
    if (source === undefined) throw new Error("the request could not be passed on");
    const spare = fallback ?? upstream;
    leave = answer(mending, await send(upstream, source, body, first.signal), res, {
      failsOver: fallback !== undefined,
      send: (signal) => send(spare, sourceOfRetry(source, spare.base + path), body, signal),
    });
  } catch (error) {
    badGateway(res, error);
  }
}
