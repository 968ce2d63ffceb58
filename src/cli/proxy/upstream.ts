import type { Agent, IncomingHttpHeaders } from "node:http";
import querystring from "node:querystring";
import { UsageError } from "../errors.js";
import { httpUrl } from "../values.js";
import { agentFor } from "./agent.js";

export interface Upstream {
  /** What goes before a request's own path. It has no credentials, and no slash at its end. */
  base: string;
  url: URL;
  /** Sent unless the client has an Authorization header of its own. */
  auth: string | undefined;
  agent: Agent;
}

export function upstreamOf(value: string | undefined, flag: string): Upstream {
  const url = httpUrl(value, flag);
  if (url.search || url.hash) throw new UsageError(`--${flag} must have no query or fragment`);
  const auth = url.username ? querystring.unescape(`${url.username}:${url.password}`) : undefined;
  return { base: url.origin + url.pathname.replace(/\/$/, ""), url, auth, agent: agentFor(url) };
}

/** These are about one connection, or for the next proxy alone (RFC 9110, sections 7.6.1 and 11.7). */
const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-connection",
  "te",
  "upgrade",
  "proxy-authorization",
  "proxy-authenticate",
  "proxy-authentication-info",
];

/** These say where a message ends, so no Connection header may take them away. */
const FRAMING = ["content-length", "transfer-encoding", "trailer"];

/** Tells which headers of a message are not to be forwarded, given its Connection header. */
export function isHopByHop(connection: string | undefined): (name: string) => boolean {
  const named = (connection ?? "").split(",").map((name) => name.trim().toLowerCase());
  return (given) => {
    const name = given.toLowerCase();
    return HOP_BY_HOP.includes(name) || (named.includes(name) && !FRAMING.includes(name));
  };
}

export function dropHopByHop(headers: IncomingHttpHeaders): void {
  for (const name of Object.keys(headers).filter(isHopByHop(headers.connection))) delete headers[name];
}
