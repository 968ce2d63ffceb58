// Decides what to mend in one choice. It reads through the watcher's own ChoiceReader, so a reply is read once, and
// whatever the detector takes for a mention is never touched.

import type { Addition } from "../../apis/writing.js";
import type { ChoiceReader } from "../../detect/choice.js";
import type { Evidence } from "../../detect/evidence.js";
import type { Kind } from "../../detect/kinds.js";
import type { Refusal, Treatment } from "../../detect/report.js";
import type { TextField } from "../../wire/events.js";
import type { Draft } from "../draft.js";
import { MARKUP_KIND } from "./call-tracker.js";
import { EngineCalls } from "./engine-calls.js";
import { FieldPlan } from "./field-plan.js";
import { FinalMends } from "./final-mends.js";
import type { Policy } from "./policy.js";

export class ChoicePlan {
  readonly drafts: Record<TextField, Draft>;
  /** Nothing more will be planned, and nothing need wait. */
  settled = false;
  private readonly fields: Record<TextField, FieldPlan>;
  private readonly engineCalls = new EngineCalls();
  private writing: TextField | undefined;
  /** The last answer of `passesPlainText`, which is asked at every write and holds until more text comes. */
  private passes = false;
  private finalMends: FinalMends | undefined;

  constructor(
    private readonly policy: Policy,
    private readonly reader: ChoiceReader,
  ) {
    const reasoning = new FieldPlan("reasoning", reader, policy);
    const content = new FieldPlan("content", reader, policy);
    this.fields = { reasoning, content };
    this.drafts = { reasoning: reasoning.draft, content: content.draft };
    reader.onMarker = (field, hit, exposed) => {
      if (!this.settled) this.fields[field].onMarker(hit, exposed);
    };
  }

  /** The engine's own calls must wait for `finish`, since their arguments may change. */
  get holdsCalls(): boolean {
    return !this.settled && this.policy.request.offersTools && this.policy.mends("invalid_tool_arguments");
  }

  text(field: TextField, text: string): void {
    this.passes = false;
    this.drafts[field].add(text);
    this.reader.text(field, text);
    if (this.settled) return;
    if (field !== this.writing && text.trim() !== "") this.turnTo(field);
    this.writing ??= field;
    this.fields[field].advance(false);
  }

  /** A piece of one of the engine's own calls has come. The reader has it already. */
  call(index: number, name: string, json: string): void {
    if (this.holdsCalls) this.engineCalls.add(index, name, json);
    this.output();
  }

  output(): void {
    if (!this.settled) this.turnTo(undefined);
  }

  /** How much of a field can be sent now. */
  safeLength(field: TextField): number {
    return this.settled || field !== this.writing ? this.drafts[field].length : this.fields[field].safeLength;
  }

  /** Whether text with no character that starts a marker may go out before the plan has seen it. */
  passesPlainText(field: TextField): boolean {
    if (this.settled || field !== this.writing) return this.settled;
    this.passes ||= this.fields[field].passesPlainText;
    return this.passes;
  }

  /** `kinds` are all that the detector found. `whole`: the reply is not a stream. */
  finish(evidence: Evidence, kinds: readonly Kind[], whole: boolean): Addition | undefined {
    if (this.settled) return undefined;
    const { policy, reader, fields, engineCalls } = this;
    fields.reasoning.advance(true);
    fields.content.advance(true);
    this.finalMends = new FinalMends({ policy, reader, fields, engineCalls }, evidence, kinds, whole);
    this.settle();
    const { addition } = this.finalMends;
    return Object.keys(addition).length > 0 ? addition : undefined;
  }

  /** Leaves whatever was in doubt as it is. */
  settle(): void {
    this.settled = true;
    for (const draft of Object.values(this.drafts)) draft.endEdits();
  }

  /** Whether the markup that the detector found in a field is only shown, and not meant as a call. */
  isQuoted(field: TextField, evidence: Evidence): boolean {
    const markup = evidence[field].leaks.find(({ role }) => role === "tool");
    if (this.finalMends?.refused.get(MARKUP_KIND[field]) === "quoted") return true;
    return markup !== undefined && this.fields[field].doubtAbout(markup.offset) === "quoted";
  }

  treatment(): Treatment {
    const mended = new Set<Kind>();
    const refused = new Map<Kind, Refusal>(this.finalMends?.refused);
    for (const { edits, late, isFrozen } of Object.values(this.drafts)) {
      for (const kind of late) refused.set(kind, "too_late");
      for (const { kind } of edits) {
        if (!isFrozen) mended.add(kind);
        else if (!this.finalMends?.mended.has(kind)) refused.set(kind, "not_allowed");
      }
    }
    return {
      mended: [...new Set([...mended, ...(this.finalMends?.mended ?? [])])],
      cured: this.finalMends?.cured ?? [],
      refused: [...refused].map(([kind, reason]) => ({ kind, reason })),
    };
  }

  /** Nothing in a field can wait once something else has come, or that would have to wait behind it. */
  private turnTo(next: TextField | undefined): void {
    const { writing } = this;
    this.writing = next;
    if (writing === undefined) return;
    if (this.reader[writing].pendingFrom < Infinity) this.reader[writing].end();
    this.fields[writing].advance(true);
    this.fields[writing].calls.interrupt();
  }
}
