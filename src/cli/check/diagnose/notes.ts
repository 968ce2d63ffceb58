// What a check saw that fails nothing.
import { KINDS } from "../../../detect/kinds.js";
import { code } from "../../markdown.js";
import { Counter, inWords } from "../../tally.js";
import { plural } from "../../terminal.js";
import type { Observation } from "../evidence.js";
import { EARLIER_THOUGHT } from "../scenarios.js";
import { shows } from "./findings.js";
import type { ModelTraits } from "./model.js";
import type { CheckRun } from "./rules.js";

const MAX_CAUSES = 4;

type Note = string | false;

function causesIn(observations: Observation[]): string {
  const causes = new Counter<string>();
  for (const { cause = "" } of observations) causes.add(cause);
  return [...causes]
    .slice(0, MAX_CAUSES)
    .map(([cause, count]) => `${count} × ${code(cause)}`)
    .join("; ");
}

function requestNotes(run: CheckRun, whyPassed: string): Note[] {
  const { server, ruling, lacked } = run;
  const having = (outcome: Observation["outcome"]) => server.observations.filter((one) => one.outcome === outcome);
  const isFinding = (one: Observation) =>
    ruling.failing.includes("refused_request") && shows(run, "refused_request", one);
  const refused = having("refused").filter((one) => !isFinding(one));
  const [failed, busy] = [having("failed"), having("busy")];
  const cut = having("cut").filter(({ symptoms }) => !symptoms.some(({ kind }) => kind === "engine_error")).length;
  return [
    lacked.length > 0 && `This engine lacks what these scenarios ask for, so they were left out: ${lacked.join(", ")}.`,
    refused.length > 0 &&
      `The server refused ${plural(refused.length, "request")}, so those are unchecked: ${causesIn(refused)}.`,
    busy.length > 0 && `The server stayed too busy for ${plural(busy.length, "request")}: ${causesIn(busy)}.`,
    failed.length > 0 &&
      !ruling.failing.includes("failed_request") &&
      `Some requests failed, though ${whyPassed}: ${causesIn(failed)}.`,
    cut > 0 &&
      `${plural(cut, "reply was", "replies were")} cut by the token limit or a filter, and judged only in part.`,
    server.refusedFields.has("thinking switch") &&
      "The server refused a thinking switch, so some requests went without one.",
    server.refusedFields.has("logprobs") &&
      "The server refused `logprobs`, or failed with them, so some or all of the raw output is unchecked.",
  ];
}

function thinkingNotes({ server, ruling }: CheckRun, { thinks }: ModelTraits): Note[] {
  const replies = server.observations.filter(({ reasoned }) => reasoned !== undefined);
  const off = replies.filter(({ thinking }) => thinking === "off");
  const reasonedOff = off.filter(({ reasoned }) => reasoned).length;
  const { toolLoop } = server.prompts;
  return [
    reasonedOff > 0 &&
      !ruling.failing.includes("misroute") &&
      `Reasoning came back in ${reasonedOff} of the ${off.length} replies with thinking off. The model may be unable to stop thinking, or the server may ignore the switch.`,
    thinks !== false &&
      replies.some(({ thinking }) => thinking === "on") &&
      !replies.some(({ reasoned }) => reasoned) &&
      "No reasoning came back with thinking on. If this model does think, its reasoning parser is unchecked.",
    thinks === true &&
      toolLoop !== "" &&
      !toolLoop.includes(EARLIER_THOUGHT) &&
      "In a tool loop, the reasoning of an earlier turn does not reach the model: the rendered prompt lacks it.",
  ];
}

/** Each is a sentence or two, in Markdown. */
export function notesOf(run: CheckRun, traits: ModelTraits): string[] {
  const { tally, clientOnly } = run.score.whole;
  const whyPassed = run.baseline ? "not surely worse than the baseline" : "not surely above `--max-rate`";
  const isToldElsewhere = (kind: string) =>
    kind === "unexpected_reasoning" || (kind === "protocol_violation" && clientOnly > 0);
  const passed = KINDS.filter(
    (kind) => tally.kinds.has(kind) && !run.ruling.failing.includes(kind) && !isToldElsewhere(kind),
  );
  const breaking = run.server.observations.filter(({ breaksClient }) => breaksClient).length;
  return [
    ...requestNotes(run, whyPassed),
    ...passed.map(
      (kind) => `\`${kind}\` came in ${inWords(tally.shareOf(kind))} of the replies, which is ${whyPassed}.`,
    ),
    ...thinkingNotes(run, traits),
    breaking > 0 &&
      `The official client would throw on ${plural(breaking, "stream")} of this engine, or garble the reply.`,
  ].filter((note) => note !== false);
}
