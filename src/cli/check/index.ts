// `check` works in three steps, a folder each: gather evidence, diagnose it with pure functions, and print.
import { command, type Values } from "../command.js";
import { DETECTION_FLAGS, detectionOptions } from "../detection.js";
import { CLIENT_FLAGS, Client } from "../endpoint/client.js";
import { UsageError } from "../errors.js";
import { print } from "../terminal.js";
import { choice, httpUrl, integer, rate } from "../values.js";
import { diagnose, whyUnjudged } from "./diagnose/index.js";
import { DEFAULT_MAX_RATE } from "./diagnose/rules.js";
import { Address, CHECKED_APIS, type CheckedApi } from "./gather/address.js";
import { gather } from "./gather/index.js";
import { builtInScenarios, ownScenarios, withoutSkipped } from "./gather/plan.js";
import { asJson } from "./print/json.js";
import { asMarkdown } from "./print/markdown.js";
import { MAX_TOKENS } from "./scenarios.js";

const SPEC = {
  name: "check",
  usage: "URL [OPTIONS]",
  about: `Sends an engine about 130 short requests, and says what is wrong with its replies and which flag fixes it.
URL is a host, its /v1, or a whole endpoint. Exits with 1 if the engine fails, and with 2 if too little can be judged.`,
  flags: {
    model: { value: "NAME", once: true, help: "The model to check (the server's only one)" },
    api: { value: "API", once: true, help: `One of ${CHECKED_APIS.join(", ")} (the URL's, else chat)` },
    baseline: { value: "URL", once: true, help: "Another engine; fail only where URL is surely worse than it" },
    requests: { value: "FILE", once: true, help: "Send every request in this file, instead of the built-in ones" },
    count: { short: "n", value: "N", help: "Requests for each variant or line (enough for about 100 in all)" },
    "max-rate": {
      value: "RATE",
      help: `How often a model may show a kind by chance, from 0 to 1 (${DEFAULT_MAX_RATE})`,
    },
    skip: {
      value: "NAME",
      multiple: true,
      help: "Leave out a scenario, all that offer tools (tools), or hazards; repeatable",
    },
    "max-tokens": {
      value: "N",
      once: true,
      help: `The token limit of every request (${MAX_TOKENS}, or a request's own)`,
    },
    json: { help: "Print JSON" },
    ...CLIENT_FLAGS,
    ...DETECTION_FLAGS,
  },
  example: "parsewatch check http://localhost:8000",
  takesArguments: true,
} as const;

type CheckFlags = Values<typeof SPEC.flags>;

/** The engine's, and then the baseline's. */
function addressesFrom([url, ...others]: string[], { baseline }: CheckFlags): Address[] {
  if (url === undefined) throw new UsageError("give the engine's URL, as in: parsewatch check http://localhost:8000");
  if (others.length > 0) throw new UsageError("check takes one URL; to compare two engines, give --baseline");
  const urls = [httpUrl(url), ...(baseline === undefined ? [] : [httpUrl(baseline, "baseline")])];
  return urls.map((one) => new Address(one));
}

/** Undefined if neither a URL nor `--api` tells. */
function apiFrom(addresses: Address[], { api }: CheckFlags): CheckedApi | undefined {
  const asked = api === undefined ? undefined : choice(api, "api", CHECKED_APIS);
  const [first, second] = new Set([asked, ...addresses.map((address) => address.api)].filter(Boolean));
  if (second) throw new UsageError(`the URLs and --api must agree on the API, but they name ${first} and ${second}`);
  return first;
}

export const run = command(SPEC, async (values, urls) => {
  const addresses = addressesFrom(urls, values);
  const api = apiFrom(addresses, values);
  const maxRate = rate(values["max-rate"], "max-rate");
  if (maxRate !== undefined && values.baseline !== undefined)
    throw new UsageError("--max-rate cannot go with --baseline, which takes its place");
  const maxTokens = integer(values["max-tokens"], "max-tokens", 1, 1_000_000);
  const skipped = (values.skip ?? []).flatMap((names) => names.split(",")).map((name) => name.trim().toLowerCase());
  const file = values.requests;
  const all =
    file === undefined ? builtInScenarios(api ?? "chat", maxTokens) : await ownScenarios(file, api, maxTokens);
  const scenarios = withoutSkipped(all, skipped);
  if (scenarios.length === 0) throw new UsageError("--skip leaves nothing to check");

  const checkRun = await gather(addresses, {
    client: new Client(values),
    detection: await detectionOptions(values),
    scenarios,
    areOwn: file !== undefined,
    model: values.model,
    count: integer(values.count, "n", 1, 10_000),
    maxRate: maxRate ?? DEFAULT_MAX_RATE,
    maxTokens,
    withTools: !skipped.includes("tools"),
    withHazards: !skipped.includes("hazards"),
  });
  const diagnosis = diagnose(checkRun);
  const fails = diagnosis.findings.length > 0;
  const gap = fails ? undefined : whyUnjudged(checkRun);
  if (gap) throw new UsageError(gap);
  await print(...(values.json ? [asJson(checkRun, diagnosis)] : asMarkdown(checkRun, diagnosis)));
  return fails ? 1 : 0;
});
