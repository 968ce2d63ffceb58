// One request with one thing changed at a time, to find what triggers a fault.

import { isDeepStrictEqual } from "node:util";
import type { Api } from "../../apis/index.js";
import { RequestFacts } from "../../apis/request.js";
import { type Json, objectOf } from "../../wire/json.js";
import type { Sendable } from "../endpoint/send.js";
import { spellingOf } from "../spelling/index.js";
import { type HttpRequest, without } from "../spelling/spelling.js";

export const THINKING_OFF = "thinking-off";

export interface ProbeVariant extends Sendable {
  name: string;
}

function withoutSystemTurns(body: Json): Json {
  const changed = { ...body };
  const isSystem = (message: unknown) => ["system", "developer"].includes(String(objectOf(message).role));
  for (const key of ["messages", "input"]) {
    const messages = changed[key];
    if (Array.isArray(messages)) changed[key] = messages.filter((message) => !isSystem(message));
  }
  return changed;
}

/** Leaves out a variant that would be the same request again. */
export function variantsOf(call: HttpRequest, api: Api): ProbeVariant[] {
  const { url, body } = call;
  const { toolKeys, systemKeys, withThinking, withStream } = spellingOf(api);
  const streams = api === "ollama" ? body.stream !== false : new RequestFacts(api, body, url.pathname).stream;
  const edited = (name: string, ...bodies: Json[]): ProbeVariant[] =>
    isDeepStrictEqual(bodies[0], body) ? [] : [{ name, api, calls: bodies.map((one) => ({ url, body: one })) }];
  return [
    ...edited("no-tools", without(body, toolKeys)),
    ...edited("no-system-prompt", withoutSystemTurns(without(body, systemKeys))),
    ...edited(THINKING_OFF, ...withThinking(body, false)),
    { name: streams ? "not-streamed" : "streamed", api, calls: [withStream(call, !streams)] },
  ];
}
