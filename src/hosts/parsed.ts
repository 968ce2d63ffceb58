// Ways in for a gateway that has the reply in its hands already: as parsed chunks, or as a parser's output.
import { isError } from "../apis/fields.js";
import type { Kind } from "../detect/kinds.js";
import type { Setup } from "../watch/setup.js";
import { arriving, bareHead } from "../watch/source.js";
import { Watch } from "../watch/watch.js";
import { objectOf, stringOf } from "../wire/json.js";
import { whenAbandoned } from "./abandoned.js";
import { endOfFailure } from "./fetch/call.js";

/** What is safe to emit now. */
export interface Parsed {
  reasoning: string;
  content: string;
}

/** Splits a model's raw text into reasoning and content. Tool markup is handed on in `content`. */
export interface Parser {
  push(text: string): Parsed;
  /** Gives what was held back. */
  end(reason: "stop" | "length"): Parsed;
}

function watchChat(setup: Setup, request: unknown, excused?: ReadonlySet<Kind>): Watch {
  const route = { url: "/v1/chat/completions", headers: {} };
  const excuses = excused && ((kind: Kind) => excused.has(kind));
  const source = arriving({ api: "chat", route, defaultUpstream: "default", request: () => request, excuses });
  return new Watch(setup, source, bareHead("text/event-stream"));
}

/** Made outside `watchChunks`, so that it shares no scope with the iterator and cannot keep it alive. */
const ender = (watch: Watch) => () => watch.end("left");

export function watchChunks<T>(
  setup: Setup,
  chunks: AsyncIterable<T> | Iterable<T>,
  request: unknown,
): AsyncIterableIterator<T> {
  if (typeof chunks !== "object" || chunks === null || !(Symbol.asyncIterator in chunks || Symbol.iterator in chunks)) {
    throw new TypeError("parsewatch: stream() takes an iterable of chat chunks; did you await the client's call?");
  }
  const inner = Symbol.asyncIterator in chunks ? chunks[Symbol.asyncIterator]() : chunks[Symbol.iterator]();
  const watch = watchChat(setup, request);
  // The `openai` client ends its stream quietly when it is aborted, and only its signal tells that from a cut.
  const { signal } = objectOf(objectOf(chunks).controller) as { signal?: AbortSignal };
  // It hides the end mark too. A server that sends no finish reason is known to be done by its last chunk's usage.
  let endsInUsage = false;
  function see(step: IteratorResult<T>): IteratorResult<T> {
    if (step.done) watch.end(signal?.aborted === false && !endsInUsage ? "ended" : "unknown");
    else {
      endsInUsage = Boolean(objectOf(step.value).usage);
      watch.document(step.value);
    }
    return step;
  }
  function fail(error: unknown): never {
    // The `openai` client throws, with the engine's words in `error`, in place of yielding an error that was sent.
    const sent = objectOf(error).error;
    if (isError(sent)) watch.document({ error: sent });
    watch.end(endOfFailure(error));
    throw error;
  }
  // Not a generator, which would make `return` wait behind a pending `next`, and drop it before the first.
  const iterator: AsyncIterableIterator<T> = {
    [Symbol.asyncIterator]: () => iterator,
    next() {
      try {
        return Promise.resolve(inner.next()).then(see, fail);
      } catch (error) {
        return Promise.reject(error).catch(fail);
      }
    },
    async return(value) {
      watch.end("left");
      return (await inner.return?.(value)) ?? { done: true, value };
    },
  };
  whenAbandoned(iterator, ender(watch));
  return iterator;
}

export function watchParser(setup: Setup, parser: Parser, request: unknown): Parser {
  if (typeof parser?.push !== "function" || typeof parser.end !== "function") {
    throw new TypeError("parsewatch: wrapParser() takes an object with push(text) and end(reason)");
  }
  // A reasoning parser is right to leave tool markup in content, for the tool parser that comes after it.
  const excused = new Set<Kind>(["tool_markup_in_content"]);
  const watch = watchChat(setup, request, excused);
  let answered = false;

  function run(step: () => Parsed, finish_reason?: string): Parsed {
    let parsed: Parsed;
    try {
      parsed = step();
    } catch (error) {
      watch.end("unknown");
      throw error;
    }
    const { reasoning, content } = objectOf(parsed);
    const answers = stringOf(content).trim() !== "";
    // An answer that comes only at the end is unclosed reasoning given as content: the fix, not a fault.
    if (finish_reason && answers && !answered) excused.add("duplicated_reasoning").add("unexpected_reasoning");
    answered ||= answers;
    watch.document({ choices: [{ index: 0, delta: { reasoning_content: reasoning, content }, finish_reason }] });
    if (finish_reason) watch.end("ended");
    return parsed;
  }

  const wrapped: Parser = {
    push: (text) => run(() => parser.push(text)),
    end: (reason) => run(() => parser.end(reason), reason ?? "stop"),
  };
  whenAbandoned(run, ender(watch));
  return wrapped;
}
