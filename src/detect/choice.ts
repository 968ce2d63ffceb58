import type { RequestFacts } from "../apis/request.js";
import type { Finish, OutputField, Recap, Sign, TextField } from "../wire/events.js";
import { Allowance } from "./allowance.js";
import { JsonAnswer } from "./answer.js";
import { BareCall } from "./calls/bare-call.js";
import { CallReader, haveSameArguments } from "./calls/call.js";
import { CumulativeCheck } from "./cumulative.js";
import type { Evidence, Place, TokenCounts } from "./evidence.js";
import { LIMITS } from "./limits.js";
import { Loops } from "./loops/loops.js";
import { type End, metStop, outcomeOf } from "./outcome.js";
import { PhaseTracker } from "./phases.js";
import { Echo } from "./text/echo.js";
import { FieldReader, type Hit } from "./text/field.js";
import { textEvidence } from "./text/leaks.js";
import type { Vocabulary } from "./text/vocabulary.js";
import { TextSize } from "./text-size.js";

export interface ReplyEnd {
  request: RequestFacts;
  failed: boolean;
  closed: boolean;
  /** The upstream ended or broke a stream while the client was still there. */
  upstreamLeft?: boolean;
  tokens?: TokenCounts;
  /** The reply has more choices than were asked for, and this is one too many. */
  isSurplus?: boolean;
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
  private readonly sizes = { reasoning: new TextSize(), content: new TextSize() };
  private signs: readonly Sign[] = [];
  private violation: Place | undefined;
  private recapDiffersIn: OutputField | undefined;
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

  get ranServerTool(): boolean {
    return this.signs.includes("server_tool");
  }

  text(field: TextField, text: string): void {
    if (field !== this.writing) this.turnTo(field);
    this.loops.text(field, text);
    (field === "content" ? this.cumulative.content : this.cumulative.reasoning).push(text);
    (field === "content" ? this.sizes.content : this.sizes.reasoning).add(text);
    if (field === "content") this.answer.push(text);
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

  sign(sign: Sign): void {
    if (!this.signs.includes(sign)) this.signs = [...this.signs, sign];
  }

  violated(field: OutputField | undefined): void {
    this.violation ??= field ? { field } : {};
  }

  compareWith({ reasoning, content, calls }: Recap): void {
    const { sizes } = this;
    const streamed = [...(this.calls?.values() ?? [])];
    if (!sizes.content.equals(content)) this.recapDiffersIn = "content";
    else if (!reasoning.some((text) => sizes.reasoning.equals(text))) this.recapDiffersIn = "reasoning";
    else if (!haveSameArguments(streamed, calls)) this.recapDiffersIn = "tool_call";
  }

  finished(finish: Finish): void {
    // Some gateways add a `stop` of their own after the engine's reason.
    if (this.finish === undefined || finish.ending !== "stop") this.finish = finish;
  }

  evidence(reply: ReplyEnd): Evidence {
    const { request, failed, closed, upstreamLeft = false, tokens = NO_TOKENS } = reply;
    const { reasoning, content, finish, hasOtherOutput, ranServerTool, signs } = this;
    const { bytes: contentBytes, isNewlines } = this.sizes.content;
    const atTokenLimit = tokens.output >= (request.maxTokens ?? Infinity);
    for (const field of ["reasoning", "content"] as const) {
      if (this[field].end() && this.writing === field) this.phases.enter(field);
    }
    const last = content.visibleFrom >= 0 || content.trailing.length > 0 ? content : reasoning;
    const hasContent = content.visibleFrom >= 0;
    const calls = [...(this.calls?.values() ?? [])];
    const end: End = {
      atTokenLimit,
      hasAnswer: hasContent || (hasOtherOutput && !ranServerTool) || calls.some((call) => call.isWhole),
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
        (contentBytes > 0 && isNewlines) ||
        (tokens.reasoning > 0 && tokens.output - tokens.reasoning > TOKENS_AROUND_THOUGHT),
      contentBytes,
      reasoning: textEvidence(reasoning, { request, completed, isLast: last === reasoning }),
      content: textEvidence(content, { request, completed, isLast: last === content }),
      calls: calls.map((call) => call.evidence(request, completed)),
      hasOtherOutput,
      ranServerTool,
      signs,
      answerFault: schema && this.answer.against(schema),
      loop: this.loops.place(request, !completed || atTokenLimit) ?? engineSawLoop,
      gibberish: this.loops.gibberish(request),
      violation: this.violationOf(reply),
      contentEchoesReasoning: this.echo.found,
      bareCallTo: this.bareCall.tool,
    };
  }

  private violationOf({ request, closed, failed, upstreamLeft, isSurplus }: ReplyEnd): Place | undefined {
    const { api } = request;
    const { finish } = this;
    if (this.violation) return this.violation;
    if (this.cumulative.reasoning.found) return { field: "reasoning" };
    if (this.cumulative.content.found) return { field: "content" };
    if (this.lateText && !api.finishesEarly) return { field: this.lateText };
    if (failed) return undefined;
    // A call that the limit cut is of no use to the client, whatever the last event makes of it.
    if (this.recapDiffersIn && !(this.recapDiffersIn === "tool_call" && finish?.ending !== "stop"))
      return { field: this.recapDiffersIn };
    const lacksEndMark = api.needsEndMark && upstreamLeft && finish !== undefined && !closed;
    return lacksEndMark || (isSurplus && api.id === "chat") ? {} : undefined;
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
