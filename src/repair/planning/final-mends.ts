// What can be decided only once a choice has finished: calls, a missing answer, and the opt-in kinds.

import { type Addition, isSigningProvider, type MadeCall } from "../../apis/writing.js";
import type { ChoiceReader } from "../../detect/choice.js";
import type { Evidence } from "../../detect/evidence.js";
import type { Kind } from "../../detect/kinds.js";
import type { Refusal } from "../../detect/report.js";
import type { Hit } from "../../detect/text/field.js";
import type { TextField } from "../../wire/events.js";
import { MARKUP_KIND } from "./call-tracker.js";
import type { EngineCalls } from "./engine-calls.js";
import type { FieldPlan } from "./field-plan.js";
import type { Policy } from "./policy.js";
import { fitsAsJson, insideOf } from "./structured.js";
import { toolCallsIn } from "./tool-calls.js";
import { suggestsCall } from "./tool-names.js";

const FIELDS = ["reasoning", "content"] as const;
const CURED_BY_A_CALL: readonly Kind[] = [
  ...Object.values(MARKUP_KIND),
  "misroute",
  "dropped_output",
  "empty_response",
  "tool_choice_ignored",
  "invalid_structured_output",
];
/** Only these are known to mean that the model chose to stop. */
const NORMAL_REASON = /^(?:stop|eos|eos_token|end_turn|completed|tool_calls|tool_use)$/i;

const endsTurn = ({ marker: { roles } }: Hit) =>
  roles[0] === "eos" && !roles.includes("think") && !roles.includes("tool");

interface PlannedChoice {
  policy: Policy;
  reader: ChoiceReader;
  fields: Record<TextField, FieldPlan>;
  engineCalls: EngineCalls;
}

export class FinalMends {
  readonly addition: Addition = {};
  /** The kinds that are mended by the addition, and not by an edit. */
  readonly mended = new Set<Kind>();
  readonly refused = new Map<Kind, Refusal>();

  /** `kinds` are all that the detector found. `whole`: the reply is not a stream. */
  constructor(
    private readonly choice: PlannedChoice,
    private readonly evidence: Evidence,
    private readonly kinds: readonly Kind[],
    private readonly whole: boolean,
  ) {
    const { addition } = this;
    this.dropLastTokens();
    if (this.isUnanswered) {
      const calls = this.makeCalls("content") ?? this.makeCalls("reasoning");
      if (calls) addition.calls = calls;
      else if (choice.fields.content.thought.move) this.giveBack();
      else if (this.wants("misroute")) this.promote();
    }
    if (!addition.calls) this.explainLeaks();
    if (this.wants("invalid_tool_arguments")) this.mendArguments();
    if (this.wants("invalid_structured_output") && !addition.calls) this.mendStructure();
    if (this.wants("finish_reason_mismatch")) this.mendEnding();
  }

  /** The kinds that have no mend of their own, and that the client no longer suffers. */
  get cured(): Kind[] {
    const { fields, reader } = this.choice;
    const isGone = (field: TextField) =>
      reader[field].hits.every(
        ({ marker, offset }) => !marker.roles.includes("control") || fields[field].draft.drops(offset),
      );
    return this.kinds.filter((kind) => {
      if (kind === "missing_reasoning") return fields.content.thought.move !== undefined;
      if (kind === "control_token_leak") return FIELDS.every(isGone);
      return this.addition.calls !== undefined && CURED_BY_A_CALL.includes(kind);
    });
  }

  private wants(kind: Kind): boolean {
    return this.kinds.includes(kind) && this.choice.policy.mends(kind);
  }

  private get isUnanswered(): boolean {
    return this.evidence.calls.length === 0 && !this.evidence.hasOtherOutput;
  }

  private get stoppedNormally(): boolean {
    const { finish } = this.choice.reader;
    if (finish === undefined || this.evidence.outcome !== "completed") return false;
    return NORMAL_REASON.test(finish.reason) && typeof finish.stopString !== "string";
  }

  private get thoughtClosed(): boolean {
    const { policy, fields } = this.choice;
    // These sign only a thought that has ended. The request's `include` tells nothing: clients send it to every engine.
    if (isSigningProvider(policy.replyId)) return true;
    // A parser writes content only once it has left the thought, even if that content is a token that we remove.
    return this.evidence.thoughtClosed || /[^ ]/.test(fields.content.draft.slice(0));
  }

  private dropLastTokens(): void {
    if (!this.wants("eos_leak") || this.evidence.outcome !== "completed") return;
    for (const field of FIELDS) this.choice.fields[field].endTokens.dropReported(this.evidence[field]);
  }

  private makeCalls(field: TextField): MadeCall[] | undefined {
    const kind = MARKUP_KIND[field];
    const { calls, draft } = this.choice.fields[field];
    const block = calls.candidate;
    if (block?.markup === undefined || block.failure !== undefined || !calls.makesCalls) return undefined;
    const made = block.refusal ?? this.doubtAbout(field, block.from) ?? toolCallsIn(block.markup, this.choice.policy);
    if (typeof made !== "string") {
      if (!draft.dropRest(block.from, kind)) return undefined;
      this.mended.add(kind);
      return made;
    }
    // Bare JSON that names no tool of the request's is an ordinary answer.
    if (!block.markup.isBare || this.wants(kind)) this.refused.set(kind, made);
    return undefined;
  }

