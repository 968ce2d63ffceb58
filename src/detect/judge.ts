import type { RequestFacts } from "../apis/request.js";
import type { Finish, OutputField, Recap, ReplyEvents, Sign, TextField } from "../wire/events.js";
import { Allowance } from "./allowance.js";
import { ChoiceReader } from "./choice.js";
import type { Evidence, TokenCounts } from "./evidence.js";
import { findAnomalies } from "./kinds.js";
import { detached, LIMITS, toLabel } from "./limits.js";
import type { Anomaly, Outcome, Report, Verdict } from "./report.js";
import { Effort } from "./schema/index.js";
import type { Vocabulary } from "./text/vocabulary.js";

export interface Circumstances {
  request: RequestFacts;
  stream: boolean;
  unreadable: boolean;
}

/** A reply's events in, a verdict for each choice out. */
export class ReplyJudge implements ReplyEvents {
  /** Names the limit that the reply has passed, if any. The caller then stops feeding it. */
  pastLimit: string | undefined;
  /** The first error that the reply carried, in the engine's words. It never reaches a span or a label. */
  failure: string | undefined;
  /** The upstream ended or broke the stream while the client was still there. */
  upstreamLeft = false;
  readonly allowance = new Allowance();
  private readonly choices = new Map<number, ChoiceReader>();
  private lastIndex = 0;
  private last: ChoiceReader | undefined;
  private id = "";
  private model = "";
  private fingerprint = "";
  private closed = false;
  private failed = false;
  private tokens: TokenCounts | undefined;

  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly elapsedMs: () => number,
  ) {}

  identify(id: string, model: string, fingerprint: string): void {
    this.fingerprint ||= toLabel(fingerprint);
    this.id ||= toLabel(id);
    this.model ||= toLabel(model);
  }

  text(choice: number, field: TextField, text: string): void {
    this.choice(choice)?.text(field, text);
  }

  callId(choice: number, call: number, id: string, opens: boolean): void {
    this.call(choice, call)?.addId(id, opens);
  }

  callName(choice: number, call: number, name: string): void {
    this.call(choice, call)?.addName(name);
  }

  callArguments(choice: number, call: number, json: string): void {
    if (this.call(choice, call)?.addArguments(json) === false)
      this.pastLimit ??= "a tool call's arguments are too large";
  }

  sign(choice: number, sign: Sign): void {
    this.choice(choice)?.sign(sign);
  }

  violation(choice: number, field: OutputField | undefined): void {
    this.choice(choice)?.violated(field);
  }

  recap(recap: Recap): void {
    this.choice(0)?.compareWith(recap);
  }

  output(choice: number, phase: "content" | "tool_call"): void {
    this.choice(choice)?.output(phase);
  }

  finish(choice: number, finish: Finish): void {
    this.choice(choice)?.finished(finish);
    if (finish.error !== undefined) this.keepMessage(finish.error);
  }

  usage(output: number, reasoning = 0): void {
    this.tokens = { output, reasoning };
  }

  fail(message: string): void {
    this.failed = true;
    this.keepMessage(message);
  }

  close(): void {
    this.closed = true;
  }

  /** For a reply that has ended. If it is not clean, it may still be judged against another request. */
  isClean(request: RequestFacts): boolean {
    const readers = [...this.choices.values()];
    const isClean = readers.every((reader) => findAnomalies(this.evidenceOf(reader, request)).length === 0);
    this.allowance.effort = new Effort();
    return isClean && readers.length > 0;
  }

  /** Call it once. An unreadable reply gets one verdict and no anomaly, since no rate counts it. */
  verdicts({ request, stream, unreadable }: Circumstances): Verdict[] {
    if (this.choices.size === 0) this.choice(0);
    const requestModel = toLabel(request.model);
    const model = this.model || requestModel || "unknown";
    const choices = [...this.choices].sort(([a], [b]) => a - b).slice(0, unreadable ? 1 : undefined);
    return choices.map(([choice, reader]) => {
      let outcome: Outcome = "unreadable";
      let anomalies: Anomaly[] = [];
      if (!unreadable) {
        const evidence = this.evidenceOf(reader, request);
        outcome = evidence.outcome;
        anomalies = findAnomalies(evidence);
      }
      const { offersTools: tools, thinking } = request;
      const transitions = reader.phases.end();
      const reason = reader.finish?.reason ?? "";
      const api = request.api.id;
      const upstream = "default";
      const report: Report = { api, model, upstream, stream, choice, tools, thinking, outcome, anomalies, transitions };
      if (this.fingerprint !== "") report.fingerprint = this.fingerprint;
      if (this.id !== "") report.responseId = this.id;
      return {
        report,
        requestModel,
        responseModel: this.model,
        responseId: this.id,
        finishReason: /^[\w.-]{0,40}$/.test(reason) ? reason : "other",
      };
    });
  }

  /** Repair asks before the verdict does, so asking twice must give the same answer. */
  protected evidenceOf(reader: ChoiceReader, request: RequestFacts): Evidence {
    const { failed, closed, upstreamLeft } = this;
    const tokens = this.choices.size === 1 ? this.tokens : undefined;
    const isSurplus =
      this.choices.size > request.maxChoices && [...this.choices.values()].indexOf(reader) >= request.maxChoices;
    return reader.evidence({ request, failed, closed, upstreamLeft, tokens, isSurplus });
  }

  protected choice(index: number): ChoiceReader | undefined {
    if (index === this.lastIndex && this.last !== undefined) return this.last;
    let reader = this.choices.get(index);
    if (reader === undefined && this.choices.size === LIMITS.choices)
      this.pastLimit ??= "the reply has too many choices";
    else if (reader === undefined) {
      reader = new ChoiceReader(this.vocabulary, this.elapsedMs, this.allowance);
      this.choices.set(index, reader);
    }
    this.lastIndex = index;
    this.last = reader;
    return reader;
  }

  private keepMessage(message: string): void {
    this.failure ||= detached(message.slice(0, LIMITS.engineMessage));
  }

  private call(choice: number, index: number) {
    const call = this.choice(choice)?.call(index);
    if (call === undefined) this.pastLimit ??= "the reply has too many tool calls";
    return call;
  }
}
