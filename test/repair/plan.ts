// Drives a ChoicePlan as the frame queue does, with no API in between.
import { RequestFacts } from "../../src/apis/request.js";
import { ChoiceReader } from "../../src/detect/choice.js";
import { findAnomalies } from "../../src/detect/kinds.js";
import { vocabularyWith } from "../../src/detect/text/vocabulary.js";
import { ChoicePlan } from "../../src/repair/planning/choice-plan.js";
import { type Cut, every, REQUEST, type Reply, whole } from "../support/replies.js";

export const DEFAULT_KINDS = [
  "misroute",
  "eos_leak",
  "think_marker_leak",
  "tool_markup_in_reasoning",
  "tool_markup_in_content",
];
export const ALL_KINDS = [
  ...DEFAULT_KINDS,
  "invalid_tool_arguments",
  "invalid_structured_output",
  "finish_reason_mismatch",
];

/** Any marker that is not made of words starts with one of these. */
const MAY_START_MARKER = /[<[\]|｜◁]/;

interface Options {
  kinds?: string[];
  /** Sends plain text before the plan has seen it, as the fast path does. */
  runsAhead?: boolean;
}

export function start(body: object = {}, { kinds = DEFAULT_KINDS, runsAhead = false }: Options = {}, isWhole = false) {
  const request = new RequestFacts("chat", { ...REQUEST, ...body });
  const vocabulary = vocabularyWith();
  const reader = new ChoiceReader(vocabulary, () => 0);
  const policy = {
    vocabulary,
    request,
    mends: (kind) => kinds.includes(kind),
    allowsTool: () => true,
    replyId: "",
    hasSignedReasoning: false,
  };
  const plan = new ChoicePlan(policy, reader);
  const sent = { reasoning: "", content: "" };

  function flush() {
    for (const field of ["reasoning", "content"] as const) {
      const draft = plan.drafts[field];
      const to = plan.safeLength(field);
      if (to <= draft.sent) continue;
      const { kept, moved } = draft.apply(draft.sent, draft.slice(draft.sent, to));
      draft.sent = to;
      sent[field] += kept;
      sent.reasoning += moved;
    }
  }

  function text(field, piece: string) {
    if (runsAhead && plan.passesPlainText(field) && !MAY_START_MARKER.test(piece)) {
      plan.drafts[field].sent += piece.length;
      sent[field] += piece;
    }
    plan.text(field, piece);
    if (!isWhole) flush();
  }

  function finish(calls: Reply["calls"] = [], reason = calls.length > 0 ? "tool_calls" : "stop") {
    calls.forEach((call, index) => {
      reader.call(index).addName(call.name);
      reader.call(index).addArguments(call.arguments);
      plan.call(index, call.name, call.arguments);
    });
    reader.finished({ ending: reason, reason });
    const evidence = reader.evidence({ request, failed: false, closed: true });
    const found = findAnomalies(evidence).map(({ kind }) => kind);
    const addition = plan.finish(evidence, found, isWhole) ?? {};
    flush();
    const own = calls.map((call, index) => ({ ...call, arguments: addition.arguments?.get(index) ?? call.arguments }));
    const { mended, refused } = plan.treatment();
    return {
      reasoning: sent.reasoning,
      content: sent.content + (addition.content ?? ""),
      calls: addition.calls?.map(({ id, ...call }) => call) ?? own,
      finish: addition.calls ? "tool_calls" : (addition.ending ?? reason),
      found,
      mended,
      refused: Object.fromEntries(refused.map(({ kind, reason }) => [kind, reason])),
    };
  }
  return { plan, sent, text, finish };
}

/** What a client gets. With no cut, the reply is not a stream. */
export function planned(reply: Reply, body: object = {}, cut?: Cut, options?: Options) {
  const { text, finish } = start(body, options, cut === undefined);
  for (const field of ["reasoning", "content"])
    for (const piece of (cut ?? whole)(reply[field] ?? "")) text(field, piece);
  return finish(reply.calls, reply.finish);
}

/** The reply whole, and streamed at several cuts. */
export const everyWay = (reply: Reply, body: object = {}, options: Options = {}) => [
  planned(reply, body, undefined, options),
  ...[every(1), every(3), every(17)].map((cut) => planned(reply, body, cut, { ...options, runsAhead: true })),
];
