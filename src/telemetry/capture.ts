import { type FileHandle, open, rename } from "node:fs/promises";
import { resolve } from "node:path";
import type { Anomaly, Report } from "../detect/report.js";

export interface CaptureOptions {
  /** JSON Lines. It holds users' text. */
  file: string;
  /** The most that `file` and its one rotated copy, `file.1`, take together. 256 MiB by default. */
  maxBytes?: number;
  /** Returns the line to keep, or undefined to keep none. If it throws, nothing is kept. */
  redact?: (line: CaptureLine) => CaptureLine | undefined | Promise<CaptureLine | undefined>;
}

/** Format version 1. Every later release must read it: add fields, never change one. */
export interface CaptureLine {
  v: 1;
  time: string;
  trace_id?: string;
  api: Report["api"];
  upstream: string;
  attributes?: Report["attributes"];
  path: string;
  /** Only for an error response. */
  status?: number;
  /** Null if it was not seen. */
  request: Record<string, unknown> | null;
  content_type: string;
  body: string;
  anomalies: Anomaly[];
}

/** A line whose request is still JSON text, since parsing it would round a long seed. */
export type PendingLine = Omit<CaptureLine, "request"> & { request: string };

const DEFAULT_MAX_BYTES = 256 * 2 ** 20;
const LF = 0x0a;

/** By file, so that watchers which share one take turns. */
const queues = new Map<string, Promise<unknown>>();

export class CaptureFile {
  /** The size at which the file is rotated, and so the longest line. */
  readonly capacity: number;
  readonly path: string;
  private readonly redact: CaptureOptions["redact"];

  constructor({ file, maxBytes = DEFAULT_MAX_BYTES, redact }: CaptureOptions) {
    this.redact = redact;
    this.path = resolve(file);
    this.capacity = Math.floor(maxBytes / 2);
  }

  /** `line` is called when its turn comes, so the cost of serialising stays off the request's path. */
  append(line: () => PendingLine): Promise<void> {
    const written = (queues.get(this.path) ?? Promise.resolve()).then(async () => {
      const text = await this.textOf(line());
      if (text !== undefined) await this.write(Buffer.from(`\n${text}\n`));
    });
    queues.set(
      this.path,
      written.catch(() => undefined),
    ); // the caller counts the failure
    return written;
  }

  private async textOf({ request, ...line }: PendingLine): Promise<string | undefined> {
    if (!this.redact) return `${JSON.stringify(line).slice(0, -1)},"request":${request.replace(/[\r\n]/g, "")}}`;
    const kept = await this.redact({ ...line, request: JSON.parse(request) });
    if (kept === undefined || kept === null) return undefined;
    if (typeof kept !== "object" || Array.isArray(kept))
      throw new TypeError('"capture.redact" must return the line, or undefined');
    return JSON.stringify(kept);
  }

  private async write(bytes: Buffer): Promise<void> {
    let handle = await this.open();
    try {
      if (bytes.length > this.capacity) throw new Error("an exchange is larger than half of capture.maxBytes");
      const stats = await handle.stat();
      let size = stats.isFile() ? stats.size : 0;
      if (size + bytes.length > this.capacity) {
        await handle.close();
        await rename(this.path, `${this.path}.1`);
        handle = await this.open();
        size = 0;
      } else if (stats.isFile() && (stats.mode & 0o077) !== 0) await handle.chmod(0o600);
      // A crash may have torn the last line. One append, so that another process cannot get in between.
      const from = (await endsMidLine(handle, size)) ? 0 : 1;
      const { bytesWritten } = await handle.write(bytes, from);
      if (bytesWritten < bytes.length - from) throw new Error("the disk took only part of a capture line");
    } finally {
      await handle.close();
    }
  }

  private open(): Promise<FileHandle> {
    return open(this.path, "a+", 0o600);
  }
}

async function endsMidLine(handle: FileHandle, size: number): Promise<boolean> {
  if (size === 0) return false;
  const { buffer } = await handle.read(Buffer.alloc(1), 0, 1, size - 1);
  return buffer[0] !== LF;
}
