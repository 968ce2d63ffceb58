// The one table of kinds. The rules, metrics, alerts, dashboard, command line and docs tests all read it.
import type { Evidence, Place, Rule } from "./evidence.js";
import { finishReasonMismatch, malformedToolCall, toolChoiceIgnored } from "./rules/calls.js";
import { brokenUnicode, tokenizerArtifact } from "./rules/characters.js";
import { engineError, protocolViolation, streamCut } from "./rules/engine.js";
import {
  controlTokenLeak,
  eosLeak,
  thinkMarkerLeak,
  toolMarkupInContent,
  toolMarkupInReasoning,
} from "./rules/markers.js";
import {
  droppedOutput,
  duplicatedReasoning,
  emptyResponse,
  misroute,
  missingReasoning,
  unexpectedReasoning,
} from "./rules/routing.js";
import { invalidStructuredOutput, invalidToolArguments } from "./rules/schemas.js";

/** What the user suffers. A kind whose harm is "none" never alerts. */
export type Harm = "lost_answer" | "lost_call" | "garbled_text" | "none";

export interface KindSpec {
  rule: Rule;
  harm: Harm;
  /** Any reply that was cut short would show it, so it is judged, and its rate taken, on completed ones. */
  needsCompletion?: true;
  /** A healthy model on a sound engine shows it now and then, so only its rate tells of a fault. */
  byChance?: true;
  /** Its counter starts at 0. Each one costs a series in every label set. */
  headline?: true;
  /** Whether retry asks again for it, unless the user lists other kinds. */
  retry: boolean;
  /** What fails `check`: any reply that shows it, a rate that is surely above the limit, or nothing. */
  check: "any" | "rate" | "never";
  /** The most common fix, which alerts and commands show. docs/runbook.md has the rest. */
  remedy: string;
}

