// Reads a file as lines of text. It handles gzip, byte-order marks, UTF-16 and every line ending.
import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";

export interface Line {
  number: number;
  text: string;
  /** Why `text` is empty. */
  problem?: string;
}

export const MAX_LINE = 256 * 2 ** 20;
const LF = 10;
const CR = 13;

type Chunks = AsyncIterable<Buffer>;

/** The first bytes, and the whole stream again. */
async function peek(chunks: Chunks): Promise<[Buffer, Chunks]> {
  const iterator = chunks[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  while (head.length < 4) {
    const step = await iterator.next();
    if (step.done) break;
    head = Buffer.concat([head, step.value]);
  }
  async function* again() {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head, again()];
}

const FOREIGN = [
  ["zip", /^PK/],
  ["zstd", /^\(\xb5\/\xfd/],
  ["bzip2", /^BZh/],
  ["xz", /^\xfd7zX/],
  ["UTF-32", /^(?:\xff\xfe\0\0|\0\0\xfe\xff)/],
] as const;

async function* asUtf8(source: Chunks): Chunks {
  let [head, chunks] = await peek(source);
  // A failure of either stream surfaces where the gunzip stream is read.
  if (head[0] === 0x1f && head[1] === 0x8b)
    [head, chunks] = await peek(pipeline(Readable.from(chunks), createGunzip(), () => undefined));
  const start = head.toString("latin1", 0, 4);
  const format = FOREIGN.find(([, magic]) => magic.test(start))?.[0];
  if (format) throw new Error(`this is a ${format} file; save it as UTF-8 or UTF-16, plain or gzipped`);
  const littleEndian = /^(?:\xff\xfe|[^\0]\0[^\0]\0)/.test(start);
  if (!littleEndian && !/^(?:\xfe\xff|\0[^\0]\0[^\0])/.test(start)) return yield* chunks;
  const decoder = new TextDecoder(littleEndian ? "utf-16le" : "utf-16be");
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

function lineOf(number: number, parts: Buffer[], length: number): Line {
  if (length > MAX_LINE) return { number, text: "", problem: `the line is longer than ${MAX_LINE / 2 ** 20} MiB` };
  const bytes = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  // Decoding it anyway would invent a broken_unicode fault.
  if (!isUtf8(bytes))
    return { number, text: "", problem: "the line is not valid UTF-8; it was cut, or saved in another encoding" };
  // A byte-order mark may start any line, because people join files.
  return { number, text: bytes.toString().replace(/^\ufeff+/, "") };
}

/** `-` is standard input. Lines come in batches, as they are read. `onRead` is told the bytes read so far. */
export async function* linesIn(file: string, onRead?: (bytes: number) => void): AsyncIterable<Line[]> {
  async function* counted(): Chunks {
    let bytes = 0;
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      bytes += chunk.length;
      onRead?.(bytes);
      yield chunk;
    }
  }

  let parts: Buffer[] = [];
  let length = 0;
  let number = 0;
  let afterCr = false;
  function keep(part: Buffer): void {
    length += part.length;
    if (length > MAX_LINE) parts = [];
    else parts.push(part);
  }

  for await (const chunk of asUtf8(counted())) {
    const lines: Line[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === CR || (byte === LF && !afterCr)) {
        keep(chunk.subarray(start, at));
        lines.push(lineOf(++number, parts, length));
        parts = [];
        length = 0;
      }
      if (byte === CR || byte === LF) start = at + 1;
      afterCr = byte === CR;
    }
    keep(chunk.subarray(start));
    yield lines;
  }
  if (length > 0) yield [lineOf(++number, parts, length)];
}
