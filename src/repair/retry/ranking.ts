// What is wrong with a try from the client's side, and which of two tries the client should get.
import type { Kind } from "../../detect/kinds.js";
import { RETRIED_BY_DEFAULT } from "../options.js";
import type { Planner } from "../stream/planner.js";
import type { TryEnding } from "../stream/states.js";

/** From worst to best. Of two tries of one rank, the client gets the later. */
export const RANK = { unusable: 0, parserError: 1, brokenOff: 2, unanswered: 3, answered: 4, mendable: 5, clean: 6 };

const TOOL_MARKUP: readonly Kind[] = ["tool_markup_in_reasoning", "tool_markup_in_content"];
/** Text that ends in one of these is no answer. */
const RUINOUS: readonly Kind[] = ["repetition_loop", "gibberish", "engine_error"];

/** The kinds that the client would suffer, mends and all. A misroute's mend shows a thought, so it is a last resort. */
export function faultsOf(planner: Planner, ending: TryEnding): Kind[] {
  if (ending === "looping") return ["repetition_loop"];
  const conclusion = planner.conclusions.get(0);
  if (conclusion === undefined || ending === "unreadable" || ending === "shutdown") return [];
  const { mended = [], cured = [], refused = [] } = planner.planOf(0)?.treatment() ?? {};
  return conclusion.kinds.filter((kind) => {
    if (cured.includes(kind)) return false;
    if (TOOL_MARKUP.includes(kind) && (conclusion.evidence.calls.length > 0 || planner.isQuoted(kind))) return false;
    return kind === "misroute" || !mended.includes(kind) || refused.some((refusal) => refusal.kind === kind);
  });
}

/** `retried` are those of its faults that the operator has chosen to ask again for. */
export function rankOf(planner: Planner, ending: TryEnding, retried: readonly Kind[]): number {
  if (ending === "refused" && planner.failure !== undefined) return RANK.parserError;
  if (ending === "refused" || ending === "unreadable") return RANK.unusable;
  if (ending === "cut" || ending === "stalled" || ending === "shutdown") return RANK.brokenOff;
  const conclusion = planner.conclusions.get(0);
  const faults = faultsOf(planner, ending).filter(
    (kind) => RETRIED_BY_DEFAULT.includes(kind) || retried.includes(kind),
  );
  if (conclusion === undefined || faults.some((kind) => RUINOUS.includes(kind))) return RANK.unanswered;
  const { evidence, addition } = conclusion;
  const gainsAnswer = addition?.content !== undefined || addition?.calls !== undefined;
  const hasAnswer = !evidence.content.blank || evidence.calls.length > 0 || evidence.hasOtherOutput;
  if (!hasAnswer && !gainsAnswer) return RANK.unanswered;
  if (faults.length === 0) return RANK.clean;
  return gainsAnswer && faults.every((kind) => kind === "misroute") ? RANK.mendable : RANK.answered;
}
