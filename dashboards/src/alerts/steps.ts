// The runbook's way from a page to a cause, as a template for an alert's own annotation.
import { type Kind, SPECS } from "../../../src/detect/kinds.js";

/** A client can choose a model's name, and these lines are pasted into a shell. */
const flag = (label: string) => String.raw`--${label}='{{ $labels.${label} | reReplaceAll "'" "'\\''" }}'`;

const FAULT = `--kind {{ $labels.kind }} ${flag("upstream")}`;

export function stepsFor(kinds: Kind[]): string {
  const remedies = kinds.map((kind) => `{{ if eq $labels.kind "${kind}" }}${SPECS[kind].remedy}{{ end }}`);
  return [
    `1. Turn on capture in one replica, and see the fault: parsewatch scan capture.jsonl ${FAULT}`,
    `2. Replay it at the engine: parsewatch probe --url http://ENGINE/v1/chat/completions --request capture.jsonl ${FAULT} ${flag("model")} --vary`,
    `3. Name the cause: parsewatch check http://ENGINE ${flag("model")}`,
    `The usual remedy: ${remedies.join("")}`,
  ].join("\n");
}

export const STEPS_FOR_UPSTREAM = [
  `1. See what it does wrong: the dashboard's "By kind" table, or parsewatch scan capture.jsonl ${flag("upstream")}`,
  "2. Compare its image and flags with a sound replica's.",
  `3. Name the cause: parsewatch check http://THIS_REPLICA ${flag("model")} --baseline http://SOUND_REPLICA`,
].join("\n");
