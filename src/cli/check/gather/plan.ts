// Scenarios to the requests that one server gets.
import { RequestFacts } from "../../../apis/request.js";
import type { Thinking } from "../../../apis/thinking.js";
import type { Json } from "../../../wire/json.js";
import { UsageError } from "../../errors.js";
import { placeOf } from "../../input/documents.js";
import { noRequestIn, requestsIn } from "../../input/requests.js";
import { COMPOSERS } from "../../spelling/index.js";
import type { Prompt } from "../../spelling/spelling.js";
import type { CallDemand } from "../evidence.js";
import { MAX_TOKENS, SCENARIOS } from "../scenarios.js";
import { type CheckedApi, checked } from "./address.js";

export interface Variant {
  api: CheckedApi;
  /** The ways to spell it, best first. */
  bodies: Json[];
  stream: boolean;
  thinking: Thinking;
}

export interface CheckScenario {
  name: string;
  variants: Variant[];
  offersTools: boolean;
  call?: CallDemand;
}

const distinct = (bodies: Json[]) => [...new Map(bodies.map((body) => [JSON.stringify(body), body])).values()];

/** The last spellings have no thinking switch, for a server that refuses them all. */
export function variantOf(prompt: Prompt, how: Omit<Variant, "bodies">, maxTokens = MAX_TOKENS): Variant {
  const { compose, withThinking } = COMPOSERS[how.api];
  const forms = compose(prompt, maxTokens).map((form) => ({ ...form, stream: how.stream }));
  const switched = forms.flatMap((form) => withThinking(form, how.thinking === "on"));
  return { ...how, bodies: distinct([...switched, ...forms]) };
}

/** Those that the API can express. */
export function builtInScenarios(api: CheckedApi, maxTokens?: number): CheckScenario[] {
  return SCENARIOS.flatMap(({ name, call, ...prompt }) => {
    const variants = (["on", "off"] as const).flatMap((thinking) =>
      [true, false].map((stream) => variantOf(prompt, { api, stream, thinking }, maxTokens)),
    );
    return variants[0]?.bodies.length ? [{ name, variants, offersTools: prompt.tools !== undefined, call }] : [];
  });
}

/** A scenario for each of a file's requests. Unless the user has fixed the API, a captured one keeps its own. */
export async function ownScenarios(file: string, fixed?: CheckedApi, maxTokens?: number): Promise<CheckScenario[]> {
  const scenarios: CheckScenario[] = [];
  let previousLine = 0;
  for await (const entry of requestsIn(file)) {
    if ("complaint" in entry) throw new UsageError(entry.complaint);
    const { line, request } = entry;
    const subject = `${placeOf(file, line)}: this request`;
    const own = checked(entry.api ?? ("contents" in request ? "gemini" : undefined), subject);
    if (own && fixed && own !== fixed) throw new UsageError(`${subject} is for the ${own} API, not ${fixed}`);
    const api = fixed ?? own ?? "chat";
    const { stream, thinking, offersTools, toolChoice } = new RequestFacts(api, request);
    const body = maxTokens === undefined ? request : COMPOSERS[api].withLimit(request, maxTokens);
    scenarios.push({
      name: line === previousLine ? `line ${line}, request ${scenarios.length + 1}` : `line ${line}`,
      variants: [{ api, bodies: [body], stream, thinking }],
      offersTools,
      call: offersTools && toolChoice.mode !== "none" ? "offered" : undefined,
    });
    previousLine = line;
  }
  if (scenarios.length === 0) throw noRequestIn(file);
  return scenarios;
}

export const modelOf = ({ bodies }: Variant) => (typeof bodies[0]?.model === "string" ? bodies[0].model : undefined);

/** `--skip`: each name is a scenario's, or `tools` for all that offer any. */
export function withoutSkipped(scenarios: CheckScenario[], skipped: string[]): CheckScenario[] {
  const known = new Set(["tools", "hazards", ...[...SCENARIOS, ...scenarios].map(({ name }) => name)]);
  const unknown = skipped.find((name) => !known.has(name));
  if (unknown !== undefined) {
    const names = SCENARIOS.map(({ name }) => name).join(", ");
    throw new UsageError(`--skip must be tools, hazards or a scenario (${names}), not "${unknown}"`);
  }
  return scenarios.filter(
    ({ name, offersTools }) => !skipped.includes(name) && !(offersTools && skipped.includes("tools")),
  );
}
