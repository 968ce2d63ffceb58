// Helpers to wrap the methods of Node's request and response, and to learn how a connection ended.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Server, Socket } from "node:net";

export type Method = (this: object, ...args: unknown[]) => unknown;

/** The method that a wrapper replaces. An inherited one is looked up at each call, since Express swaps prototypes later. */
export function methodOf(target: object, name: string): Method {
  if (Object.hasOwn(target, name)) return (target as Record<string, Method>)[name] as Method;
  return function (...args) {
    return Object.getPrototypeOf(target)[name].apply(this, args);
  };
}

const http2StreamOf = (req: IncomingMessage) => (req as { stream?: { closed: boolean } }).stream;

/** An HTTP/2 stream that has been reset does not tell by which side, so the handler's own resets are noted here. */
const resetByHandler = new WeakSet<ServerResponse>();

function noteResets(req: IncomingMessage, res: ServerResponse): void {
  const destroy = methodOf(res, "destroy");
  (res as unknown as Record<"destroy", Method>).destroy = function (...args) {
    if (!hasClientLeft(req, res)) resetByHandler.add(res);
    return destroy.apply(this, args);
  };
}

/** Whether the client is gone, or the gateway is shutting down: then an early end is no fault of the upstream's. */
export function hasClientLeft(req: IncomingMessage, res: ServerResponse): boolean {
  if (resetByHandler.has(res)) return false;
  if (http2StreamOf(req)?.closed) return true;
  const socket = req.socket as (Socket & { server?: Server }) | undefined;
  if (!socket || socket.readableEnded || socket.server?.listening === false) return true;
  // `res.destroy(error)` gives its error to the socket. Any other error there came from the client's side.
  return Boolean(socket.errored) && socket.errored !== res.errored;
}

/** By socket, so that many pipelined requests add one listener to it. */
const queued = new WeakMap<object, Set<() => void>>();

/** A pipelined response that is still waiting for its turn gets no `close` event when its client leaves. */
export function onceClosed(req: IncomingMessage, res: ServerResponse, listener: () => void): void {
  const { socket } = req;
  res.once("close", listener);
  if (http2StreamOf(req)) noteResets(req, res);
  if (res.socket !== null || !socket) return;
  const waiting = queued.get(socket) ?? new Set();
  if (!queued.has(socket)) {
    queued.set(socket, waiting);
    socket.once("close", () => {
      for (const leave of waiting) leave();
    });
  }
  function leave(): void {
    res.off("close", listener);
    listener();
  }
  waiting.add(leave);
  res.once("socket", () => waiting.delete(leave));
}
