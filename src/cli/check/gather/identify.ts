// Which model a server serves, and which engine it is.
import { listOf, objectOf, parseJson, stringOf } from "../../../wire/json.js";
import { type Client, textOf } from "../../endpoint/client.js";
import { describeStatus } from "../../endpoint/send.js";
import { reasonOf, UsageError } from "../../errors.js";
import { COMPOSERS } from "../../spelling/index.js";
import type { Endpoints } from "../engines/engine.js";
import { ENGINES, UNKNOWN_ENGINE } from "../engines/index.js";
import type { ServerEvidence } from "../evidence.js";
import type { Address, CheckedApi } from "./address.js";

const MAX_SECONDS = 30;
const MAX_LENGTH = 16 * 2 ** 20;
const MODELS_NAMED = 10;

async function fetchText(client: Client, api: CheckedApi, url: URL, body?: string) {
  const signal = AbortSignal.timeout(Math.min(MAX_SECONDS, client.timeoutSeconds) * 1000);
  try {
    const res = await client.open(api, url, signal, body);
    return { status: res.statusCode ?? 0, text: await textOf(res, MAX_LENGTH) };
  } catch (error) {
    return { problem: signal.aborted ? "it does not answer" : reasonOf(error) };
  }
}

/** With chat's headers, since Anthropic's make Dynamo list its models without their owner. */
export function endpointsAt(client: Client, address: Address): Endpoints {
  const text: Endpoints["text"] = async (path, body) => {
    const reply = await fetchText(client, "chat", address.at(path), body && JSON.stringify(body));
    return reply.status === 200 ? reply.text : "";
  };
  return { text, json: async (path, body) => objectOf(parseJson(await text(path, body))) };
}

async function listModels(client: Client, address: Address, api: CheckedApi): Promise<string[]> {
  const url = address.at(COMPOSERS[api].modelsPath);
  const { status, text, problem } = await fetchText(client, api, url);
  if (status === undefined) throw new UsageError(`cannot reach ${address}: ${problem}`);
  if (status >= 300) {
    const cause = describeStatus(status, text, (words) => client.redact(words, url));
    throw new UsageError(
      `cannot list the models at ${url.origin}${url.pathname} (${cause}); check the URL, or give --model`,
    );
  }
  const { data, models } = objectOf(parseJson(text));
  // vLLM lists each of one model's names, with the same root.
  const byRoot = new Map<unknown, string>();
  for (const { id, name, root } of listOf(data ?? models).map(objectOf)) {
    const model = stringOf(id ?? name);
    if (model && !byRoot.has(root ?? model)) byRoot.set(root ?? model, model);
  }
  return [...byRoot.values()];
}

/** The server's only model, or `preferred` if it has that. Checking the wrong one of several would mislead. */
export async function findModel(client: Client, address: Address, api: CheckedApi, preferred = ""): Promise<string> {
  const models = await listModels(client, address, api);
  if (models.includes(preferred)) return preferred;
  const [only, ...others] = models;
  if (only === undefined) throw new UsageError(`${address} lists no model; give --model`);
  if (others.length === 0) return only;
  const names = models.slice(0, MODELS_NAMED).join(", ") + (models.length > MODELS_NAMED ? ", …" : "");
  throw new UsageError(`${address} serves ${models.length} models; pick one with --model: ${names}`);
}

export async function identify(server: Endpoints, model: string): Promise<ServerEvidence["identity"]> {
  const models = listOf((await server.json("/v1/models")).data).map(objectOf);
  const { owned_by, root } = models.find(({ id }) => id === model) ?? models[0] ?? {};
  const owner = ENGINES.find((engine) => engine.owner?.test(stringOf(owned_by)));
  if (owner) return { engine: owner, modelPath: stringOf(root), ...(await owner.describe(server)) };
  for (const engine of ENGINES.filter((one) => !one.owner)) {
    const report = await engine.describe(server);
    if (report.version) return { engine, ...report };
  }
  return { engine: UNKNOWN_ENGINE };
}
