// One request to an engine, and the verdict on what comes back.
import type { IncomingMessage } from "node:http";
import { errorMessage } from "../../apis/fields.js";
import type { Api } from "../../apis/index.js";
import { MAX_ERROR_BYTES, parseFailureIn } from "../../apis/parse-failure.js";
import type { Report } from "../../detect/report.js";
import { stringifyExact } from "../../wire/exact-json.js";
import { parseJson } from "../../wire/json.js";
import { reasonOf } from "../errors.js";
import type { Judgement, OpenReply, StartReading } from "../judging.js";
import type { HttpRequest } from "../spelling/spelling.js";
import { Counter } from "../tally.js";
import { type Client, textOf } from "./client.js";

const MAX_MESSAGE = 200;
/** Of a reply's own bytes, which `check` reads for the model's raw tokens. */
const MAX_KEPT_BYTES = 16 * 2 ** 20;

/** A reply that can be judged, or else why there is none. An error that the engine put in a reply is judged. */
export type Delivery = { judgement: Judgement; body: string } | { cause: string; status?: number; retryAfter?: string };

/** What to send: the ways to spell one request, best first. Sending drops those that the server turns down. */
export interface Sendable {
  api: Api;
  calls: HttpRequest[];
}

const MAX_CAUSES = 8;

/** Counts by a server's own words, which may differ every time. */
export class Causes extends Counter<string> {
  override add(cause: string): void {
    super.add(this.has(cause) || this.size < MAX_CAUSES ? cause : "other causes");
  }
}

/** Whether the model thought, be it in the right field or not. */
export const hasReasoned = ({ transitions, anomalies }: Report) =>
  transitions.some(({ to }) => to === "reasoning") || anomalies.some(({ kind }) => kind === "think_marker_leak");

export function describeStatus(status: number, body: string, redact: (text: string) => string): string {
  // Servers quote a refused key, or a part of it.
  if (status === 401 || status === 403) return `HTTP ${status}: check the key (see --api-key-env)`;
  const detail = redact(errorMessage(parseJson(body))).slice(0, MAX_MESSAGE);
  return `HTTP ${status}${detail && `: ${detail}`}`;
}

async function read(res: IncomingMessage, reading: OpenReply, kept: Buffer[]): Promise<Judgement> {
  let bytes = 0;
  try {
    for await (const chunk of res) {
      reading.feed((reader) => reader.write(chunk));
      bytes += chunk.length;
      if (bytes <= MAX_KEPT_BYTES) kept.push(chunk);
    }
  } catch (error) {
    const judgement = reading.end("broke");
    // Some engines drop the connection once they have said what went wrong.
    if (judgement.failure === undefined) throw error;
    return judgement;
  }
  return reading.end("ended");
}

export class Sender {
  /** Calls that the server has taken once, so that a later refusal is not about their spelling. */
  private readonly taken = new WeakSet<HttpRequest>();

  constructor(
    private readonly client: Client,
    private readonly start: StartReading,
  ) {}

  async send(sendable: Sendable): Promise<Delivery> {
    for (;;) {
      const call = sendable.calls[0] as HttpRequest;
      const attempt = await this.sendCall(sendable.api, call);
      const isTurnedDown = "status" in attempt && (attempt.status === 400 || attempt.status === 422);
      if ("judgement" in attempt) this.taken.add(call);
      if (!isTurnedDown || this.taken.has(call)) return attempt;
      if (sendable.calls[0] !== call) continue; // another request has already moved on
      if (sendable.calls.length === 1) return attempt;
      sendable.calls.shift();
    }
  }

  private async sendCall(api: Api, { url, body }: HttpRequest): Promise<Delivery> {
    const { client } = this;
    const signal = AbortSignal.timeout(client.timeoutSeconds * 1000);
    const text = stringifyExact(body);
    const redact = (words: string) => client.redact(words, url);
    const start = (contentType?: string) =>
      this.start(api, { request: JSON.parse(text), url: url.pathname, contentType });
    try {
      const res = await client.open(api, url, signal, text);
      const status = res.statusCode ?? 0;
      const kept: Buffer[] = [];
      let judgement: Judgement;
      if (status < 300) judgement = await read(res, start(res.headers["content-type"]), kept);
      else {
        const error = await textOf(res, MAX_ERROR_BYTES);
        const blame = parseFailureIn(error, body, status);
        if (blame === undefined)
          return { cause: describeStatus(status, error, redact), status, retryAfter: res.headers["retry-after"] };
        judgement = start().fail(blame);
      }
      const { problem, failure, reports } = judgement;
      if (problem !== undefined) return { cause: problem, status };
      if (failure !== undefined)
        return { judgement: { ...judgement, failure: redact(failure).slice(0, MAX_MESSAGE) }, body: "" };
      const brokeOff = reports.some(({ outcome }) => outcome === "interrupted");
      return brokeOff ? { cause: "the reply broke off", status } : { judgement, body: Buffer.concat(kept).toString() };
    } catch (error) {
      return { cause: signal.aborted ? `no whole reply within ${client.timeoutSeconds} s` : reasonOf(error) };
    }
  }
}
