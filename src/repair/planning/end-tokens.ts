// End-of-sequence tokens that reached the text. Only those that end it are removed: one inside an answer may be part
// of a template, a diff or a table.
import type { TextEvidence } from "../../detect/text/evidence.js";
import type { FieldReader } from "../../detect/text/field.js";
import { promptQuotes } from "../../detect/text/leaks.js";
import { nameOf } from "../../detect/text/vocabulary.js";
import type { Draft } from "../draft.js";
import { endOf, isPhrase, type Sighting } from "./marker-queue.js";
import type { Policy } from "./policy.js";

const KIND = "eos_leak";
const MAX_RUN = 256;
const CONTEXT = 32;
const FINISHED_SENTENCE = /[\p{Sentence_Terminal}…\p{Extended_Pictographic}][\p{M}\p{Pe}\p{Pf}"'*_]*$/u;

/** Whether a token after this text is the last word of its sentence, as in "Qwen's token is <|im_end|>". */
function isLastWord(before: string): boolean {
  if (/[:：]\s+$/.test(before)) return true;
  return /\S[^\S\n]+$/.test(before) && !FINISHED_SENTENCE.test(before.trimEnd());
}

export class EndTokens {
  /** The tokens that have come since the last visible character. */
  private run: Sighting[] = [];

  constructor(
    private readonly draft: Draft,
    private readonly reader: FieldReader,
    private readonly policy: Policy,
  ) {}

  /** A token waits until more text shows that it is inside the answer. */
  get holdFrom(): number {
    const [first] = this.run;
    return first !== undefined && first.offset >= this.reader.visibleTo ? first.offset : Infinity;
  }

  /** Takes any marker. */
  marker(hit: Sighting): void {
    const { roles } = hit.marker;
    const { mends, request } = this.policy;
    if (!roles.includes("eos") || roles.includes("tool") || !mends(KIND) || request.keepsEos) return;
    if (this.holdFrom === Infinity) this.run = [];
    if (this.run.length < MAX_RUN) this.run.push(hit);
  }

  /** The field's text has ended, so those that are leaks however the reply ends can go. Any before `from` are data. */
  dropCertain(from: number): void {
    this.drop(({ exposed, offset, seen, marker: { origin, roles } }) => {
      return exposed && offset >= from && origin === "table" && roles.length === 1 && !isPhrase(seen);
    });
  }

  /** The reply has completed, and the detector has judged the others. */
  dropReported({ leaks }: TextEvidence): void {
    this.drop((hit) => leaks.some(({ role, marker }) => role === "eos" && marker === nameOf(hit.marker, hit.seen)));
  }

  private drop(isLeak: (hit: Sighting) => boolean): void {
    const { draft } = this;
    this.run = this.holdFrom === Infinity ? [] : this.run.filter(({ offset }) => offset >= draft.sent);
    // The detector reports a last token that the prompt quotes, but it may be the answer.
    const lastToStay = this.run.findLastIndex((hit, at) => {
      const after = draft.edited(endOf(hit), this.run[at + 1]?.offset).kept;
      return after.trim() !== "" || !(draft.drops(hit.offset) || isLeak(hit)) || promptQuotes(hit, this.policy.request);
    });
    let staysBefore = true;
    for (const [at, hit] of this.run.splice(lastToStay + 1).entries()) {
      const before = draft.slice(Math.max(0, hit.offset - CONTEXT), hit.offset);
      // A token on the line after one that stays goes on with the same list.
      staysBefore &&= isLastWord(before) || (at > 0 && before.endsWith("\n"));
      if (!staysBefore && !draft.drops(hit.offset)) draft.drop(hit.offset, endOf(hit), KIND);
    }
  }
}
