import http, { type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { Socket } from "node:net";
import { context, propagation, ROOT_CONTEXT } from "@opentelemetry/api";
import { createProxyServer } from "httpxy";
import { pairsOf } from "../../hosts/node/headers.js";
import { onceClosed } from "../../hosts/node/hooks.js";
import type { Middleware } from "../../hosts/node/middleware.js";
import { drainerOf } from "./drain.js";
import { replyHeaders } from "./labels.js";
import { badGateway, rawBadGateway, relay } from "./relay.js";
import { dropHopByHop, isHopByHop, type Upstream } from "./upstream.js";

/** Longer than a load balancer's usual 60 s, so that it does not reuse a connection just as this closes it. */
const IDLE_CLIENT_MS = 75_000;

interface Sidecar {
  server: Server;
  /** Stops accepting, and resolves when the last open request has ended. */
  drain(): Promise<void>;
}

/** `middleware` sees each request first, and may answer it instead of calling `next`. */
export function createProxy({ url, auth, agent }: Upstream, middleware: Middleware): Sidecar {
  const { protocol, hostname, port, pathname, host } = url;
  const target = { protocol, host: hostname.replace(/^\[|\]$/g, ""), port, pathname };
  const proxy = createProxyServer({
    target: target as never,
    agent,
    auth,
    headers: { host },
    selfHandleResponse: true,
  });
  /** Each WebSocket, with how much its connection had carried before. */
  const tunnels = new Map<Socket, number>();

  proxy.on("error", (error, _req, client) => {
    if (client instanceof http.ServerResponse) badGateway(client, error);
    else if (client instanceof Socket && client.bytesWritten === tunnels.get(client)) client.end(rawBadGateway(error));
    else client?.destroy();
  });
  proxy.on("proxyRes", (reply: IncomingMessage, _req, res: ServerResponse) => {
    replyHeaders.set(res, reply.headers);
    relay(reply, res);
  });

  function forward(req: IncomingMessage, res: ServerResponse): void {
    // The library closes the upstream's request on this event, which a pipelined response may never get.
    onceClosed(req, res, () => res.closed || res.emit("close"));
    dropHopByHop(req.headers);
    // An engine may leave unread a body that it does not expect, and then take it for the next client's request.
    if (req.method !== "POST" && Number(req.headers["content-length"]) > 0) req.headers.connection = "close";
    proxy.web(req, res).catch(() => res.destroy());
  }

  // No time limit on a slow upload. Node sets none on a slow reply.
  const server = http.createServer(
    { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: IDLE_CLIENT_MS },
    (req, res) => {
      // The caller's trace is continued here, and its headers go on unchanged.
      context.with(propagation.extract(ROOT_CONTEXT, req.headers), () => {
        middleware(req, res, () => forward(req, res));
      });
    },
  );

  const drain = drainerOf(server);

  server.on("upgrade", (req, socket: Socket, head) => {
    if (req.headers.upgrade?.toLowerCase() !== "websocket") {
      // Java's client offers h2c with every plain request. Declining means serving it as HTTP/1.1.
      const isDropped = isHopByHop(`${req.headers.connection}, http2-settings`);
      const kept = pairsOf(req.rawHeaders)
        .filter(([name]) => !isDropped(name))
        .map(([name, value]) => `${name}: ${value}\r\n`);
      socket.unshift(
        Buffer.concat([Buffer.from(`${req.method} ${req.url} HTTP/1.1\r\n${kept.join("")}\r\n`, "latin1"), head]),
      );
      server.emit("connection", socket);
      return;
    }
    dropHopByHop(req.headers);
    Object.assign(req.headers, { connection: "Upgrade", upgrade: "websocket" });
    tunnels.set(socket, socket.bytesWritten);
    socket.once("close", () => tunnels.delete(socket));
    proxy.ws(req, socket, {}, head).catch(() => socket.destroy());
  });

  return {
    server,
    drain() {
      for (const tunnel of tunnels.keys()) tunnel.end(); // a WebSocket has no end to wait for
      return drain();
    },
  };
}
