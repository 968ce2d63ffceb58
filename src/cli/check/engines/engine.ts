import type { Json } from "../../../wire/json.js";

/** Changes to an engine's command line. */
export interface Fix {
  set: Record<string, string | true>;
  remove: string[];
}

/** What to do, in Markdown, and the same as flags if the evidence decides them. */
export interface Remedy {
  advice: string;
  fix?: Fix;
  /** The first release that it holds for. */
  since?: string;
}

export type ParserRole = "reasoning" | "tools";

/** Requests to the server's own origin. A refusal or a failure gives an empty result. */
export interface Endpoints {
  /** A POST if there is a body, else a GET. */
  json(path: string, body?: Json): Promise<Json>;
  text(path: string, body?: Json): Promise<string>;
}

/** What a server says of itself. */
export interface SelfReport {
  version?: string;
  /** Only if it shows them. One that is missing here is not set. */
  parsers?: Record<ParserRole, string>;
  /** The model behind the name that it is served under. */
  modelPath?: string;
}

/** All that `check` knows of one engine. */
export interface Engine {
  name: "vllm" | "sglang" | "dynamo" | "llama.cpp" | "ollama" | "litellm" | "unknown";
  title: string;
  /** Matches `owned_by` in its list of models. An engine without one is known by giving its version. */
  owner?: RegExp;
  /** Matches its replies' `system_fingerprint`, which a gateway in front of it passes on. */
  fingerprint?: RegExp;
  describe(server: Endpoints): Promise<SelfReport>;
  /** The prompt that the model would get for a chat request. */
  render?(server: Endpoints, request: Json): Promise<string>;
  /** The fields of a chat request that make the model say this text. */
  force?(text: string, version?: string): Json;
  /** False where its `logprobs` skip the tokens that its parser consumed, and so are not the raw output. */
  showsRawOutput?(stream: boolean, version?: string): boolean;
  /** Where it writes a chat reply's reasoning, if not in `reasoning_content`. */
  reasoningField?: string;
  /** The scenarios that ask for a feature which it does not have on this API. */
  lacks?(api: string): string[];
  /** For an engine that is told its parsers by name. */
  parserFlags?: {
    /** Its key in a family's parser names. */
    key: "vllm" | "sglang" | "dynamo";
    reasoning: string;
    tools: string;
    template: string;
    /** Switches without which it refuses every request that offers tools. */
    withTools?: Fix["set"];
  };
  /** Its answer to each cause, where that does not depend on the model. */
  remedies?: Partial<Record<ParserRole | "special-tokens" | "tools-under-none" | "forced-call", Remedy>>;
  /** The release that stopped leaking the end token. */
  eosFixedIn?: string;
}

/** False for a version that is not a number, such as a development build's. */
export const isOlder = (version: string | undefined, than: string) =>
  version !== undefined && /^\d+\.\d/.test(version) && version.localeCompare(than, "en", { numeric: true }) < 0;

export const setting = (set: Fix["set"], ...remove: string[]): Fix => ({ set, remove });
