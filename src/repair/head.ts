// A mended body must not go out under headers that describe the bytes as they were.
import type { ServerResponse } from "node:http";
import { headersGiven } from "../hosts/node/headers.js";
import type { Method } from "../hosts/node/hooks.js";
import type { Head } from "../watch/source.js";

const CHECKSUMS = ["etag", "content-md5", "digest", "content-digest", "repr-digest"];

/** For an upstream's body that has changed, or still may. `length` is its own, if all of it is known. */
export function withoutStale(headers: [string, string][], length: number | undefined): [string, string][] {
  // Under an encoding, which has been undone, the length is that of other bytes.
  const keepsLength = length !== undefined && !headers.some(([name]) => name.toLowerCase() === "content-encoding");
  return headers.flatMap(([name, value]): [string, string][] => {
    if (name.toLowerCase() === "content-length") return keepsLength ? [[name, String(length)]] : [];
    return CHECKSUMS.includes(name.toLowerCase()) ? [] : [[name, value]];
  });
}

/** The head of a Node response that is being mended. */
export class NodeHead {
  /** It waits for the body, whose length or checksum it has. */
  isHeld: boolean;
  /** A stream's checksums cannot wait, so they go. */
  private readonly dropsChecksums: boolean;

  constructor(
    private readonly res: ServerResponse,
    head: Head,
    streams: boolean,
  ) {
    const hasChecksum = CHECKSUMS.some((name) => head.header(name) !== "");
    this.isHeld = head.header("content-length") !== "" || (hasChecksum && !streams);
    this.dropsChecksums = hasChecksum && !this.isHeld;
    // The handler must go on believing so, or an error handler would append its page to half a reply.
    if (this.isHeld) Object.defineProperty(res, "headersSent", { value: true, configurable: true });
    else if (hasChecksum) this.removeChecksums();
  }

  /** In place of the response's own `writeHead`. */
  write(writeHead: Method, args: unknown[]): unknown {
    const { res } = this;
    if (!this.isHeld && (!this.dropsChecksums || res.headersSent)) return writeHead.apply(res, args);
    res.statusCode = args[0] as number;
    if (typeof args[1] === "string") res.statusMessage = args[1];
    const given = headersGiven(args);
    for (const [name] of given) res.removeHeader(name);
    for (const [name, value] of given) res.appendHeader(name, typeof value === "number" ? String(value) : value);
    if (this.isHeld) return res;
    this.removeChecksums();
    return writeHead.call(res, res.statusCode);
  }

  /** Lets it go with the next write. `length` is the body's, if all of it is known. */
  release(bodyChanged: boolean, length: number | undefined): void {
    const { res } = this;
    if (!this.isHeld) return;
    this.isHeld = false;
    Reflect.deleteProperty(res, "headersSent");
    if (!bodyChanged) return;
    this.removeChecksums();
    if (length !== undefined && res.hasHeader("content-length")) res.setHeader("content-length", length);
    else res.removeHeader("content-length");
  }

  private removeChecksums(): void {
    for (const name of CHECKSUMS) this.res.removeHeader(name);
  }
}
