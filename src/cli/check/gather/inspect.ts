// What an engine shows of its work: the rendered prompt, the raw output, and what its parsers make of a forced text.
import { type Json, listOf, objectOf } from "../../../wire/json.js";
import type { Client } from "../../endpoint/client.js";
import { hazardTrials, wasSaid } from "../diagnose/hazards.js";
import { traitsOf } from "../diagnose/model.js";
import { afterThought, callsIn } from "../diagnose/raw-output.js";
import type { Endpoints } from "../engines/engine.js";
import type { Hazard, ServerEvidence } from "../evidence.js";
import { AFTER_RESULT, EARLIER_THOUGHT, ONE_CALL, PLAIN } from "../scenarios.js";
import { variantOf } from "./plan.js";
import type { Server } from "./server.js";

interface InspectionLimits {
  maxTokens: number | undefined;
  withTools: boolean;
}

export async function renderPrompts(
  evidence: ServerEvidence,
  server: Endpoints,
  limits: InspectionLimits,
): Promise<void> {
  const { model, prompts, identity } = evidence;
  const { render, reasoningField = "reasoning_content" } = identity.engine;
  if (!render) return;
  const requestFor = (prompt: typeof PLAIN, thinking: "on" | "off"): Json => {
    const [body] = variantOf(prompt, { api: "chat", stream: false, thinking }, limits.maxTokens).bodies;
    return { ...body, model, reasoning_effort: undefined };
  };
  prompts.on = await render(server, requestFor(PLAIN, "on"));
  prompts.off = await render(server, requestFor(PLAIN, "off"));
  if (!limits.withTools) return;
  prompts.withTool = await render(server, requestFor(ONE_CALL, "on"));
  const request = requestFor(AFTER_RESULT, "on");
  const messages = listOf(request.messages)
    .map(objectOf)
    .map((turn) => (turn.role === "assistant" ? { ...turn, [reasoningField]: EARLIER_THOUGHT } : turn));
  prompts.toolLoop = await render(server, { ...request, messages });
}

/** Asks for the raw output of a few chat replies. Gives the values of `stream` with which it can be had. */
export async function takeSamples(server: Server, client: Client, limits: InspectionLimits): Promise<boolean[]> {
  const { samples, refusedFields } = server.evidence;
  const prompts = limits.withTools ? [PLAIN, ONE_CALL] : [PLAIN];
  const jobs = prompts.flatMap((prompt) => [true, false].map((stream) => ({ prompt, stream })));
  const troubled = new Set<boolean>();
  const refused = new Set<boolean>();
  await client.each(jobs, async ({ prompt, stream }) => {
    const variant = variantOf(prompt, { api: "chat", stream, thinking: "on" }, limits.maxTokens);
    const sample = await server.inquire(variant);
    const isTroubled = sample.cause !== undefined || sample.symptoms.some(({ kind }) => kind === "engine_error");
    const plain = isTroubled ? await server.inquire(variant, {}, false) : undefined;
    samples.push(plain ?? sample);
    // A server that refuses tools does so with or without `logprobs`.
    if (!plain || (plain.outcome === "refused" && prompt !== PLAIN)) return;
    troubled.add(stream);
    if (sample.cause !== undefined && plain.cause === undefined) refused.add(stream);
  });
  const streams = [true, false].filter((stream) => server.showsRawOutput(stream));
  if (streams.some((stream) => refused.has(stream))) refusedFields.add("logprobs");
  return streams.filter((stream) => !troubled.has(stream));
}

/** Forces each hazard's texts, whole and streamed. They count only if the raw output shows that the model said them. */
export async function tryHazards(server: Server, client: Client, limits: InspectionLimits): Promise<void> {
  const { evidence } = server;
  const { force } = evidence.identity.engine;
  if (!force || !evidence.samples.some(({ transcript }) => transcript?.raw)) return;
  const traits = traitsOf(evidence);
  const arrived = evidence.samples.find(({ called }) => called)?.transcript?.raw;
  // Dynamo 1.3 garbles the logprobs of a call that it parses, and then the template's call must do.
  const call = arrived === undefined ? undefined : (callsIn(afterThought(arrived) ?? arrived)?.markup ?? traits.call);
  const trials = hazardTrials(traits, call);
  const unsaid = new Set<Hazard>();
  await client.each(trials, async (trial) => {
    const { hazard, thinking, text, harms } = trial;
    // Older vLLM streams no logprobs for the tokens that its parser holds, so the whole reply vouches for the stream.
    let raw: string | undefined;
    for (const stream of [false, true]) {
      const variant = variantOf(call ? ONE_CALL : PLAIN, { api: "chat", stream, thinking }, limits.maxTokens);
      const { outcome, transcript } = await server.inquire(variant, force(text, evidence.identity.version));
      if (transcript && wasSaid(trial, transcript)) raw = transcript.raw;
      if (outcome !== "completed" || !transcript || raw === undefined) unsaid.add(hazard);
      else if (!evidence.hazards.get(hazard)?.isPresent)
        evidence.hazards.set(hazard, { isPresent: harms(transcript), transcript: { ...transcript, raw } });
    }
  });
  // One text that harms shows a hazard, but only all of them can rule it out.
  for (const hazard of unsaid) if (!evidence.hazards.get(hazard)?.isPresent) evidence.hazards.delete(hazard);
}
