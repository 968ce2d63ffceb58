// The order in which `check` asks things. This folder does all of its I/O.
import { ignorerOf } from "../../../watch/models.js";
import type { DetectionOptions } from "../../detection.js";
import type { Client } from "../../endpoint/client.js";
import { Sender } from "../../endpoint/send.js";
import { UsageError } from "../../errors.js";
import { readerOf } from "../../judging.js";
import { plural, showProgress, warn } from "../../terminal.js";
import { Score } from "../diagnose/counts.js";
import type { CheckRun } from "../diagnose/rules.js";
import { againstBaseline, againstLimit } from "../diagnose/rules.js";
import { enginesAt } from "../engines/index.js";
import type { ServerEvidence } from "../evidence.js";
import type { Address, CheckedApi } from "./address.js";
import { endpointsAt, findModel, identify } from "./identify.js";
import { renderPrompts, takeSamples, tryHazards } from "./inspect.js";
import { type CheckScenario, modelOf, type Variant } from "./plan.js";
import { defaultCount, MAX_FURTHER, type PlannedRequest, sample } from "./sampling.js";
import { Server } from "./server.js";

const PROGRESS_EVERY_MS = 30_000;

export interface CheckSettings {
  client: Client;
  detection: DetectionOptions;
  scenarios: CheckScenario[];
  /** The scenarios are the user's own requests, which are sent as they are. */
  areOwn: boolean;
  model: string | undefined;
  count: number | undefined;
  maxRate: number;
  maxTokens: number | undefined;
  withTools: boolean;
  withHazards: boolean;
}

const listed = (names: (string | undefined)[]) => [...new Set(names)].join(", ");
const variantsIn = (scenarios: CheckScenario[]) => scenarios.flatMap(({ variants }) => variants);

/** Learns what the server is, before any scenario. */
async function connect(address: Address, settings: CheckSettings, preferredModel?: string): Promise<Server> {
  const { client, detection, areOwn } = settings;
  const variants = variantsIn(settings.scenarios);
  const unnamed = variants.find((variant) => modelOf(variant) === undefined);
  const api = variants[0]?.api as CheckedApi;
  const model =
    settings.model ??
    (unnamed ? await findModel(client, address, unnamed.api, preferredModel) : listed(variants.map(modelOf)));
  const endpoints = endpointsAt(client, address);
  const evidence: ServerEvidence = {
    address: `${address}`,
    model,
    servedModel: "",
    fingerprint: "",
    identity: await identify(endpoints, model),
    prompts: { on: "", off: "", withTool: "", toolLoop: "" },
    samples: [],
    observations: [],
    refusedFields: new Set(),
    hazards: new Map(),
  };
  const sender = new Sender(client, readerOf(detection));
  const server = new Server(evidence, { address, sender, ignores: ignorerOf(detection.ignore), model: settings.model });
  await renderPrompts(evidence, endpoints, settings);
  // Only chat shows the raw output, and a server that cannot be named may not have that API.
  if (areOwn || (api !== "chat" && evidence.identity.engine.name === "unknown")) return server;
  const streams = await takeSamples(server, client, settings);
  if (api === "chat") server.asksRawOutput = streams;
  return server;
}

/** A run that judged too little must not pass, or fail. */
function demandReplies({ address, observations }: ServerEvidence): void {
  const causes = listed(observations.flatMap(({ cause }) => cause ?? []).slice(0, 8));
  if (!observations.some(({ cause }) => cause === undefined))
    throw new UsageError(`no request to ${address} succeeded: ${causes}`);
  const busy = observations.filter(({ outcome }) => outcome === "busy").length;
  if (busy > observations.length / 2)
    throw new UsageError(
      `${address} was too busy to answer most requests (${causes}); try later, or lower --concurrency`,
    );
}

/** Each request goes to both servers in turn, so that both are measured over the same minutes. */
async function runScenarios(
  servers: Server[],
  scenarios: CheckScenario[],
  settings: CheckSettings,
  progress: Progress,
) {
  const scores = servers.map(() => new Score(scenarios));
  const [score, baseline] = scores as [Score, Score?];
  const variants = variantsIn(scenarios).length;
  const count = settings.count ?? defaultCount(variants);
  const to = `${servers[0]?.evidence.model}${baseline ? " and to the baseline" : ""}`;
  warn(`sending ${plural(count * variants, "request")} to ${to}; up to ${MAX_FURTHER} more if a result is in doubt`);
  let label = "requests";
  async function run(jobs: Iterable<PlannedRequest>, total: number): Promise<void> {
    let done = 0;
    await settings.client.each(jobs, async ({ scenario, variant }) => {
      progress.show(`${done}/${total} ${label}`, done, total);
      for (const [at, server] of servers.entries()) {
        const observations = await server.ask(scenarios[scenario]?.variants[variant] as Variant, scenario);
        for (const observation of observations) scores[at]?.add(observation);
      }
      done++;
    });
    label = "further requests, where the result is in doubt";
    for (const server of servers) demandReplies(server.evidence);
  }
  const rule = () => (baseline ? againstBaseline(score, baseline) : againstLimit(score, settings.maxRate));
  const shape = scenarios.map((scenario) => scenario.variants.length);
  return { score, baselineScore: baseline, ruling: await sample(shape, count, run, rule) };
}

/** A progress bar on a terminal. Elsewhere a line now and then, so that a slow engine does not look like a hung job. */
class Progress {
  private latest = "asking the server about itself";
  private readonly timer = process.stderr.isTTY ? undefined : setInterval(() => warn(this.latest), PROGRESS_EVERY_MS);

  show(label: string, done = 0, total?: number): void {
    this.latest = label;
    showProgress(done, total, label);
  }

  stop(): void {
    clearInterval(this.timer);
  }
}

export async function gather([address, baselineAddress]: Address[], settings: CheckSettings): Promise<CheckRun> {
  const progress = new Progress();
  try {
    const server = await connect(address as Address, settings);
    const baseline = baselineAddress && (await connect(baselineAddress, settings, server.evidence.model));
    const servers = baseline ? [server, baseline] : [server];
    const api = listed(variantsIn(settings.scenarios).map((variant) => variant.api));
    const engines = enginesAt(server.evidence.identity.engine, server.evidence.fingerprint);
    const unsupported = engines.flatMap((engine) => engine.lacks?.(api) ?? []);
    const lacked = settings.scenarios.map(({ name }) => name).filter((name) => unsupported.includes(name));
    const scenarios = settings.scenarios.filter(({ name }) => !lacked.includes(name));
    if (scenarios.length === 0) throw new UsageError(`${address} lacks the features of all scenarios that are left`);
    const counted = await runScenarios(servers, scenarios, settings, progress);
    progress.show("trying the hazards");
    if (settings.withHazards) for (const one of servers) await tryHazards(one, settings.client, settings);
    return { api, scenarios, lacked, server: server.evidence, baseline: baseline?.evidence, ...counted };
  } finally {
    progress.stop();
  }
}
