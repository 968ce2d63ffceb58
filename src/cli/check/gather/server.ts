// One server under check: it sends the requests, and keeps what comes of them.
import { setTimeout as sleep } from "node:timers/promises";
import type { Ignorer } from "../../../watch/models.js";
import type { Json } from "../../../wire/json.js";
import type { Delivery, Sendable, Sender } from "../../endpoint/send.js";
import { COMPOSERS } from "../../spelling/index.js";
import { enginesAt } from "../engines/index.js";
import type { Observation, ServerEvidence } from "../evidence.js";
import type { Address } from "./address.js";
import { isBusy, observe } from "./observe.js";
import { modelOf, type Variant } from "./plan.js";

/** After this many requests in a row that stayed busy, or that failed before any answer, the rest only take time. */
const GIVE_UP_AFTER = 8;
const TRIES_WHEN_BUSY = 6;
const MAX_WAIT_SECONDS = 120;
/** Enough faulty replies to explain any finding. The others are only counted. */
const MAX_TRANSCRIPTS = 1000;

/** `Retry-After` holds seconds or a date. Without it, the wait doubles from half a second. */
function secondsToWait(retryAfter: string | undefined, tries: number): number {
  const asked = /^\d/.test(retryAfter ?? "") ? Number(retryAfter) : (Date.parse(retryAfter ?? "") - Date.now()) / 1000;
  return Number.isNaN(asked) ? 2 ** tries / 4 : Math.max(0, asked);
}

const rawOutputFields = (stream: boolean): Json => ({
  logprobs: true,
  ...(stream && { stream_options: { include_usage: true } }),
});

interface Connection {
  address: Address;
  sender: Sender;
  ignores: Ignorer;
  /** From `--model`. Without it a request keeps its own model, if it has one. */
  model: string | undefined;
}

export class Server {
  /** The values of `stream` with which scenarios ask for the raw output. */
  asksRawOutput: boolean[] = [];
  private readonly sendables = new Map<Variant, Sendable>();
  /** For each thinking switch, how many of its spellings the first scenario showed to be refused. */
  private readonly refusedSpellings = new Map<string, number>();
  private hasAnswered = false;
  /** The latest requests in a row that got no answer. Once there are enough, the last stands for all later ones. */
  private readonly unanswered: Delivery[] = [];
  private transcripts = 0;

  constructor(
    readonly evidence: ServerEvidence,
    private readonly connection: Connection,
  ) {}

  /** A scenario's request, which counts towards the verdict. */
  async ask(variant: Variant, scenario: number): Promise<Observation[]> {
    const sendable = this.sendables.get(variant) ?? this.scenarioSendable(variant);
    this.sendables.set(variant, sendable);
    const spellings = sendable.calls.length;
    const observations = await this.send(sendable, variant, scenario);
    for (const observation of observations) {
      if (observation.symptoms.length === 0 || ++this.transcripts > MAX_TRANSCRIPTS) observation.transcript = undefined;
      this.evidence.observations.push(observation);
    }
    if (scenario === 0 && observations[0]?.cause === undefined && !this.refusedSpellings.has(variant.thinking))
      this.refusedSpellings.set(variant.thinking, spellings - sendable.calls.length);
    return observations;
  }

  /** A chat request that only gathers evidence. By default it asks for the raw output. */
  async inquire(variant: Variant, fields: Json = {}, withRawOutput = true): Promise<Observation> {
    const sendable = this.sendableOf(variant, { ...(withRawOutput && rawOutputFields(variant.stream)), ...fields });
    return (await this.send(sendable, variant, -1))[0] as Observation;
  }

  /** Whether `logprobs` are the model's raw output, as far as the server is known. */
  showsRawOutput(stream: boolean): boolean {
    const { identity, fingerprint } = this.evidence;
    return enginesAt(identity.engine, fingerprint).every(
      (engine) => engine.showsRawOutput?.(stream, engine === identity.engine ? identity.version : undefined) ?? true,
    );
  }

  /** Its last spelling does not ask for the raw output, so that this cannot be why a scenario is refused. */
  private scenarioSendable(variant: Variant): Sendable {
    const plain = this.sendableOf(variant);
    if (!this.asksRawOutput.includes(variant.stream)) return plain;
    const { calls } = this.sendableOf(variant, rawOutputFields(variant.stream));
    return { api: plain.api, calls: [...calls, ...plain.calls.slice(0, 1)] };
  }

  private sendableOf(variant: Variant, fields: Json = {}): Sendable {
    const { api, bodies, thinking } = variant;
    const isPrompt = api === "ollama" && bodies[0]?.messages === undefined;
    const url = this.connection.address.at(isPrompt ? "/api/generate" : COMPOSERS[api].path);
    const model = this.connection.model ?? modelOf(variant) ?? this.evidence.model;
    const likely = bodies.slice(Math.min(this.refusedSpellings.get(thinking) ?? 0, bodies.length - 1));
    return { api, calls: likely.map((body) => COMPOSERS[api].withModel({ url, body: { ...body, ...fields } }, model)) };
  }

  private async send(sendable: Sendable, { stream, thinking }: Variant, scenario: number): Promise<Observation[]> {
    const { evidence, connection, unanswered } = this;
    const delivery = unanswered[GIVE_UP_AFTER - 1] ?? (await this.sendPatiently(sendable));
    this.hasAnswered ||= "judgement" in delivery || delivery.status !== undefined;
    if (isBusy(delivery) || !this.hasAnswered) unanswered.push(delivery);
    else unanswered.length = 0;
    const [report] = "judgement" in delivery ? delivery.judgement.reports : [];
    evidence.servedModel ||= report?.model ?? "";
    evidence.fingerprint ||= report?.fingerprint ?? "";
    if (report?.thinking === "default" && thinking !== "default") evidence.refusedFields.add("thinking switch");
    return observe(delivery, { scenario, stream, thinking }, this.showsRawOutput(stream), (kind, { model }) =>
      connection.ignores(kind, [model, evidence.model]),
    );
  }

  private async sendPatiently(sendable: Sendable): Promise<Delivery> {
    let waited = 0;
    for (let tries = 1; ; tries++) {
      const delivery = await this.connection.sender.send(sendable);
      if (!("cause" in delivery) || !isBusy(delivery) || tries === TRIES_WHEN_BUSY) return delivery;
      const seconds = secondsToWait(delivery.retryAfter, tries);
      waited += seconds;
      if (waited > MAX_WAIT_SECONDS) return delivery;
      await sleep(seconds * 1000);
    }
  }
}
