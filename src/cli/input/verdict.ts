// Judges an exchange from a log.
import { APIS, apiOfDocument } from "../../apis/index.js";
import { parseFailureIn } from "../../apis/parse-failure.js";
import { SPECS } from "../../detect/kinds.js";
import { toLabel } from "../../detect/limits.js";
import type { Anomaly } from "../../detect/report.js";
import { objectOf, parseJson } from "../../wire/json.js";
import type { Judgement, OpenReply, StartReading } from "../judging.js";
import { decoded, type SavedExchange } from "./logs/exchange.js";

export interface Judged {
  judgement?: Judgement;
  problem?: string;
  skipped?: string;
}

const isBody = (reply: unknown): reply is string | Buffer => typeof reply === "string" || reply instanceof Buffer;

/** Where a log does not keep the status, a reply that is only an error most likely came with an error status. */
function isErrorResponse({ status, reply }: SavedExchange): boolean {
  if (status !== undefined) return status >= 300;
  const document = objectOf(decoded(reply, parseJson));
  return Boolean(document.error) && apiOfDocument(document) === undefined;
}

function read(reading: OpenReply, { reply, kinds }: SavedExchange): Judgement {
  // A list is a stream's chunks, and is read as the JSON array in which Gemini streams.
  const body = Array.isArray(reply) ? JSON.stringify(reply) : reply;
  reading.feed((reader) => (isBody(body) ? reader.write(body) : reader.document(body)));
  // A saved stream does not tell who left. Only the watcher that captured it knew.
  return reading.end(kinds?.includes("stream_cut") ? "broke" : "unknown");
}

function judgeReply(exchange: SavedExchange, start: StartReading): Judged {
  const { api, request, reply, status } = exchange;
  const context = { ...exchange, upstream: toLabel(exchange.upstream ?? "") };
  if (isErrorResponse(exchange)) {
    const message = parseFailureIn(isBody(reply) ? reply.toString() : JSON.stringify(reply ?? ""), request, status);
    if (message === undefined) return { skipped: "failed request" };
    return { judgement: start(api ?? "chat", context).fail(message) };
  }
  if (exchange.problem !== undefined) return { problem: exchange.problem };
  let first: Judgement | undefined;
  for (const candidate of api ? [api] : APIS) {
    const judgement = read(start(candidate, context), exchange);
    if (judgement.problem === undefined) return { judgement };
    first ??= judgement;
  }
  return { judgement: first, problem: api ? first?.problem : "the body is not a reply in a known API" };
}

/** Any reply that was cut would show some kinds. If those are all that was found, there is no verdict. */
function withoutCutKinds(judgement: Judgement): Judged {
  const isSure = ({ kind }: Anomaly) => !SPECS[kind].needsCompletion;
  const found = judgement.reports.flatMap(({ anomalies }) => anomalies);
  if (found.every(isSure)) return { judgement };
  const reports = judgement.reports.map((report) => ({ ...report, anomalies: report.anomalies.filter(isSure) }));
  return {
    judgement: found.some(isSure) ? { ...judgement, reports } : undefined,
    skipped: "a fault or a cut at the token limit (LiteLLM's log lost the finish reason; max_tokens would tell)",
  };
}

export function judgeExchange(exchange: SavedExchange, start: StartReading): Judged {
  if (exchange.skipped) return { skipped: exchange.skipped };
  const judged = judgeReply(exchange, start);
  const { attributes, traceId } = exchange;
  for (const report of judged.judgement?.reports ?? []) Object.assign(report, { attributes, traceId });
  if (exchange.mayBeCut && judged.judgement && judged.problem === undefined) return withoutCutKinds(judged.judgement);
  return judged.problem !== undefined && exchange.mayBeUnrelated ? { skipped: "unrelated" } : judged;
}