const TABLE = {
  misroute: {
    rule: misroute,
    harm: "lost_answer",
    needsCompletion: true,
    byChance: true,
    headline: true,
    retry: true,
    check: "rate",
    remedy:
      "The think block never closed. If the model never thinks, remove the reasoning parser. Else set both thinking and enable_thinking to false in chat_template_kwargs, or turn on retry.",
  },
  eos_leak: {
    rule: eosLeak,
    harm: "garbled_text",
    headline: true,
    retry: false,
    check: "any",
    remedy:
      "If text follows the token, add it to eos_token_id in generation_config.json. If not, upgrade vLLM to 0.27 or later, stop the server from printing special tokens, or turn on repair.",
  },
  tool_markup_in_reasoning: {
    rule: toolMarkupInReasoning,
    harm: "lost_call",
    headline: true,
    retry: true,
    check: "any",
    remedy:
      "The call began before the thought closed. Use this model's own reasoning parser (for DeepSeek V4 on Dynamo, 1.4 or later), or turn on repair.",
  },
  tool_markup_in_content: {
    rule: toolMarkupInContent,
    harm: "lost_call",
    retry: true,
    check: "any",
    remedy: "Enable the tool-call parser that matches this model; if it is set, turn on repair.",
  },
  think_marker_leak: {
    rule: thinkMarkerLeak,
    harm: "garbled_text",
    retry: false,
    check: "any",
    remedy: "Set the reasoning parser that matches this model; if it is set, turn on repair.",
  },
  control_token_leak: {
    rule: controlTokenLeak,
    harm: "garbled_text",
    retry: false,
    check: "any",
    remedy: "Set the parsers that match this model's chat template, and leave skip_special_tokens at its default.",
  },
  unexpected_reasoning: {
    rule: unexpectedReasoning,
    harm: "none",
    retry: false,
    check: "never",
    remedy: "Use the thinking switch that this model's template reads, and a parser that honours it.",
  },
  missing_reasoning: {
    rule: missingReasoning,
    harm: "none",
    retry: false,
    check: "any",
    remedy: "No reasoning parser is splitting this reply. Set the one for this model.",
  },
  duplicated_reasoning: {
    rule: duplicatedReasoning,
    harm: "none",
    retry: false,
    check: "any",
    remedy: "A fallback copies reasoning into content. Check force_nonempty_content and the token limit.",
  },
  empty_response: {
    rule: emptyResponse,
    harm: "lost_answer",
    needsCompletion: true,
    retry: true,
    check: "any",
    remedy: "The engine dropped what the model wrote. Look for a failed tool-call parse in its log.",
  },
  malformed_tool_call: {
    rule: malformedToolCall,
    harm: "lost_call",
    needsCompletion: true,
    retry: true,
    check: "any",
    remedy:
      "Try the request unstreamed; if that works, the tool-call parser's streaming is at fault. If not, check the token limit, and that the parser matches the model.",
  },
  finish_reason_mismatch: {
    rule: finishReasonMismatch,
    harm: "lost_call",
    retry: false,
    check: "any",
    remedy:
      "If the call was cut, raise the token limit. Else configure a tool-call parser, and have clients trust tool_calls over finish_reason.",
  },
  broken_unicode: {
    rule: brokenUnicode,
    harm: "garbled_text",
    retry: false,
    check: "any",
    remedy:
      "The detokenizer sent part of a character. Try the request unstreamed, and without the gateways between, to find the layer that splits it.",
  },
  engine_error: {
    rule: engineError,
    harm: "lost_answer",
    retry: true,
    check: "any",
    remedy: "Read the engine's message. If it could not parse the output, match its parser to the model's template.",
  },
  repetition_loop: {
    rule: ({ loop }) => loop,
    harm: "lost_answer",
    byChance: true,
    retry: true,
    check: "rate",
    remedy: "Use the sampling settings on the model's card, and check the quantisation and the stop tokens.",
  },
  invalid_tool_arguments: {
    rule: invalidToolArguments,
    harm: "lost_call",
    needsCompletion: true,
    byChance: true,
    retry: true,
    check: "rate",
    remedy: "Set strict on the tool, so that an engine that can will hold the model to its schema, or turn on retry.",
  },
  invalid_structured_output: {
    rule: invalidStructuredOutput,
    harm: "lost_answer",
    needsCompletion: true,
    byChance: true,
    retry: true,
    check: "rate",
    remedy: "The engine did not enforce the format. Set its reasoning parser, which tells it where the answer starts.",
  },
  tool_choice_ignored: {
    rule: toolChoiceIgnored,
    harm: "lost_call",
    needsCompletion: true,
    byChance: true,
    retry: true,
    check: "rate",
    remedy: "Check that this engine and its tool-call parser support this tool_choice; some drop it in silence.",
  },
  protocol_violation: {
    rule: protocolViolation,
    harm: "lost_call",
    retry: false,
    check: "any",
    remedy: "Try the request unstreamed, and without the gateways between, to find the one that breaks the format.",
  },
  tokenizer_artifact: {
    rule: tokenizerArtifact,
    harm: "garbled_text",
    retry: false,
    check: "any",
    remedy: "The engine decodes with the wrong tokenizer. Check tokenizer.json, and the version of transformers.",
  },
  stream_cut: {
    rule: streamCut,
    harm: "lost_answer",
    retry: true,
    check: "any",
    remedy: "The stream ended early. Look for a crash in the engine's log, and for a timeout in each proxy on the way.",
  },
  dropped_output: {
    rule: droppedOutput,
    harm: "lost_call",
    needsCompletion: true,
    retry: true,
    check: "any",
    remedy: "The engine deleted a call that it could not parse. Set the tool-call parser that matches this model.",
  },
  gibberish: {
    rule: ({ gibberish }) => gibberish,
    harm: "lost_answer",
    retry: true,
    check: "rate",
    remedy:
      "Restart the replica. If it comes back, check the temperature, the quantisation of weights and KV cache, and the context length.",
  },
} satisfies Record<string, KindSpec>;

export type Kind = keyof typeof TABLE;

/** The first place at which a choice shows a kind. */
export interface Anomaly extends Place {
  kind: Kind;
}

export const SPECS: Readonly<Record<Kind, KindSpec>> = TABLE;

export const KINDS = Object.keys(TABLE) as Kind[];

export const kindsWhere = (holds: (spec: KindSpec) => unknown): Kind[] => KINDS.filter((kind) => holds(SPECS[kind]));

export const HEADLINE_KINDS = kindsWhere((spec) => spec.headline);

export function findAnomalies(evidence: Evidence): Anomaly[] {
  const anomalies: Anomaly[] = [];
  for (const kind of KINDS) {
    const { rule, needsCompletion } = SPECS[kind];
    const place = needsCompletion && evidence.outcome !== "completed" ? undefined : rule(evidence);
    if (place) anomalies.push({ kind, ...place });
  }
  return anomalies;
}
