// What `gather/` finds out, and `diagnose/` reads.
import type { Thinking } from "../../apis/thinking.js";
import type { Kind } from "../../detect/kinds.js";
import type { Engine, SelfReport } from "./engines/engine.js";

/** Something bad that a request can meet. */
export type Measure = Kind | "failed_request" | "refused_request" | "no_calls" | "fewer_calls";

/** "wanted": a capable model calls by itself. "offered": it may or may not. */
export type CallDemand = "wanted" | "forced" | "offered";

/** What the model said, beside what the client got. */
export interface Transcript {
  /** The model's tokens before any parser, or "" if the engine did not show them. */
  raw: string;
  reasoning: string;
  content: string;
  /** Each call's name and arguments, in a row. */
  calls: string;
}

/** A kind that a reply showed. */
export interface Symptom {
  kind: Kind;
  marker?: string;
  excerpt?: string;
}

/** What came of one request, or of one choice of its reply. */
export interface Observation {
  /** "cut": by the token limit, a filter or an error. "failed": a 5xx, or no whole reply. "refused": a 4xx. */
  outcome: "completed" | "cut" | "failed" | "refused" | "busy";
  scenario: number;
  stream: boolean;
  /** As it was sent, which is "default" if the server refused every switch. */
  thinking: Thinking;
  symptoms: Symptom[];
  /** Why there is no reply. */
  cause?: string;
  /** It is not the reply's first choice, so its request is already counted. */
  isFurtherChoice?: boolean;
  called?: boolean;
  reasoned?: boolean;
  /** The official client would throw on this stream, or garble it. */
  breaksClient?: boolean;
  transcript?: Transcript;
}

/** Prompts as the engine renders them. Each is "" if it would not. */
export interface RenderedPrompts {
  on: string;
  off: string;
  withTool: string;
  /** With a tool, an earlier thought, a call and its result. */
  toolLoop: string;
}

export type Hazard = "marker-in-answer" | "marker-in-argument" | "text-after-call" | "unknown-tool" | "call-in-thought";

export interface HazardResult {
  isPresent: boolean;
  transcript: Transcript;
}

/** All that is known of one server. */
export interface ServerEvidence {
  address: string;
  model: string;
  /** As the replies name it, which tells more than a gateway's alias. */
  servedModel: string;
  fingerprint: string;
  identity: SelfReport & { engine: Engine };
  prompts: RenderedPrompts;
  /** A few chat replies, with the raw output if the engine shows it. They explain findings, and fail nothing. */
  samples: Observation[];
  observations: Observation[];
  /** Request fields that the server refused, so that requests went without them. */
  refusedFields: Set<"thinking switch" | "logprobs">;
  /** Only those that could be tried. */
  hazards: Map<Hazard, HazardResult>;
}
