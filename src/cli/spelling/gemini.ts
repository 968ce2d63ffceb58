import { objectOf } from "../../wire/json.js";
import { type HttpRequest, type Spelling, without } from "./spelling.js";

function withPath({ url, body }: HttpRequest, from: RegExp, to: string): HttpRequest {
  const changed = new URL(url);
  changed.pathname = url.pathname.replace(from, () => to);
  return { url: changed, body };
}

export const gemini: Spelling = {
  // Google's own API wants its keys in this header, and takes a bearer token for OAuth. Vertex AI's goes in --header.
  headers: (key): Record<string, string> => (key ? { "x-goog-api-key": key } : {}),
  withModel: (call, model) => withPath(call, /(?<=\/models\/).+(?=(?::|%3A)\w+$)/i, model),
  withStream(call, stream) {
    const changed = withPath(
      call,
      /(?:stream)?generateContent$/i,
      stream ? "streamGenerateContent" : "generateContent",
    );
    if (stream) changed.url.searchParams.set("alt", "sse");
    else changed.url.searchParams.delete("alt");
    return changed;
  },
  withThinking(body, on) {
    const config = without(objectOf(body.generationConfig ?? body.generation_config), ["thinking_config"]);
    const thinkingConfig = { thinkingBudget: on ? -1 : 0 };
    const bare = without(body, ["generation_config"]);
    return [{ ...bare, generationConfig: { ...config, thinkingConfig } }];
  },
  toolKeys: ["tools", "toolConfig", "tool_config"],
  systemKeys: ["systemInstruction", "system_instruction"],
};
