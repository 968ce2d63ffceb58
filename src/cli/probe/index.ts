import { APIS, apiOfUrl } from "../../apis/index.js";
import { KINDS } from "../../detect/kinds.js";
import { command } from "../command.js";
import { DETECTION_FLAGS, detectionOptions } from "../detection.js";
import { CLIENT_FLAGS, Client } from "../endpoint/client.js";
import { Sender } from "../endpoint/send.js";
import { UsageError } from "../errors.js";
import { readerOf } from "../judging.js";
import { spellingOf } from "../spelling/index.js";
import { print, showProgress, warn } from "../terminal.js";
import { choice, httpUrl, integer, rate, required } from "../values.js";
import { pick } from "./pick.js";
import { asJson, asMarkdown, Result } from "./results.js";
import { type ProbeVariant, variantsOf } from "./variants.js";

const SPEC = {
  name: "probe",
  usage: "--url URL --request FILE [OPTIONS]",
  about: `Replays one request, and prints each kind's rate with its interval, as Markdown.
Exits with 1 if it finds anomalies, and with 2 if no request succeeds.`,
  flags: {
    url: { value: "URL", once: true, help: "The whole endpoint" },
    request: { value: "FILE", help: "A request as JSON, a capture file or a log" },
    kind: { value: "KIND", once: true, help: "Replay the file's first request whose reply shows this kind" },
    upstream: { value: "NAME", once: true, help: "Replay the file's first request to this upstream" },
    line: { value: "N", help: "Replay the request on this line (the first)" },
    model: { value: "NAME", once: true, help: "Send it under this name, if a gateway renames the model" },
    count: { short: "n", value: "N", help: "Requests for each variant (20)" },
    vary: { help: "Also try without tools, without the system prompt, with thinking off, and with streaming flipped" },
    "max-rate": {
      value: "RATE",
      help: "Exit with 1 only if a kind's or the failures' as-is rate is above this, 0 to 1",
    },
    api: { value: "API", help: `One of ${APIS.join(", ")}, if the URL does not tell` },
    json: { help: "Print JSON" },
    ...CLIENT_FLAGS,
    ...DETECTION_FLAGS,
  },
  example:
    "parsewatch probe --url http://localhost:8000/v1/chat/completions --request capture.jsonl --kind misroute --vary",
} as const;

const WHOLE_ENDPOINT = "--url must be the whole endpoint, such as http://localhost:8000/v1/chat/completions";
const OTHER_MODEL = "check --url; if the engine has another name for the model, give --model";

function* times(count: number): Iterable<number> {
  for (let done = 0; done < count; done++) yield done;
}

async function measure(client: Client, sender: Sender, variant: ProbeVariant, count: number): Promise<Result> {
  const result = new Result(variant.name);
  let done = 0;
  await client.each(times(count), async () => {
    showProgress(done, count, `${done}/${count} ${variant.name}`);
    result.add(await sender.send(variant));
    done++;
  });
  return result;
}

function gate({ tally, failures }: Result, count: number, maxRate: number): number {
  const above: string[] = KINDS.filter((kind) => tally.rateOf(kind).rate > maxRate);
  if (failures.total / count > maxRate) above.push("failed requests");
  if (above.length > 0) warn(`above --max-rate ${maxRate}: ${above.join(", ")}`);
  else if (tally.completed === 0) throw new UsageError("no as-is reply completed, so --max-rate has nothing to judge");
  return above.length > 0 ? 1 : 0;
}

export const run = command(SPEC, async (values) => {
  const url = httpUrl(values.url, "url");
  const count = integer(values.count, "n", 1) ?? 20;
  const maxRate = rate(values["max-rate"], "max-rate");
  const client = new Client(values);
  const start = readerOf(await detectionOptions(values));
  const kind = values.kind === undefined ? undefined : choice(values.kind, "kind", KINDS);
  const wanted = { line: integer(values.line, "line", 1), kind, upstream: values.upstream };
  const saved = await pick(required(values.request, "request"), wanted, start);
  const api = values.api === undefined ? (apiOfUrl(url.pathname) ?? saved.api) : choice(values.api, "api", APIS);
  if (!api) throw new UsageError(`${WHOLE_ENDPOINT}; or give --api`);
  if (saved.api && saved.api !== api) warn(`that request was made to the ${saved.api} API, but goes to the ${api} API`);
  const asSaved = { url, body: saved.request };
  const call = values.model === undefined ? asSaved : spellingOf(api).withModel(asSaved, values.model);
  const sender = new Sender(client, start);

  const asIs = await measure(client, sender, { name: "as-is", api, calls: [call] }, count);
  const results = [asIs];
  for (const variant of values.vary ? variantsOf(call, api) : [])
    results.push(await measure(client, sender, variant, count));

  const succeeded = results.some(({ tally }) => tally.readable > 0);
  if (values.json) await print(asJson(results));
  else if (succeeded) await print(...asMarkdown(results));
  if (!succeeded) {
    const causes = [...asIs.failures.keys()].join("; ");
    const hint = apiOfUrl(url.pathname) ? OTHER_MODEL : WHOLE_ENDPOINT;
    throw new UsageError(`no request succeeded: ${causes}${causes.includes("HTTP 404") ? ` (${hint})` : ""}`);
  }
  if (maxRate !== undefined) return gate(asIs, count, maxRate);
  return results.some(({ tally }) => tally.kinds.size > 0) ? 1 : 0;
});
