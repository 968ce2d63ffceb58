import { ChatWriter } from "../apis/chat/writer.js";
import type { Api } from "../apis/index.js";
import { MessagesWriter } from "../apis/messages/writer.js";
import { OllamaWriter } from "../apis/ollama/writer.js";
import { RequestFacts } from "../apis/request.js";
import { ResponsesWriter } from "../apis/responses/writer.js";
import type { Writer } from "../apis/writing.js";
import type { Kind } from "../detect/kinds.js";
import type { Vocabulary } from "../detect/text/vocabulary.js";
import { namesOtherProtocol } from "../watch/look-alikes.js";
import { fits } from "../watch/models.js";
import { Setup } from "../watch/setup.js";
import { type Head, isSuccess, type Source } from "../watch/source.js";
import type { Json } from "../wire/json.js";
import { Unreadable } from "../wire/limits.js";
import { checkOptions, MENDED_BY_DEFAULT, type RepairOptions, type RetryOptions } from "./options.js";
import { Governor } from "./retry/governor.js";
import { admit } from "./stream/memory.js";

const WRITERS: Partial<Record<Api, new (request: Json) => Writer>> = {
  chat: ChatWriter,
  responses: ResponsesWriter,
  messages: MessagesWriter,
  ollama: OllamaWriter,
};

export const mendsApi = (api: Api | undefined) => api !== undefined && api in WRITERS;

/** One request whose reply may be changed. */
export interface Job {
  request: RequestFacts;
  writer: Writer;
  mayRetry: boolean;
}

/** What one repairer's replies share. */
export class Mending {
  readonly setup: Setup;
  readonly kinds: readonly Kind[];
  /** Undefined unless a request may be sent again. */
  readonly retry: RetryOptions | undefined;
  readonly governor = new Governor();
  /** The first bytes of markers. A token without one can start no marker, and may pass unseen. */
  readonly stops: Uint8Array;
  /** One listener for each reply under way. */
  readonly onShutdown = new Set<() => void>();
  private readonly models: readonly string[];
  private readonly tools: readonly string[];

  /** The proxy has routes of its own, and a moment, `shutdown`, from which nothing may be held back. */
  constructor(
    options: RepairOptions,
    ownRoutes?: (url: string) => Api | undefined,
    private readonly shutdown?: AbortSignal,
  ) {
    checkOptions(options, "");
    const { kinds = MENDED_BY_DEFAULT, models = ["*"], tools = ["*"], retry, ...watching } = options;
    this.setup = new Setup(watching, ownRoutes);
    this.kinds = kinds;
    this.models = models;
    this.tools = tools;
    this.retry = retry?.times ? retry : undefined;
    this.stops = stopsOf(this.setup.vocabulary);
    shutdown?.addEventListener("abort", () => {
      for (const listener of this.onShutdown) listener();
    });
  }

  get isShuttingDown(): boolean {
    return this.shutdown?.aborted === true;
  }

  /** Undefined for a reply that is only to be watched. It throws `Unreadable` if there is no room for the reply. */
  jobFor(source: Source, head: Head, canResend: boolean): Job | undefined {
    const Writer = WRITERS[source.api];
    const isRefusal = !isSuccess(head.status);
    if (!Writer || this.isShuttingDown || (isRefusal && !(this.retry && head.status >= 400))) return undefined;
    if (source.guessed && namesOtherProtocol(head)) return undefined;
    const request = new RequestFacts(source.api, source.request(), source.route.url);
    // Without the request, a marker that the prompt quoted cannot be told from a leak.
    if (!request.known || (source.guessed && request.isForeign)) return undefined;
    const writer = new Writer(request.body);
    const isRepeatable =
      !request.wantsSeveralChoices && !writer.leavesState?.(request.body) && source.requestText?.() !== undefined;
    const mayRetry = canResend && this.retry !== undefined && isRepeatable;
    if (writer.refuses?.(request.body) || (isRefusal && !mayRetry)) return undefined;
    admit();
    return { request, writer, mayRetry };
  }

  /** Whether markup may become a call to this tool. */
  allowsTool(name: string): boolean {
    return this.tools.some((pattern) => fits(name, pattern));
  }

  /** Those of the kinds that are acted on for a model. Gateways rename models, so it has several names. */
  among(kinds: readonly Kind[], names: readonly string[]): Kind[] {
    const isChosen = this.models.some((pattern) => names.some((name) => fits(name, pattern)));
    return isChosen ? kinds.filter((kind) => !this.setup.ignores(kind, names)) : [];
  }

  fault(error: unknown): void {
    // A reply in a foreign format is already counted as unreadable.
    if (!(error instanceof Unreadable && error.reason === "format")) this.setup.recorder.error("repair", error);
  }
}

/** Markers that start with a letter are words too, and are never edited. */
function stopsOf({ columns, next }: Vocabulary): Uint8Array {
  const stops = new Uint8Array(256);
  for (const [code, column] of columns.entries()) {
    const character = column !== 0 && next[column] !== 0 ? String.fromCharCode(code) : "a";
    if (!/\w/.test(character)) stops[Buffer.from(character)[0] as number] = 1;
  }
  return stops;
}
