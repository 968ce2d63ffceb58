// Think markers that reached the text: a block that starts the content, a lone closer, or a stray in reasoning.
import type { ChoiceReader } from "../../detect/choice.js";
import { promptQuotes } from "../../detect/text/leaks.js";
import { opensQuote, QUOTE_REACH } from "../../detect/text/quoting/before.js";
import { FAMILIES } from "../../dialects/families.js";
import type { TextField } from "../../wire/events.js";
import type { Draft, Edit } from "../draft.js";
import { endOf, isPhrase, type Sighting } from "./marker-queue.js";
import type { Policy } from "./policy.js";

const KIND = "think_marker_leak";
const PHRASE_OPENERS = FAMILIES.flatMap(({ thinkOpen = [] }) => thinkOpen).filter(isPhrase);

const arePartners = (opener: string, closer: string) =>
  FAMILIES.some(({ thinkOpen, thinkClose }) => thinkOpen?.includes(opener) && thinkClose?.includes(closer));

/** No family uses it for anything else, and it is not made of words. */
const isOnlyThink = ({ marker, seen }: Sighting) => marker.roles.length === 1 && !isPhrase(seen);

export class Thought {
  /** The last stretch of content that is moved to reasoning. It has no end while the block is open. */
  move: Edit | undefined;
  /** Where the last closer that was mended ends. */
  closedAt: number | undefined;
  private opener: Sighting | undefined;
  /** A think marker has come, so a later closer is not the template's. */
  private sawMarker = false;

  constructor(
    private readonly field: TextField,
    private readonly draft: Draft,
    private readonly reader: ChoiceReader,
    private readonly policy: Policy,
  ) {}

  get isMended(): boolean {
    const { mends, request, hasSignedReasoning } = this.policy;
    // Moved text would be a thought without a signature.
    return mends(KIND) && !request.keepsThinkTags && !(hasSignedReasoning && this.field === "content");
  }

  get isOpen(): boolean {
    return this.opener !== undefined;
  }

  /** An answer may start with the same words as Granite's thought. Only the closer tells them apart. */
  get holdFrom(): number {
    return this.opener?.marker.ambiguous ? this.opener.offset : Infinity;
  }

  /** Whether the words that start the answer may become an opener. */
  mayOpen(words: string): boolean {
    const { vocabulary, request } = this.policy;
    const counts = (opener: string) => request.thinking === "on" || !vocabulary.find(opener)?.ambiguous;
    return this.isMended && PHRASE_OPENERS.some((opener) => opener.startsWith(words) && counts(opener));
  }

  /** A thought is full of stray quotes and open fences, so here the detector's word on those does not count. */
  isClosedBy(hit: Sighting): boolean {
    const { marker, seen, offset } = hit;
    if (!this.opener || marker.origin !== "table" || !marker.roles.includes("think") || marker.opens) return false;
    if (!isOnlyThink(hit) && !arePartners(this.opener.seen, seen)) return false;
    if (hit.mention === "word" && !marker.ambiguous) return false;
    return !opensQuote(this.draft.slice(offset - QUOTE_REACH, offset));
  }

  close(closer: Sighting): void {
    const { opener, draft } = this;
    if (opener?.marker.ambiguous) this.open(opener);
    if (this.move?.to === Infinity) this.move.to = endOf(closer);
    this.opener = undefined;
    this.closedAt = endOf(closer);
    draft.drop(closer.offset, endOf(closer), KIND);
  }

  /** Takes any think marker. `answerFrom` is where the answer began, if it has. True if the marker ends a thought. */
  marker(hit: Sighting, answerFrom: number | undefined): boolean {
    const { request } = this.policy;
    const isFirst = !this.sawMarker;
    this.sawMarker ||= isOnlyThink(hit);
    if (this.isClosedBy(hit)) {
      this.close(hit);
      return true;
    }
    const startsAnswer = this.field === "content" && !this.opener && answerFrom === undefined;
    const counts = isOnlyThink(hit) || (startsAnswer && hit.marker.opens && this.mayOpen(hit.seen));
    if (!counts || !hit.exposed || !this.isMended || promptQuotes(hit, request)) return false;
    if (hit.marker.opens) {
      this.onOpener(hit, startsAnswer);
      return false;
    }
    // The detector excuses a closer whose opener the prompt asks for.
    if (this.opener || request.promptHolds(hit.seen.replace("/", ""))) return false;
    if (this.field === "content" && answerFrom !== undefined) return isFirst && this.onLoneCloser(hit, answerFrom);
    this.close(hit);
    return true;
  }

  private onOpener(hit: Sighting, startsAnswer: boolean): void {
    if (!startsAnswer) {
      if (this.field === "reasoning" || this.opener) this.draft.drop(hit.offset, endOf(hit), KIND);
    } else if (hit.marker.ambiguous || this.open(hit)) this.opener = hit;
  }

  private open(opener: Sighting): boolean {
    const { draft } = this;
    if (!draft.drop(opener.offset, endOf(opener), KIND)) return false;
    this.move = draft.plan({ from: opener.offset, to: Infinity, action: "move", kind: KIND });
    return true;
  }

  /** The template opened the block. What came before can be moved only if it has not been sent. */
  private onLoneCloser(closer: Sighting, from: number): boolean {
    const { draft } = this;
    // A thought ends in a word, a full stop or a newline. These belong to prose about the tag, a diff or a table.
    const isTalkedAbout = /[ *_(>+=,|[{-]/.test(draft.slice(closer.offset - 1, closer.offset));
    if (isTalkedAbout || this.reader.reasoning.visibleFrom >= 0) return false;
    this.move = draft.plan({ from, to: endOf(closer), action: "move", kind: KIND });
    if (this.move) this.close(closer);
    return true;
  }
}
