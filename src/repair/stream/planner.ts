import type { RequestFacts } from "../../apis/request.js";
import { type Addition, signsReasoning } from "../../apis/writing.js";
import type { Evidence } from "../../detect/evidence.js";
import { ReplyJudge } from "../../detect/judge.js";
import { findAnomalies, type Kind } from "../../detect/kinds.js";
import type { Treatment } from "../../detect/report.js";
import type { Finish, TextField } from "../../wire/events.js";
import { objectOf } from "../../wire/json.js";
import type { Job, Mending } from "../mending.js";
import { ChoicePlan } from "../planning/choice-plan.js";
import type { Policy } from "../planning/policy.js";

/** What one frame has brought. */
export interface Contents {
  /** `start` is the text's place in its draft. */
  texts: { choice: number; field: TextField; start: number; text: string }[];
  /** Pieces of the engine's own calls. `json` is empty for a name. */
  calls?: { choice: number; call: number; json: string }[];
  finishes?: number[];
  hasOtherOutput?: boolean;
  failed?: boolean;
}

export interface Conclusion {
  evidence: Evidence;
  kinds: Kind[];
  addition: Addition | undefined;
}

/** The watcher's judge, which also keeps a plan for each choice and notes what each frame holds. */
export class Planner extends ReplyJudge {
  /** The events that come now are of frames that have gone out already. It is told their text. */
  passing: ((text: string) => void) | undefined;
  /** Characters that the plans keep for the life of the reply. */
  keptText = 0;
  readonly conclusions = new Map<number, Conclusion>();
  readonly names: string[];
  private readonly request: RequestFacts;
  /** Null for a choice that is not mended. */
  private readonly plans = new Map<number, ChoicePlan | null>();
  private contents: Contents = { texts: [] };
  private replyId = "";
  private hasUsage = false;
  private plansMore = true;
  private isStopped = false;

  /** `onFault` is told of a plan that failed, and must call `stop`. */
  constructor(
    private readonly mending: Mending,
    private readonly job: Job,
    elapsedMs: () => number,
    private readonly onFault: (error: unknown) => void,
  ) {
    super(mending.setup.vocabulary, elapsedMs);
    this.request = job.request;
    this.names = [job.request.model];
  }

  get hasSeveralChoices(): boolean {
    return this.plans.size > 1 || this.request.wantsSeveralChoices;
  }

  get loopIsCertain(): boolean {
    return this.plans.has(0) && this.choice(0)?.isLooping(this.request) === true;
  }

  get ranServerTool(): boolean {
    return this.plans.has(0) && this.choice(0)?.ranServerTool === true;
  }

  /** Only the usage, which the request asked for, can show that a thought with no answer had closed. */
  get awaitsUsage(): boolean {
    const isAskedFor = objectOf(this.request.body.stream_options).include_usage === true;
    return isAskedFor && !this.hasUsage && this.choiceIndexes.some((choice) => !this.hasAnswer(choice));
  }

  get choiceIndexes(): number[] {
    return [...this.plans.keys()];
  }

  override identify(id: string, model: string, fingerprint: string): void {
    super.identify(id, model, fingerprint);
    this.replyId ||= id;
    if (model !== "") this.names.push(model);
  }

  override usage(...args: Parameters<ReplyJudge["usage"]>): void {
    super.usage(...args);
    this.hasUsage = true;
  }

  override text(choice: number, field: TextField, text: string): void {
    const plan = this.planOf(choice);
    const draft = plan?.drafts[field];
    this.keptText += text.length;
    if (this.passing) {
      this.passing(text);
      if (draft) draft.sent = draft.length + text.length;
    } else if (!this.isStopped) this.contents.texts.push({ choice, field, start: draft?.length ?? 0, text });
    try {
      if (plan) plan.text(field, text);
      else super.text(choice, field, text);
    } catch (error) {
      if (!plan) throw error;
      this.onFault(error);
    }
  }

  override callName(...args: Parameters<ReplyJudge["callName"]>): void {
    super.callName(...args);
    this.noteCall(args[0], args[1], args[2], "");
  }

  override callArguments(choice: number, call: number, json: string): void {
    super.callArguments(choice, call, json);
    this.noteCall(choice, call, "", json);
  }

  override output(...args: Parameters<ReplyJudge["output"]>): void {
    super.output(...args);
    this.planOf(args[0])?.output();
    this.contents.hasOtherOutput = true;
  }

