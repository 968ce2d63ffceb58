// CPU for each chunk of a long reply, beside the baseline's.
import assert from "node:assert";
import { parsewatch, type Report } from "parsewatch";
import { repair } from "parsewatch/repair";
import { baseline } from "./baseline.js";
import { cpuOf, type Middleware, median, paired, printTable, respond, rounds } from "./measure.js";
import {
  bytes,
  CHAT,
  chat,
  chinese,
  codeCall,
  gemini,
  messages,
  ollama,
  REQUEST,
  responses,
  twoChoices,
} from "./streams.js";

const CHUNKS = 40_000;
const padding = (index: number) => ({ obfuscation: (index * 2654435761).toString(36).slice(0, 1 + (index % 9)) });
const usage = (index: number) => ({
  usage: { prompt_tokens: 900, completion_tokens: index, total_tokens: 900 + index },
});
const scores = (index: number, token: string) => ({
  logprobs: { content: [{ token, logprob: -index / 7e4, bytes: [...Buffer.from(token)], top_logprobs: [] }] },
});
const inEights = (frames: string[]) =>
  frames.flatMap((_, at) => (at % 8 === 0 ? frames.slice(at, at + 8).join("") : []));

const SHAPES: [string, string, () => (string | Buffer)[], typeof parsewatch?][] = [
  ["vLLM's chunks", CHAT, () => bytes(chat(CHUNKS))],
  ["OpenAI's, with their varying padding", CHAT, () => bytes(chat(CHUNKS, padding))],
  ["Eight events in a write", CHAT, () => bytes(inEights(chat(CHUNKS)))],
  ["Strings written instead of bytes", CHAT, () => bytes(chat(CHUNKS)).map(String)],
  ["The same, in Chinese", CHAT, () => bytes(chinese(CHUNKS)).map(String)],
  ["Usage counters in every chunk", CHAT, () => bytes(chat(CHUNKS, usage))],
  ["Log probabilities", CHAT, () => bytes(chat(CHUNKS, undefined, scores))],
  ["Two choices in turn", CHAT, () => bytes(twoChoices(CHUNKS))],
  ["Tool-call deltas", CHAT, () => bytes(codeCall(CHUNKS))],
  ["Responses API", "/v1/responses", () => bytes(responses(CHUNKS))],
  ["Messages API", "/v1/messages", () => bytes(messages(CHUNKS))],
  ["Ollama API", "/api/chat", () => bytes(ollama(CHUNKS))],
  ["Gemini API", "/v1beta/models/m:streamGenerateContent", () => bytes(gemini(CHUNKS))],
  ["vLLM's chunks through `repair()`", CHAT, () => bytes(chat(CHUNKS)), repair],
  [
    "An unknown varying field that defeats the fast path",
    CHAT,
    () => bytes(chat(CHUNKS, (index) => ({ score: -index / 7 }))),
  ],
];

const reports: Report[] = [];
const rows = [];
for (const [name, path, make, attach = parsewatch] of SHAPES) {
  const watcher = attach({ onReport: (report) => reports.push(report) });
  const writes = make();
  const through = (middleware: Middleware) => () =>
    cpuOf(() => {
      const res = respond(middleware, path, { ...REQUEST, n: 2 });
      for (const write of writes) res.write(write);
      res.end();
    });
  const [ours = [], theirs = []] = await rounds(9, through(watcher), through(baseline));
  assert(
    reports.splice(0).every(({ outcome, anomalies }) => outcome === "completed" && anomalies.length === 0),
    name,
  );
  const perChunk = (micros: number[]) => Math.round((median(micros) * 1000) / CHUNKS);
  rows.push([name, perChunk(ours), perChunk(theirs), paired(ours, theirs, (a, b) => a / b).toFixed(2)]);
}
printTable(["Stream", "Parsewatch, ns", "Baseline, ns", "Ratio"], rows);
