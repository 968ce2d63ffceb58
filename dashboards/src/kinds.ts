// Anomaly kinds as the rules and the dashboard see them: values of the `kind` label.
import { type Harm, type Kind, type KindSpec, kindsWhere } from "../../src/detect/kinds.js";

export { HEADLINE_KINDS } from "../../src/detect/kinds.js";

/** Only a completed reply can show these, so their rate is over completed replies. Others are over readable ones. */
export const COMPLETED_ONLY_KINDS: string[] = kindsWhere((spec) => spec.needsCompletion);

/** A headline kind is held to the usual threshold even if a model can show it by chance. */
const isTolerated = (spec: KindSpec) => spec.byChance && !spec.headline;

/** A healthy model shows these now and then, so they are judged apart, by a higher threshold. */
export const TOLERATED_KINDS = kindsWhere((spec) => isTolerated(spec) && spec.harm !== "none");

export const ALERTING_KINDS = kindsWhere((spec) => spec.harm !== "none");

/** The kinds that do these harms, but for the tolerated ones. */
export const kindsThatCause = (...harms: Harm[]): Kind[] =>
  kindsWhere((spec) => harms.includes(spec.harm)).filter((kind) => !TOLERATED_KINDS.includes(kind));

export const COMPLETED = 'outcome="completed"';
export const READABLE = 'outcome!="unreadable"';

/** A regular expression for a label matcher. The values must need no escaping. */
export const anyOf = (values: readonly string[]): string => values.join("|");
