// Where a server's endpoints are.
import { type Api, apiOfUrl } from "../../../apis/index.js";
import { UsageError } from "../../errors.js";
import { COMPOSERS } from "../../spelling/index.js";

export type CheckedApi = keyof typeof COMPOSERS;

export const CHECKED_APIS = Object.keys(COMPOSERS) as CheckedApi[];

const ENDPOINT = /\/(?:chat\/completions|responses|messages|api\/chat|api\/generate|models)\/?$/i;
/** Such as `/v1`, `/api/paas/v4` or `/v1beta/openai`. */
const VERSIONED = /\/v\d\w*(?:\/openai)?$/i;

export function checked(api: Api | undefined, subject: string): CheckedApi | undefined {
  if (api === undefined || api in COMPOSERS) return api as CheckedApi | undefined;
  throw new UsageError(`${subject} is for the ${api} API, which check does not speak; probe does`);
}

/** A host, its `/v1`, or a whole endpoint. */
export class Address {
  /** The API that a whole endpoint names. */
  readonly api: CheckedApi | undefined;

  constructor(private readonly url: URL) {
    this.api = checked(apiOfUrl(url.pathname), "that URL");
  }

  /** Without a password or a query, either of which may be a key. */
  toString(): string {
    return this.url.origin + this.url.pathname.replace(/\/$/, "");
  }

  /** A path that does not start with `/v1` lies beside it. */
  at(path: string): URL {
    const root = this.url.pathname.replace(ENDPOINT, "").replace(/\/+$/, "");
    const isBase = VERSIONED.test(root) || (this.api !== undefined && this.api !== "ollama");
    const url = new URL(this.url);
    if (!path.startsWith("/v1/")) url.pathname = root.replace(/\/(?:v1|api)$/, "") + path;
    else url.pathname = root + (isBase ? path.replace("/v1", "") : path);
    return url;
  }
}
