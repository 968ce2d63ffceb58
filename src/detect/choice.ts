import type { RequestFacts } from "../apis/request.js";
import type { Finish, TextField } from "../wire/events.js";
import { Allowance } from "./allowance.js";
import { JsonAnswer } from "./answer.js";
import { BareCall } from "./calls/bare-call.js";
import { CallReader } from "./calls/call.js";
import { CumulativeCheck } from "./cumulative.js";
import type { Evidence, TokenCounts } from "./evidence.js";
import { LIMITS } from "./limits.js";
import { Loops } from "./loops/loops.js";
import { type End, metStop, outcomeOf } from "./outcome.js";
import { PhaseTracker } from "./phases.js";
import { Echo } from "./text/echo.js";
import { FieldReader, type Hit } from "./text/field.js";
import { textEvidence } from "./text/leaks.js";
import type { Vocabulary } from "./text/vocabulary.js";

export interface ReplyEnd {
  request: RequestFacts;
  failed: boolean;
  closed: boolean;
  /** The upstream ended or broke a stream while the client was still there. */
  upstreamLeft?: boolean;
  tokens?: TokenCounts;
}

const NO_TOKENS: TokenCounts = { output: 0, reasoning: 0 };
/** A reply that is all thought still spends up to this many tokens outside it, on its tags and its end. */
const TOKENS_AROUND_THOUGHT = 4;

/** Everything that is kept of one choice while it streams. */
export class ChoiceReader {
  readonly phases: PhaseTracker;
  finish: Finish | undefined;
  /** Repair listens here. */
  onMarker: ((field: TextField, hit: Hit, exposed: boolean) => void) | undefined;
  /** Repair itself made the content repeat the reasoning. */
  echoIsMarked = false;
  ranServerTool = false;
  hasUntypedArguments = false;
  readonly reasoning: FieldReader;
  readonly content: FieldReader;
  private readonly echo = new Echo();
  private readonly bareCall = new BareCall();
  private readonly loops = new Loops();
  private readonly answer: JsonAnswer;
  private readonly cumulative = { reasoning: new CumulativeCheck(), content: new CumulativeCheck() };
  private lateText: TextField | undefined;
  private calls: Map<number, CallReader> | undefined;
  private hasOtherOutput = false;
  private contentBytes = 0;
  private contentIsNewlines = true;
  private writing: TextField | undefined;

  constructor(
    private readonly vocabulary: Vocabulary,
    elapsedMs: () => number,
    private readonly allowance = new Allowance(),
  ) {
    const { echo, bareCall } = this;
    this.answer = new JsonAnswer(allowance);
    this.phases = new PhaseTracker(elapsedMs);
    this.reasoning = new FieldReader(vocabulary, {
      plain: (text, from, to) => echo.reasoning(text, from, to),
      marker: (hit, exposed) => this.onMarker?.("reasoning", hit, exposed),
    });
    this.content = new FieldReader(vocabulary, {
      plain(text, from, to) {
        echo.content(text, from, to);
        if (bareCall.possible) bareCall.push(text, from, to);
      },
      marker: (hit, exposed) => this.onMarker?.("content", hit, exposed),
    });
  }

  /** The text so far is a loop beyond doubt, and not copies that were asked for, so the reply may be cut. */
  isLooping(request: RequestFacts): boolean {
    return this.loops.isCertainFor(request);
  }

  text(field: TextField, text: string): void {
    if (field !== this.writing) this.turnTo(field);
    this.loops.text(field, text);
    (field === "content" ? this.cumulative.content : this.cumulative.reasoning).push(text);
    if (field === "content") {
      this.answer.push(text);
      this.contentBytes += Buffer.byteLength(text);
      this.contentIsNewlines &&= !/[^\r\n]/.test(text);
    }
    if (this.finish !== undefined && text.trim() !== "") this.lateText ??= field;
    if ((field === "content" ? this.content : this.reasoning).push(text)) this.phases.enter(field);
  }

