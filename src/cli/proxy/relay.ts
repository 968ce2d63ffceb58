// What the client gets: the upstream's reply, or word that there is none.
import { type IncomingMessage, type ServerResponse, validateHeaderName, validateHeaderValue } from "node:http";
import { pairsOf } from "../../hosts/node/headers.js";
import { reasonOf } from "../errors.js";
import { isHopByHop } from "./upstream.js";

/** Node frames the client's reply anew. */
const FRAMING = /^(?:trailer|transfer-encoding)$/i;

function failureOf(error: unknown): string {
  const message = `The upstream did not answer: ${reasonOf(error)}`;
  return JSON.stringify({ error: { message, type: "upstream_error", code: 502 } });
}

export function badGateway(res: ServerResponse, error: unknown): void {
  if (res.headersSent) res.destroy();
  else res.writeHead(502, { "content-type": "application/json" }).end(failureOf(error));
}

/** For a client that asked for a WebSocket, and so has no response object. */
export const rawBadGateway = (error: unknown) =>
  `HTTP/1.1 502 Bad Gateway\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n${failureOf(error)}`;

/** False if the head cannot be sent, in which case the client has had a 502. */
export function relayHead(res: ServerResponse, status: number, phrase: string, all: [string, string][]): boolean {
  const connection = all.filter(([name]) => name.toLowerCase() === "connection").map(([, value]) => value);
  const isOfConnection = isHopByHop(connection.join());
  const headers = all.filter(([name]) => !FRAMING.test(name) && !isOfConnection(name));
  // Node reads heads that it refuses to write. Found later, inside the pipe, that would end the process.
  try {
    if (status < 200) throw new Error(`its status was ${status}`);
    for (const [name, value] of headers) {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    }
  } catch (error) {
    badGateway(res, error);
    return false;
  }
  res.writeHead(status, printablePhrase(phrase), headers.flat());
  // An engine sends its head long before its first token, and the client should not wait for that either.
  setImmediate(() => res.writableEnded || res.destroyed || res.flushHeaders());
  return true;
}

const printablePhrase = (phrase = "") => phrase.replace(/[^\t -~\x80-\xff]/g, "");

export function relay(reply: IncomingMessage, res: ServerResponse): void {
  if (!relayHead(res, reply.statusCode ?? 0, reply.statusMessage ?? "", pairsOf(reply.rawHeaders))) return;
  reply.once("end", () => res.addTrailers(pairsOf(reply.rawTrailers))).pipe(res);
}
