import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";

export type Middleware = (req: IncomingMessage, res: ServerResponse, next: () => void) => void;

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

/** Compares round by round, since the machine's speed drifts between them. */
export const paired = (ours: number[], theirs: number[], compare: (a: number, b: number) => number) =>
  median(ours.map((value, round) => compare(value, theirs[round] as number)));

/** The process's CPU time in microseconds, so garbage collection on other threads counts. */
export async function cpuOf(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

/** So far, of a process that answers any message with its `cpuUsage()`. */
export async function cpuOfChild(child: ChildProcess): Promise<number> {
  child.send("cpu");
  const [{ user, system }] = await once(child, "message");
  return user + system;
}

/** Each contender's results over several rounds, taken in turn so that they share the machine's moods. */
export async function rounds<T>(count: number, ...contenders: (() => Promise<T>)[]): Promise<T[][]> {
  const results = contenders.map((): T[] => []);
  for (let round = -2; round < count; round++) {
    for (const [index, contender] of contenders.entries()) {
      const result = await contender();
      if (round >= 0) results[index]?.push(result);
    }
  }
  return results;
}

/** Puts a middleware on a real response object whose writes go nowhere. */
export function respond(
  middleware: Middleware,
  url: string,
  body: object | Buffer,
  sent?: (chunk: unknown) => void,
): ServerResponse {
  const fields = { method: "POST", url, headers: {}, body: Buffer.isBuffer(body) ? undefined : body };
  const req = Object.assign(new Readable(), fields) as unknown as IncomingMessage;
  const res = new ServerResponse(req);
  res.write = (chunk) => {
    sent?.(chunk);
    return true;
  };
  res.end = (chunk?: unknown) => {
    sent?.(chunk);
    return res;
  };
  middleware(req, res, () => Buffer.isBuffer(body) && req.emit("data", body));
  return res.setHeader("content-type", "text/event-stream");
}

export async function listen(handler: RequestListener): Promise<string> {
  // A connection that timed out between two rounds would fail the next one.
  const server = createServer({ keepAliveTimeout: 0 }, handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function printTable(head: string[], rows: (string | number)[][]): void {
  console.log(`${[head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")}\n`);
}
