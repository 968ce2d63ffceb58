// LiteLLM's standard logging payload, which its S3, GCS and HTTP loggers write, and the rows of its spend log.
import { type Json, listOf, objectOf, parseJson, stringOf } from "../../../wire/json.js";
import type { Parse } from "../open-json.js";
import { decoded, hostOf, isRequest, type LogFormat, type SavedExchange, statusOf } from "./exchange.js";

const CHAT_CALL = /completion|responses|messages|generate_content/;
/** Judging such text would find faults that the log made. */
const ALTERED = /redacted-by-litellm|litellm_truncated|truncated by litellm/;

function requestOf(record: Json, parse: Parse): Json | undefined {
  const sent = decoded(record.proxy_server_request, parse);
  const whole = [sent, objectOf(sent).body].find(isRequest);
  if (whole) return whole;
  const { model, messages, model_parameters } = record;
  if (model_parameters === undefined) return undefined;
  const turns = typeof messages === "string" ? [{ role: "user", content: messages }] : messages;
  const key = objectOf(record.response).object === "response" ? "input" : "messages";
  return { ...objectOf(decoded(model_parameters, parse)), model, [key]: turns };
}

const wantsJson = ({ response_format }: Json) => stringOf(objectOf(response_format).type).startsWith("json");

/** For some providers LiteLLM asks for JSON by forcing a call to a tool of its own, and logs the call as content. */
function withoutOwnTool(request: Json): Json {
  const isOwn = (tool: unknown) => objectOf(objectOf(tool).function ?? tool).name === "json_tool_call";
  const tools = listOf(request.tools);
  if (!(wantsJson(request) && request.tool_choice) && !tools.some(isOwn)) return request;
  const others = tools.filter((tool) => !isOwn(tool));
  return { ...request, tools: others.length > 0 ? others : undefined, tool_choice: undefined };
}

/**
 * LiteLLM logs most replies as a whole chat completion. It takes a stream's finish reason from the last chunk, so
 * if that one holds only usage, the log says "stop" whatever the engine said. This works the reason out again.
 */
function withTrueFinish(reply: Json, request: Json, record: Json): Pick<SavedExchange, "reply" | "mayBeCut"> {
  const streamed = record.stream === true || request.stream === true;
  const endsInUsage = objectOf(request.stream_options).include_usage || record.call_type !== "acompletion";
  const isLost = streamed && Boolean(endsInUsage);
  const limit = Number(request.max_completion_tokens ?? request.max_tokens ?? request.max_output_tokens ?? Number.NaN);
  let mayBeCut = false;
  const choices = listOf(reply.choices).map((value) => {
    const choice = objectOf(value);
    const calls = listOf(objectOf(choice.message).tool_calls).map((call) => objectOf(objectOf(call).function));
    if (choice.finish_reason === "tool_calls" && calls.length === 0 && wantsJson(request))
      return { ...choice, finish_reason: "stop" };
    if (choice.finish_reason !== "stop" || !isLost) return choice;
    if (Number(objectOf(reply.usage).completion_tokens) >= limit) return { ...choice, finish_reason: "length" };
    mayBeCut ||= Number.isNaN(limit) && parseJson(stringOf(calls.at(-1)?.arguments)) === undefined;
    return calls.length > 0 ? { ...choice, finish_reason: "tool_calls" } : choice;
  });
  // If the engine sent no usage, the log's is LiteLLM's own count, by another tokenizer.
  return { reply: { ...reply, choices, usage: streamed && !endsInUsage ? undefined : reply.usage }, mayBeCut };
}

function errorOf(record: Json, parse: Parse): Pick<SavedExchange, "status" | "reply"> {
  const details = objectOf(record.error_information ?? objectOf(decoded(record.metadata, parse)).error_information);
  const reply = stringOf(record.error_str) || stringOf(details.error_message);
  return { status: Math.max(400, statusOf(details.error_code) ?? 500), reply };
}

export const litellm: LogFormat = (record, parse) => {
  if (typeof record.call_type !== "string") return undefined;
  const sent = requestOf(record, parse);
  const known: SavedExchange = {
    id: record.id ?? record.request_id,
    upstream: hostOf(stringOf(record.api_base)),
    request: sent && withoutOwnTool(sent),
  };
  if (record.status === "failure") return { ...known, ...errorOf(record, parse) };
  const reply = decoded(record.response, parse) ?? record.response;
  if (!reply || JSON.stringify(reply) === "{}") return { ...known, skipped: "no reply" };
  if (ALTERED.test(JSON.stringify(reply))) return { ...known, skipped: "text redacted or cut by the log" };
  if (/embedding|text_completion/.test(record.call_type)) return { skipped: "unrelated" };
  const mayBeUnrelated = !CHAT_CALL.test(record.call_type);
  if (!Array.isArray(objectOf(reply).choices)) return { ...known, reply, mayBeUnrelated };
  return { ...known, ...withTrueFinish(objectOf(reply), objectOf(sent), record), mayBeUnrelated };
};
