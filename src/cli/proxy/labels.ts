// What the proxy takes from headers: the upstream label from the reply's, and attributes from the request's.
import { isUtf8 } from "node:buffer";
import { type IncomingHttpHeaders, type ServerResponse, validateHeaderName } from "node:http";
import { OTHER } from "../../telemetry/series.js";
import type { ParsewatchOptions, Route } from "../../watch/options.js";
import { UsageError } from "../errors.js";

const MAX_HEADER_LABELS = 200;

/** The head of each forwarded reply. Node does not give back the headers that were passed to `writeHead`. */
export const replyHeaders = new WeakMap<ServerResponse, IncomingHttpHeaders>();

/** A reply's `upstream` label, or `otherwise` if its header does not give one. */
export type Labeller = (route: Route, otherwise: string) => string;

function headerName(name: string, flag: string): string {
  try {
    validateHeaderName(name);
  } catch {
    throw new UsageError(`--${flag} needs the name of a header, not ${JSON.stringify(name)}`);
  }
  return name.toLowerCase();
}

/** Node reads a header as Latin-1, and clients mostly write UTF-8. */
function textOf(value: string | string[] | null | undefined): string | undefined {
  if (value === null || value === undefined) return undefined;
  const bytes = Buffer.from(String(value), "latin1");
  return bytes.toString(isUtf8(bytes) ? "utf8" : "latin1");
}

/** Of a URL only the host and port are kept, since any other part may hold a key. */
function withoutCredentials(value: string): string {
  const address = value.trim().replace(/^(?:[a-z][\w+.-]*:)?\/\//i, "");
  const isUrl = address !== value.trim() || /[@:]/.test(address);
  const [authority = ""] = address.split(isUrl ? /[/\\?#]/ : /[?#]/, 1);
  // A later @ may end a password that holds a slash, and then there is no telling which part is the host.
  return address.includes("@", authority.length) ? "" : authority.slice(authority.lastIndexOf("@") + 1);
}

export function labellerOf(header: string | undefined): Labeller {
  if (header === undefined) return (_route, otherwise) => otherwise;
  const name = headerName(header, "upstream-header");
  const seen = new Set<string>();
  return ({ res, response }, otherwise) => {
    const value = response?.headers.get(name) ?? (res && replyHeaders.get(res)?.[name]);
    const label = withoutCredentials(textOf(value) ?? "");
    if (label === "") return otherwise;
    if (seen.size < MAX_HEADER_LABELS) seen.add(label);
    return seen.has(label) ? label : OTHER;
  };
}

export function attributesFrom(entries: string[] | undefined): ParsewatchOptions["attributes"] {
  const pairs = entries?.map((entry) => {
    const [name, header, ...rest] = entry.split("=").map((part) => part.trim());
    if (!name || !header || rest.length > 0)
      throw new UsageError(`--attribute must look like tenant=X-Tenant, not ${JSON.stringify(entry)}`);
    return [name, headerName(header, "attribute")] as const;
  });
  return pairs && (({ headers }) => Object.fromEntries(pairs.map(([name, header]) => [name, textOf(headers[header])])));
}