  override finish(choice: number, finish: Finish): void {
    super.finish(choice, finish);
    this.planOf(choice);
    if (!this.isStopped) this.contents.finishes = [...(this.contents.finishes ?? []), choice];
  }

  override fail(message: string): void {
    super.fail(message);
    this.contents.failed = true;
  }

  /** What has come since the last call. */
  take(): Contents {
    const { contents } = this;
    this.contents = { texts: [] };
    return contents;
  }

  /** A frame has gone out, so its text can no longer be edited. */
  markSent({ texts }: Contents): void {
    for (const { choice, field, start, text } of texts) {
      const draft = this.planOf(choice)?.drafts[field];
      if (draft) draft.sent = start + text.length;
    }
  }

  /** After `conclude`: whether the first choice's markup of this kind is only shown. */
  isQuoted(kind: Kind): boolean {
    const evidence = this.conclusions.get(0)?.evidence;
    const field = kind === "tool_markup_in_reasoning" ? "reasoning" : "content";
    return evidence !== undefined && this.planOf(0)?.isQuoted(field, evidence) === true;
  }

  planOf(choice: number): ChoicePlan | null {
    const known = this.plans.get(choice);
    const reader = known === undefined && !this.isStopped ? this.choice(choice) : undefined;
    if (reader === undefined) return known ?? null;
    const { mending, request } = this;
    const kinds = this.plansMore ? mending.among(mending.kinds, this.names) : [];
    const policy: Policy = {
      vocabulary: mending.setup.vocabulary,
      request,
      mends: (kind) => kinds.includes(kind),
      allowsTool: (name) => mending.allowsTool(name),
      replyId: this.replyId,
      hasSignedReasoning: signsReasoning(request.body, this.replyId),
    };
    // Retry asks whether markup is quoted, so it needs a plan even where nothing is mended.
    const plan = kinds.length > 0 || this.job.mayRetry ? new ChoicePlan(policy, reader) : null;
    if (kinds.length === 0) plan?.settle();
    this.plans.set(choice, plan);
    return plan;
  }

  /** Whether the client has something to go on with, whatever the usage that may still come says. */
  hasAnswer(choice: number): boolean {
    const phase = this.choice(choice)?.phases.current;
    return phase === "content" || phase === "tool_call";
  }

  conclude(choice: number, whole: boolean): Conclusion | undefined {
    const plan = this.planOf(choice);
    const reader = this.choice(choice);
    if (this.conclusions.has(choice) || reader === undefined) return this.conclusions.get(choice);
    const evidence = this.evidenceOf(reader, this.request);
    const kinds = findAnomalies(evidence).map(({ kind }) => kind);
    const addition = plan && !plan.settled ? plan.finish(evidence, kinds, whole) : undefined;
    plan?.settle();
    return this.conclusions.set(choice, { evidence, kinds, addition }).get(choice);
  }

  /** Whatever is in doubt stays as it is. */
  settle(): void {
    this.plansMore = false;
    for (const plan of this.plans.values()) plan?.settle();
  }

  /** From here on it only judges. */
  stop(): void {
    for (const choice of this.plans.keys()) {
      const reader = this.choice(choice);
      if (reader) reader.onMarker = undefined;
    }
    this.isStopped = true;
    this.passing = undefined;
    this.plans.clear();
  }

  /** Adds to what another repairer of the same reply may have done. A mend counts only if it `wasDelivered`. */
  addTreatmentsTo(treatments: Map<number, Treatment>, wasDelivered: boolean): void {
    for (const [choice, plan] of this.plans) {
      if (plan === null) continue;
      const { refused, ...made } = plan.treatment();
      const { mended = [], cured = [] } = wasDelivered ? made : {};
      const other = treatments.get(choice);
      treatments.set(choice, {
        mended: [...new Set([...(other?.mended ?? []), ...mended])],
        cured: [...(other?.cured ?? []), ...cured],
        refused: other?.refused.length ? other.refused : refused,
      });
    }
  }

  private noteCall(choice: number, call: number, name: string, json: string): void {
    this.planOf(choice)?.call(call, name, json);
    this.keptText += json.length;
    if (this.passing) this.passing(json);
    else if (!this.isStopped) this.contents.calls = [...(this.contents.calls ?? []), { choice, call, json }];
  }
}
