import { statSync } from "node:fs";
import { KINDS } from "../../detect/kinds.js";
import { command, type Values } from "../command.js";
import { DETECTION_FLAGS, detectionOptions } from "../detection.js";
import { UsageError } from "../errors.js";
import { itemsIn, placeOf } from "../input/documents.js";
import { filesAt, type Listed } from "../input/folders.js";
import { atPaths } from "../input/logs/pairs.js";
import { firstRequestIn, plain } from "../input/requests.js";
import { readerOf } from "../judging.js";
import { clearProgress, showProgress } from "../terminal.js";
import { choice } from "../values.js";
import { Output } from "./output.js";
import { PREVIEW_FLAGS, previewOf } from "./preview.js";
import { type FinderOptions, type Found, ReplyFinder } from "./replies.js";
import { A_REQUEST } from "./unknown.js";

const SPEC = {
  name: "scan",
  usage: "[OPTIONS] FILE|FOLDER…",
  about: `Judges saved replies: capture files, curl -N or curl -i output, JSON, HAR, OpenAI batch output, LiteLLM's logs,
{request, response} lines, and other logs by --reply-at. Files may be gzipped, and - is standard input.
Exits with 1 if it finds anomalies, and with 2 if some input was unreadable.`,
  flags: {
    kind: { value: "KIND", multiple: true, help: "Only the replies that show this kind; repeatable" },
    upstream: { value: "NAME", multiple: true, help: "Only this upstream's replies; repeatable" },
    all: { help: "Show every anomalous reply, not only a few of each kind" },
    "group-by": { value: "NAME", multiple: true, help: "Split the totals by this attribute, or by fingerprint" },
    json: { help: "Print each choice's report as a line of JSON" },
    request: { value: "FILE", help: "The request behind a saved reply; some kinds and exceptions need it" },
    "reply-at": { value: "PATH", once: true, help: "Where each line of a log holds the reply, as dotted keys" },
    "request-at": { value: "PATH", once: true, help: "Where it holds the request" },
    ...DETECTION_FLAGS,
    ...PREVIEW_FLAGS,
  },
  example: "parsewatch scan capture.jsonl --kind misroute --upstream pool-b",
  takesArguments: true,
} as const;

function progressOf(file: string): ((bytes: number) => void) | undefined {
  if (!process.stderr.isTTY) return undefined;
  let size: number | undefined;
  return (bytes) => {
    size ??= file === "-" ? 0 : statSync(file).size;
    showProgress(bytes, size, `${(bytes / 1e6).toFixed(1)} MB of ${placeOf(file, 0)}`);
  };
}

async function finderOptions(values: Values<typeof SPEC.flags>): Promise<FinderOptions> {
  const { "reply-at": replyAt, "request-at": requestAt } = values;
  if (requestAt !== undefined && replyAt === undefined) throw new UsageError("--request-at needs --reply-at");
  const saved = values.request === undefined ? undefined : await firstRequestIn(values.request);
  return {
    given: saved && { request: plain(saved.request), url: saved.url, api: saved.api },
    format: replyAt === undefined ? undefined : atPaths(replyAt, requestAt),
    keepsBodies: values.repair,
  };
}

async function scanFile({ file, inFolder }: Listed, finder: ReplyFinder, output: Output): Promise<void> {
  // People keep a request beside its reply.
  const add = (found: Found) =>
    output.add(file, inFolder && found.problem === A_REQUEST ? { line: found.line, skipped: "no reply" } : found);
  for await (const items of itemsIn(file, { onRead: progressOf(file) })) {
    for (const item of items) for (const found of finder.push(item)) await add(found);
  }
  for (const found of finder.end()) await add(found);
}

export const run = command(SPEC, async (values, paths) => {
  if (paths.length === 0)
    throw new UsageError("name a file or folder to scan, or - for standard input; see parsewatch scan --help");
  const detection = await detectionOptions(values);
  const start = readerOf(detection);
  const options = await finderOptions(values);
  const output = new Output({
    json: values.json === true,
    all: values.all === true,
    kinds: (values.kind ?? []).flatMap((list) => list.split(",")).map((kind) => choice(kind, "kind", KINDS)),
    upstreams: values.upstream ?? [],
    groupBy: (values["group-by"] ?? []).flatMap((list) => list.split(",")),
    preview: await previewOf(values, detection),
  });

  for (const path of paths) {
    const before = output.replies + output.problems;
    for (const listed of filesAt(path)) {
      if (listed.isLog) await scanFile(listed, new ReplyFinder(start, options), output);
      else output.skipped.add("file not named like a log");
    }
    const where = options.format ? `at ${values["reply-at"]}` : "in a known API";
    if (output.replies + output.problems === before)
      await output.add(path, { line: 0, problem: `it holds no reply ${where}` });
  }
  clearProgress();
  return output.end();
});
