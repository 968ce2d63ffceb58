import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { context, type MeterProvider, metrics, type TracerProvider, trace } from "@opentelemetry/api";
import { NAME, VERSION } from "../../telemetry/scope.js";
import type { ParsewatchOptions } from "../../watch/options.js";
import { Setup } from "../../watch/setup.js";
import type { Source } from "../../watch/source.js";
import { boolean, fields, WATCHER_OPTIONS } from "../../watch/validate.js";
import { matchRequest, tapResponse } from "./tap.js";

export interface ParsewatchInstrumentationOptions extends ParsewatchOptions {
  /** False waits for `enable()`, which a `NodeSDK` calls when it starts. */
  enabled?: boolean;
}

const CHANNEL = "http.server.request.start";

const awaitingContext = new WeakMap<IncomingMessage, Source>();
const listenedTo = new WeakSet<Server>();

/** Runs on the server's `request` event. When the channel fires, instrumentation-http's span is not yet active. */
function takeContext(req: IncomingMessage): void {
  const source = awaitingContext.get(req);
  if (source) source.context = context.active();
}

/**
 * Watches every HTTP/1 server in the process. It patches no module, so load order and ESM do not matter.
 *
 * @example
 * new NodeSDK({ instrumentations: [new HttpInstrumentation(), new ParsewatchInstrumentation()] }).start();
 */
export class ParsewatchInstrumentation {
  readonly instrumentationName = NAME;
  readonly instrumentationVersion = VERSION;
  #setup!: Setup;
  #enabled = false;
  #tracerProvider: TracerProvider | undefined;
  #meterProvider: MeterProvider | undefined;

  constructor(options: ParsewatchInstrumentationOptions = {}) {
    this.setConfig(options);
    if (options.enabled !== false) this.enable();
  }

  enable(): void {
    if (!this.#enabled) subscribe(CHANNEL, this.#onRequest);
    this.#enabled = true;
  }

  disable(): void {
    unsubscribe(CHANNEL, this.#onRequest);
    this.#enabled = false;
  }

  // An SDK may pass the global provider while that is still a no-op. So a global one is not stored, but looked up when used.
  setTracerProvider(provider: TracerProvider): void {
    this.#tracerProvider = provider === trace.getTracerProvider() ? undefined : provider;
    this.#applyProviders();
  }

  setMeterProvider(provider: MeterProvider): void {
    this.#meterProvider = provider === metrics.getMeterProvider() ? undefined : provider;
    this.#applyProviders();
  }

  getConfig(): ParsewatchInstrumentationOptions {
    return { ...this.#setup.options, enabled: this.#enabled };
  }

  setConfig(config: ParsewatchInstrumentationOptions): void {
    fields({ ...WATCHER_OPTIONS, enabled: boolean })(config, "");
    const { enabled: _, ...options } = config;
    this.#setup = new Setup(options);
    this.#applyProviders();
  }

  #applyProviders(): void {
    const { recorder, options } = this.#setup;
    recorder.tracerProvider = options.tracerProvider ?? this.#tracerProvider;
    recorder.meterProvider = options.meterProvider ?? this.#meterProvider;
  }

  readonly #onRequest = (message: unknown): void => {
    const { request, response, server } = message as {
      request: IncomingMessage;
      response: ServerResponse;
      server: Server;
    };
    const match = matchRequest(this.#setup, request, response);
    const source = match && tapResponse(this.#setup, match, false)?.source;
    if (!source) return;
    awaitingContext.set(request, source);
    if (!listenedTo.has(server)) listenedTo.add(server.prependListener("request", takeContext));
  };
}
