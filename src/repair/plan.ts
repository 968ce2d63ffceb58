// What deciding on a repair, which knows no API, offers to carrying it out, which knows no marker.
import type { RequestFacts } from "../apis/request.js";
import type { Addition, MadeCall } from "../apis/writing.js";
import type { Evidence } from "../detect/evidence.js";
import type { Kind } from "../detect/kinds.js";
import type { Treatment } from "../detect/report.js";
import type { Vocabulary } from "../detect/text/vocabulary.js";
import type { TextField } from "../wire/events.js";
import type { Draft } from "./draft.js";

export interface Policy {
  vocabulary: Vocabulary;
  request: RequestFacts;
  mends(kind: Kind): boolean;
  /** Whether the operator lets markup become a call to this tool. */
  allowsTool(name: string): boolean;
  /** The provider will verify the reasoning, so it is neither edited nor added to. */
  hasSignedReasoning: boolean;
}

export type { Addition, MadeCall };

/** The plan for one choice, made as it streams. */
export interface Plan {
  readonly drafts: Record<TextField, Draft>;
  /** Nothing more will be planned, and nothing need wait. */
  readonly settled: boolean;
  /** The engine's own calls must wait for `finish`, since their arguments may change. */
  readonly holdsCalls: boolean;
  /** Adds the text to its draft, and passes it to the choice's reader. */
  text(field: TextField, text: string): void;
  /** A piece of one of the engine's own calls has come. The reader has it already. */
  call(index: number, name: string, json: string): void;
  /** Other output has come. */
  output(): void;
  /** How much of a field can be sent now. */
  safeLength(field: TextField): number;
  /**
   * Whether more of this field may be sent before the plan has seen it, so long as it holds no character that starts
   * a marker. That text still comes to `text` later, in batches, with the draft's `sent` already past it.
   */
  passesPlainText(field: TextField): boolean;
  isCalm(field: TextField): boolean;
  /** Call it once. `kinds` are all that the detector found. `whole`: the reply is not a stream. */
  finish(evidence: Evidence, kinds: readonly Kind[], whole: boolean): Addition | undefined;
  /** Plans nothing more, and leaves whatever was in doubt as it is. */
  settle(): void;
  /** Whether the markup that the detector found in a field is only shown, and not meant as a call. */
  isQuoted(field: TextField, evidence: Evidence): boolean;
  /** What has been mended and refused so far. */
  treatment(): Treatment;
}
