// Parsewatch's own capture lines, and any other line with a `body`.
import { APIS, apiOfUrl } from "../../../apis/index.js";
import { listOf, objectOf, stringOf } from "../../../wire/json.js";
import { attributesOf, decoded, type LogFormat, statusOf } from "./exchange.js";

export const capture: LogFormat = (record, parse) => {
  const { v = 1, id, body, anomalies } = record;
  if ((body === undefined || body === null) && (record.request === undefined || "response" in record)) return undefined;
  const format = JSON.stringify(v).slice(0, 20);
  const url = stringOf(record.path);
  return {
    id,
    api: APIS.find((api) => api === record.api) ?? apiOfUrl(url),
    url,
    upstream: stringOf(record.upstream),
    request: decoded(record.request, parse),
    status: statusOf(record.status) ?? 200,
    contentType: stringOf(record.content_type),
    reply: body ?? undefined,
    kinds: listOf(anomalies).map((anomaly) => objectOf(anomaly).kind),
    attributes: attributesOf(record.attributes),
    traceId: stringOf(record.trace_id) || undefined,
    problem: v === 1 ? undefined : `capture format ${format} is not known to this release, which reads format 1`,
  };
};
