// An entry of an HTTP Archive, as browsers and debugging proxies save it.
import { isUtf8 } from "node:buffer";
import { apiOfUrl } from "../../../apis/index.js";
import { RequestFacts } from "../../../apis/request.js";
import { inflateWhole } from "../../../wire/inflate.js";
import { isObject, type Json, listOf, objectOf, stringOf } from "../../../wire/json.js";
import { MAX_BYTES } from "../../../wire/limits.js";
import { decoded, hostOf, isRequest, type LogFormat, type SavedExchange, statusOf } from "./exchange.js";

/** The bytes 0x80 to 0x9f in Windows-1252. The rest of it is Latin-1. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
const NOT_LATIN_1 = /[^\0-\xff]/g;

/** Chromium reads a body that names no charset as Windows-1252. True text is hardly ever valid UTF-8 when read back. */
function withoutMojibake(text: string): string | Buffer {
  let isForeign = false;
  const latin1 = text.normalize().replace(NOT_LATIN_1, (character) => {
    const at = WINDOWS_1252.indexOf(character);
    isForeign ||= at < 0;
    return String.fromCharCode(0x80 + at);
  });
  const bytes = Buffer.from(latin1, "latin1");
  return !isForeign && isUtf8(bytes) ? bytes : text;
}

function replyOf({ content, headers }: Json): Pick<SavedExchange, "reply" | "problem"> {
  const { text, encoding } = objectOf(content);
  if (!text) return { problem: "the HAR file holds no body for this reply; export it with content" };
  if (encoding !== "base64") return { reply: typeof text === "string" ? withoutMojibake(text) : text };
  // The format wants the body decompressed, but some proxies save it as it came.
  const header = listOf(headers).find((one) => /^content-encoding$/i.test(stringOf(objectOf(one).name)));
  const bytes = Buffer.from(stringOf(text), "base64");
  const reply = isUtf8(bytes) ? bytes : inflateWhole(bytes, stringOf(objectOf(header).value), MAX_BYTES.inflated);
  return reply && isUtf8(reply) ? { reply } : { problem: "this reply's base64 does not hold UTF-8 text" };
}

export const har: LogFormat = (record, parse) => {
  const { method, url, postData } = objectOf(record.request);
  const response = objectOf(record.response);
  if (typeof url !== "string" || !isObject(response.content) || typeof method !== "string") return undefined;
  const api = apiOfUrl(url);
  const request = decoded(objectOf(postData).text, parse);
  const isRelated = api ? !new RequestFacts(api, request, url).isForeign : isRequest(request);
  if (method.toUpperCase() !== "POST" || !isRelated) return { skipped: "unrelated" };
  const status = statusOf(response.status);
  const known = { api, url, upstream: hostOf(url), request, status, mayBeUnrelated: !api || request === undefined };
  if (response.status === 0) return { ...known, skipped: "failed request" };
  return { ...known, contentType: stringOf(response.content.mimeType), ...replyOf(response) };
};
