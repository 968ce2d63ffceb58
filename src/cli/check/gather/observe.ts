// From what a request came to, to what the diagnosis needs of it.
import type { Kind } from "../../../detect/kinds.js";
import type { Report } from "../../../detect/report.js";
import { listOf, objectOf, parseJson, stringOf } from "../../../wire/json.js";
import { type Delivery, hasReasoned } from "../../endpoint/send.js";
import { excerptOf } from "../../judging.js";
import { droppedFrom } from "../diagnose/raw-output.js";
import type { Observation, Symptom, Transcript } from "../evidence.js";

/** An event that the Responses API does not have, at which openai's `responses.stream()` throws. */
const FOREIGN_EVENT = /^event: response\.reasoning_part\.added/m;

export const isBusy = (delivery: Delivery) =>
  "cause" in delivery && (delivery.status === 429 || (delivery.status === 503 && delivery.retryAfter !== undefined));

/** The tokens that a chat reply lists under `logprobs`, whole or streamed. */
export function rawOutputOf(body: string): string {
  if (!body.includes('"logprobs"')) return "";
  const documents = body.trimStart().startsWith("{")
    ? [body]
    : body.split("\n").map((line) => line.slice("data:".length));
  const tokens = documents.flatMap((document) => {
    const [choice] = listOf(objectOf(parseJson(document)).choices);
    return listOf(objectOf(objectOf(choice).logprobs).content).map(objectOf);
  });
  // A token may be part of a character, which only its bytes can tell.
  const pieces = tokens.map(({ token, bytes }) =>
    Array.isArray(bytes) ? Buffer.from(bytes) : Buffer.from(stringOf(token)),
  );
  return Buffer.concat(pieces).toString();
}

/** A deleted call leaves a reply that looks misrouted or empty, so the raw output overrules those kinds. */
function withDropped(symptoms: Symptom[], transcript: Transcript): Symptom[] {
  const excerpt = droppedFrom(transcript);
  if (excerpt === undefined) return symptoms;
  const replaced: Kind[] = ["misroute", "empty_response", "dropped_output"];
  return [{ kind: "dropped_output", excerpt }, ...symptoms.filter(({ kind }) => !replaced.includes(kind))];
}

/** One observation for each choice of the reply. */
export function observe(
  delivery: Delivery,
  request: Pick<Observation, "scenario" | "stream" | "thinking">,
  showsRawOutput: boolean,
  ignores: (kind: Kind, report: Report) => boolean,
): Observation[] {
  if ("cause" in delivery) {
    const { cause, status = 0 } = delivery;
    const outcome = isBusy(delivery) ? "busy" : status >= 400 && status < 500 ? "refused" : "failed";
    return [{ ...request, outcome, cause, symptoms: [] }];
  }
  const { judgement, body } = delivery;
  return judgement.reports.map((report, at) => {
    const { api, choice, stream, outcome, anomalies, transitions } = report;
    const transcript = {
      raw: showsRawOutput && judgement.reports.length === 1 ? rawOutputOf(body) : "",
      reasoning: judgement.textOf(choice, "reasoning"),
      content: judgement.textOf(choice, "content"),
      calls: judgement.textOf(choice, "tool_call"),
    };
    const symptoms = anomalies.map((anomaly) => ({ ...anomaly, excerpt: excerptOf(judgement, choice, anomaly) }));
    const isCompleted = outcome === "completed";
    const isViolation = anomalies.some(({ kind }) => kind === "protocol_violation");
    return {
      ...request,
      thinking: report.thinking,
      outcome: isCompleted ? "completed" : "cut",
      symptoms: isCompleted && !ignores("dropped_output", report) ? withDropped(symptoms, transcript) : symptoms,
      isFurtherChoice: at > 0,
      called: transitions.some(({ to }) => to === "tool_call"),
      reasoned: hasReasoned(report),
      breaksClient: stream && (api === "messages" || api === "responses") && (isViolation || FOREIGN_EVENT.test(body)),
      transcript,
    };
  });
}
