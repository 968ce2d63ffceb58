/** One model family's markers. Only `id` is required. */
export interface Dialect {
  id: string;
  thinkOpen?: readonly string[];
  thinkClose?: readonly string[];
  /** Markers that can start a tool call. */
  toolOpen?: readonly string[];
  /** Markers inside a call, or at its end. */
  toolOther?: readonly string[];
  /** End-of-sequence and end-of-turn tokens. */
  eos?: readonly string[];
  /** Any other special token. */
  control?: readonly string[];
  /** Those of the markers above that ordinary text also holds. They count only with more evidence. */
  ambiguous?: readonly string[];
  /** Framing around the answer, for `createParser` to strip. It is reported only if it is listed above too. */
  wrappers?: readonly string[];
  /** With thinking on, the prompt opens the think block, so the reply starts inside it. */
  startsInReasoning?: boolean;
  /** For a request with no switch. "always" ignores switches. Left out, it is "off". */
  thinkingDefault?: "on" | "off" | "always";
  /** The keys of `chat_template_kwargs` that its template reads, and "/no_think" if it reads that. Left out, all count. */
  thinkingSwitches?: readonly string[];
}

/** What each engine calls a parser. llama.cpp and Ollama pick theirs from the chat template. */
type ParserNames = Partial<Record<"vllm" | "sglang" | "dynamo", string>>;

/** A built-in family. */
export interface Family extends Dialect {
  /** Matches its models' names, in lower case. Left out, a name must hold the id, with the same version. */
  names?: RegExp;
  /** The forms in which it writes a tool call. */
  calls?: readonly string[];
  reasoningParsers?: ParserNames;
  toolParsers?: ParserNames;
  /** A chat template in vLLM's repository and image, for a model whose own template leaves the tools out. */
  vllmTemplate?: string;
}
