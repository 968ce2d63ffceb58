// Anthropic Messages.
import { listOf, objectOf, stringOf } from "../../wire/json.js";
import type { ApiSpec } from "../api.js";
import { answerSchemaOf, hasRoles, toolChoiceOf } from "../asking.js";
import { VARYING_KEYS } from "../fields.js";
import { EVENT_TYPE } from "./protocol.js";
import { isMessage, readMessages } from "./reader.js";

/** Vertex AI names the model in the path, and serves other publishers' APIs at the same ending. */
const VERTEX = /\/anthropic\/models\/(?!count-tokens)([^/:?%]+(?:%40\w+)?)(?::|%3A)(?:stream)?rawPredict$/i;

export const messages: ApiSpec<"messages"> = {
  id: "messages",
  route: new RegExp(`/messages/?$|${VERTEX.source}`, "i"),
  ask: (body, url) => ({
    shaped: hasRoles(body.messages) && ("model" in body || "max_tokens" in body),
    model: body.model ?? VERTEX.exec(url.split("?", 1)[0] as string)?.[1],
    stream: body.stream === true,
    tools: listOf(body.tools),
    toolChoice: toolChoiceOf(body.tool_choice),
    parallelCalls: objectOf(body.tool_choice).disable_parallel_tool_use !== true,
    stop: body.stop_sequences ?? body.stop,
    maxTokens: body.max_tokens,
    answerSchema: answerSchemaOf(objectOf(body.output_config).format ?? body.output_format),
    preamble: [body.system],
    turns: () => listOf(body.messages),
  }),
  recognises: (document) => EVENT_TYPE.test(stringOf(document.type)) || isMessage(document),
  isWhole: isMessage,
  reader: readMessages,
  keys: { text: /^(?:text|thinking|partial_json)$/, ...VARYING_KEYS },
  announcesCalls: true,
  needsEndMark: true,
};
