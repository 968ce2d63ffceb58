// Kept connections to an engine. A request that meets one just as the engine closes it is lost, since the engine may
// have begun it and it cannot be sent again. So a connection is reused only where the engine is seen to leave it open.
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";

/** Under the shortest idle limit in common use, gunicorn's 2 s. uvicorn, and so vLLM and SGLang, allow 5 s. */
const IDLE_MS = 1000;
/** An idle connection that lasts this long shows that the engine does not close one within `IDLE_MS`. */
const PROOF_MS = 1500;
/** With Node's 1 s, a short network fault would end a request that is only waiting for its reply. */
const TCP_PROBE_MS = 60_000;

/** What the engine does with a connection after one sort of reply. llama-server closes it after a stream, unannounced. */
class ReusePolicy {
  /** Whether the engine leaves such a connection open, once that is known. */
  private keepsOpen: boolean | undefined;
  /** Since when one connection has been left idle, never to be used again, to see if the engine closes it. */
  private probeSince: number | undefined;

  /** Until `PROOF_MS` has passed, it is enough that that idle connection has outlasted a whole later exchange. */
  allowsReuse(askedAt: number): boolean {
    return this.keepsOpen ?? (this.probeSince !== undefined && this.probeSince <= askedAt);
  }

  /** Takes over a connection that is not to be reused. */
  retire(socket: Socket): void {
    if (this.probeSince !== undefined) {
      socket.destroy();
      return;
    }
    this.probeSince = performance.now();
    const proof = setTimeout(() => {
      this.keepsOpen = true;
      socket.destroy();
    }, PROOF_MS).unref();
    socket.unref().once("close", () => {
      clearTimeout(proof);
      this.probeSince = undefined;
    });
  }

  sawClose(): void {
    this.keepsOpen = false;
  }
}

/** Every request passes this method, which Node's types leave out. */
interface Agent extends http.Agent {
  addRequest(request: ClientRequest, ...rest: unknown[]): void;
}

/** It sets no limit on connections, which would queue streams behind each other. */
export function agentFor({ protocol }: URL): http.Agent {
  // The timeout closes only idle connections. On one in use it is an event that nobody listens to.
  const settings = { keepAlive: true, keepAliveMsecs: TCP_PROBE_MS, timeout: IDLE_MS };
  const agent = new (protocol === "https:" ? https : http).Agent(settings) as Agent;
  const policies = { stream: new ReusePolicy(), whole: new ReusePolicy() };
  const lastReplies = new WeakMap<Socket, { policy: ReusePolicy; askedAt: number; failed: boolean }>();
  /** The connections that are between one reply's end and the next one's head. */
  const idle = new WeakMap<Socket, ReusePolicy>();

  function closedByEngine(this: Socket, error?: NodeJS.ErrnoException): void {
    const policy = idle.get(this);
    if (!policy || (error && error.code !== "ECONNRESET" && error.code !== "EPIPE")) return;
    policy.sawClose();
    for (const socket of Object.values(agent.freeSockets).flat()) {
      if (socket && idle.get(socket) === policy) socket.destroy();
    }
  }

  function noteReply({ socket, headers, statusCode = 0 }: IncomingMessage, askedAt: number): void {
    if (!lastReplies.has(socket)) socket.on("end", closedByEngine).on("error", closedByEngine);
    const policy = headers["content-length"] === undefined ? policies.stream : policies.whole;
    lastReplies.set(socket, { policy, askedAt, failed: statusCode >= 400 });
    idle.delete(socket);
  }

  const { addRequest } = agent;
  agent.addRequest = (request, ...rest) => {
    const askedAt = performance.now();
    request.prependOnceListener("response", (reply) => noteReply(reply, askedAt));
    addRequest.call(agent, request, ...rest);
  };

  // Node's own listener pools every connection that HTTP allows it to. Here it gets only those that are safe.
  const [pool] = agent.listeners("free");
  return agent.removeAllListeners("free").on("free", (socket: Socket, options: unknown) => {
    const last = lastReplies.get(socket);
    // Servers often close after an error, as uvicorn does after an exception.
    if (!last || last.failed || !socket.writable) return void socket.destroy();
    idle.set(socket, last.policy);
    if (last.policy.allowsReuse(last.askedAt)) pool?.call(agent, socket, options);
    else last.policy.retire(socket);
  });
}