  /** Undefined past the limit. */
  call(index: number): CallReader | undefined {
    this.turnTo(undefined);
    this.phases.enter("tool_call");
    this.calls ??= new Map();
    let call = this.calls.get(index);
    const isNew = call === undefined;
    if (call === undefined) {
      if (this.calls.size === LIMITS.callsPerChoice) return undefined;
      call = new CallReader(this.vocabulary, this.allowance);
      this.calls.set(index, call);
    }
    this.loops.call(call, isNew);
    return call;
  }

  output(phase: "content" | "tool_call"): void {
    this.turnTo(undefined);
    this.phases.enter(phase);
    this.hasOtherOutput = true;
  }

  finished(finish: Finish): void {
    // Some gateways add a `stop` of their own after the engine's reason.
    if (this.finish === undefined || finish.ending !== "stop") this.finish = finish;
  }

  evidence({ request, failed, closed, upstreamLeft = false, tokens = NO_TOKENS }: ReplyEnd): Evidence {
    const { reasoning, content, finish, hasOtherOutput, contentBytes } = this;
    const atTokenLimit = tokens.output >= (request.maxTokens ?? Infinity);
    for (const field of ["reasoning", "content"] as const) {
      if (this[field].end() && this.writing === field) this.phases.enter(field);
    }
    const last = content.visibleFrom >= 0 || content.trailing.length > 0 ? content : reasoning;
    const hasContent = content.visibleFrom >= 0;
    const calls = [...(this.calls?.values() ?? [])];
    const end: End = {
      atTokenLimit,
      hasAnswer: hasContent || (hasOtherOutput && !this.ranServerTool) || calls.some((call) => call.isWhole),
      finish,
      failed,
      closed,
      hasOutput: hasContent || hasOtherOutput || this.calls !== undefined,
      inContent: hasContent && this.calls === undefined,
      endsInEos: last.trailing.some(({ marker }) => marker.roles[0] === "eos"),
    };
    const outcome = outcomeOf(end, request, this.vocabulary);
    const completed = outcome === "completed";
    const schema = completed && hasContent && calls.length === 0 ? request.answerSchema : undefined;
    // vLLM can watch for loops itself, and says so when it ends one.
    const engineSawLoop = finish?.reason === "repetition" ? {} : undefined;
    return {
      request,
      outcome,
      ending: finish?.ending,
      failed: failed || finish?.error !== undefined,
      metOwnLimit: atTokenLimit || metStop(end, request, this.vocabulary),
      wasCut: upstreamLeft && finish === undefined && !closed && !failed,
      tokens,
      thoughtClosed:
        (contentBytes > 0 && this.contentIsNewlines) ||
        (tokens.reasoning > 0 && tokens.output - tokens.reasoning > TOKENS_AROUND_THOUGHT),
      contentBytes,
      reasoning: textEvidence(reasoning, { request, completed, isLast: last === reasoning }),
      content: textEvidence(content, { request, completed, isLast: last === content }),
      calls: calls.map((call) => call.evidence(request, completed)),
      hasOtherOutput,
      ranServerTool: this.ranServerTool,
      answerFault: schema && this.answer.against(schema),
      loop: this.loops.place(request, !completed || atTokenLimit) ?? engineSawLoop,
      violationIn: this.violation(request),
      contentEchoesReasoning: this.echo.found && !this.echoIsMarked,
      bareCallTo: this.bareCall.tool,
    };
  }

  private violation({ api }: RequestFacts): Evidence["violationIn"] {
    if (this.hasUntypedArguments) return "tool_call";
    if (this.cumulative.reasoning.found) return "reasoning";
    if (this.cumulative.content.found) return "content";
    return api.finishesEarly ? undefined : this.lateText;
  }

  /** Text that the scanner still holds came before whatever comes next, and so does its phase. */
  private turnTo(field: TextField | undefined): void {
    if (this.writing !== undefined && this[this.writing].holdsText) {
      this.phases.enter(this.writing);
      if (this.writing === "reasoning") this.echo.foresee(this.reasoning.held);
    }
    this.writing = field;
  }
}
