import type { Evidence, Place } from "../evidence.js";

/** Where a choice shows the rule's kind, or undefined if it does not. */
export type Rule = (evidence: Evidence) => Place | undefined;
