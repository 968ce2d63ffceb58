// What the rules see of one text field once it has ended.
import type { Artifact } from "./pieces.js";
import type { Role } from "./vocabulary.js";

/** A marker that is neither a mention nor asked for. */
export interface Leak {
  role: Role;
  marker: string;
  offset: number;
}

export interface TextEvidence {
  /** Nothing but whitespace and leaked markers. */
  blank: boolean;
  /** From the first visible character to the last. */
  length: number;
  /** In order. */
  leaks: Leak[];
  /** Which of the calls written in it were followed by more prose. */
  proseAfterCall: "none" | "earlier" | "last";
  /** Where the end of a call starts whose beginning is missing. */
  callTailAt: number | undefined;
  brokenAt: number | undefined;
  artifact: Artifact | undefined;
}