  private doubtAbout(field: TextField, from: number): Refusal | undefined {
    if (!this.stoppedNormally) return "incomplete";
    if (field === "reasoning" && !this.evidence.content.blank) return "mused";
    // What follows the end of its turn is a conversation that the model has made up.
    if (this.choice.reader[field].hits.some((hit) => hit.offset < from && endsTurn(hit))) return "mused";
    return this.choice.fields[field].doubtAbout(from);
  }

  /** A think block in content that never closed is a misroute, which the engine has left to us. */
  private giveBack(): void {
    const { draft, thought, answerFrom } = this.choice.fields.content;
    const { move } = thought;
    if (!move || answerFrom !== undefined) return;
    const content = draft.edited(move.from).moved;
    const mayAnswer = thought.isOpen && this.choice.policy.mends("misroute");
    const reason = mayAnswer ? this.reasonNotToAnswer("content", content, move.from) : "incomplete";
    // The thought has moved, but the client is left without an answer.
    if (reason) return void this.refused.set("think_marker_leak", reason);
    if (this.whole) draft.cancel(move);
    else Object.assign(this.addition, { content, repeatsReasoning: true });
  }

  private promote(): void {
    const { draft, thought } = this.choice.fields.reasoning;
    const from = thought.closedAt ?? 0;
    const content = draft.edited(from).kept;
    const reason = this.thoughtClosed ? "malformed" : this.reasonNotToAnswer("reasoning", content, 0);
    if (reason) return void this.refused.set("misroute", reason);
    // A stream cannot take its reasoning back.
    const moves = this.whole && !draft.isFrozen;
    if (moves) draft.dropRest(from, "misroute");
    Object.assign(this.addition, { content, repeatsReasoning: !moves });
    this.mended.add("misroute");
  }

  /** Why a thought, which starts at an offset of a field, is not the answer. */
  private reasonNotToAnswer(field: TextField, thought: string, from: number): Refusal | undefined {
    const { policy, reader, fields } = this.choice;
    const { request } = policy;
    const { ending, metOwnLimit } = this.evidence;
    if (!this.stoppedNormally || ending !== "stop" || metOwnLimit || thought.trim() === "") return "incomplete";
    // A thought that ends in a loop or in token salad never came to an answer.
    if (this.kinds.includes("repetition_loop") || this.kinds.includes("gibberish")) return "incomplete";
    if (request.forcesCall) return "not_allowed";
    // With tools on offer, even markup that is excused as a mention may be a call.
    const mayBeCall = request.offersTools
      ? fields[field].lastToolMarker >= from || suggestsCall(thought, (name) => request.tool(name) !== undefined)
      : reader[field].hits.some(({ marker }) => marker.roles.includes("tool"));
    return mayBeCall ? "malformed" : undefined;
  }

  /** Gives a reason for each kind of leak that stays. */
  private explainLeaks(): void {
    const { fields, policy, reader } = this.choice;
    const explain = (kind: Kind, reason: Refusal) => {
      if (this.wants(kind) && !this.refused.has(kind)) this.refused.set(kind, reason);
    };
    for (const field of FIELDS) {
      const { calls, draft } = fields[field];
      const isAllowed = policy.request.offersTools && (this.isUnanswered || field === "reasoning");
      const reason = calls.candidate?.refusal ?? calls.candidate?.failure ?? "malformed";
      explain(MARKUP_KIND[field], isAllowed ? reason : "not_allowed");
      if (reader[field].hits.some((hit) => endsTurn(hit) && !draft.drops(hit.offset))) explain("eos_leak", "quoted");
    }
    const planned = FIELDS.flatMap((field) => {
      const { edits, late } = fields[field].draft;
      return [...edits.map(({ kind }) => kind), ...late];
    });
    if (!planned.includes("eos_leak")) explain("eos_leak", "quoted");
    if (!planned.includes("think_marker_leak"))
      explain("think_marker_leak", policy.hasSignedReasoning ? "not_allowed" : "quoted");
  }

  private mendArguments(): void {
    const mended = this.choice.engineCalls.mended(this.choice.policy.request);
    if (mended) {
      this.addition.arguments = mended;
      this.mended.add("invalid_tool_arguments");
    } else this.refused.set("invalid_tool_arguments", "schema");
  }

  private mendStructure(): void {
    const kind = "invalid_structured_output";
    const { draft, answerFrom = 0, holdsAnswer } = this.choice.fields.content;
    const schema = this.choice.policy.request.answerSchema ?? {};
    const answer = draft.edited(0).kept + (this.addition.content ?? "");
    // A thought or a token was all that was wrong with it.
    if (fitsAsJson(answer, schema)) return void this.mended.add(kind);
    const end = this.choice.reader.content.visibleTo;
    const inside = holdsAnswer ? insideOf(draft.slice(answerFrom, end)) : undefined;
    if (inside === undefined) return void this.refused.set(kind, "malformed");
    const [from, to] = [answerFrom + inside.from, answerFrom + inside.to];
    if (!fitsAsJson(draft.edited(from, to).kept, schema)) this.refused.set(kind, "schema");
    else if (draft.drop(answerFrom, from, kind)) draft.dropRest(to, kind);
  }

  private mendEnding(): void {
    const kind = "finish_reason_mismatch";
    const { addition, evidence } = this;
    // A client runs what `tool_calls` announces, so a broken call keeps its `stop`.
    if (this.kinds.includes("malformed_tool_call")) return void this.refused.set(kind, "malformed");
    if (!addition.calls) addition.ending = evidence.calls.length > 0 ? "tool_calls" : "stop";
    this.mended.add(kind);
  }
}
