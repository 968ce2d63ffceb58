import { APIS, type Api, apiOfUrl } from "../apis/index.js";
import { toLabel } from "../detect/limits.js";
import type { Report } from "../detect/report.js";
import { type Vocabulary, vocabularyWith } from "../detect/text/vocabulary.js";
import type { HealthTracker } from "../health/health.js";
import { CaptureFile } from "../telemetry/capture.js";
import { Recorder } from "../telemetry/recorder.js";
import { isObject } from "../wire/json.js";
import { Unreadable } from "../wire/limits.js";
import { type Ignorer, ignorerOf } from "./models.js";
import type { ParsewatchOptions, Route } from "./options.js";
import { fields, WATCHER_OPTIONS } from "./validate.js";

/** The OpenTelemetry SDK's default limit is 128 for a span, and ours must fit beside these. */
const MAX_ATTRIBUTES = 64;

const isScalar = (value: unknown) => typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);

/** What one watcher's replies share. Its methods guard the user's callbacks, and never throw. */
export class Setup {
  readonly vocabulary: Vocabulary;
  readonly recorder: Recorder;
  readonly capture: CaptureFile | undefined;
  readonly ignores: Ignorer;
  readonly health: HealthTracker | undefined;

  /** `ownRoutes` are watched beside the usual ones, and never skipped. */
  constructor(
    readonly options: ParsewatchOptions,
    private readonly ownRoutes?: (url: string) => Api | undefined,
  ) {
    fields(WATCHER_OPTIONS)(options, "");
    const { dialects, ignore, capture } = options;
    this.vocabulary = vocabularyWith(dialects);
    this.recorder = new Recorder(options);
    this.capture = capture && new CaptureFile(capture);
    this.ignores = ignorerOf(ignore);
    this.health = options.health as HealthTracker | undefined;
  }

  /** Undefined for a POST that is not to be watched. */
  match(route: Route): { api: Api; guessed: boolean } | undefined {
    const { match } = this.options;
    const api = match ? this.ask(match, route) : this.ownRoutes?.(route.url);
    if (api && APIS.includes(api)) return { api, guessed: false };
    if (api)
      this.recorder.error("callback", new TypeError(`"match" must return one of ${APIS.join(", ")}, or undefined`));
    const usual = match ? undefined : apiOfUrl(route.url);
    return usual && { api: usual, guessed: true };
  }

  upstreamOf(route: Route, otherwise: string): string {
    const { upstream } = this.options;
    const label = typeof upstream === "function" ? this.ask(upstream, route) : upstream;
    return toLabel(typeof label === "string" && label !== "" ? label : otherwise);
  }

  attributesOf(route: Route): Report["attributes"] {
    const { attributes } = this.options;
    if (!attributes) return undefined;
    // Read inside the guard, since a getter may throw.
    return this.ask((input: Route) => {
      const given: unknown = attributes(input);
      if (given === undefined || given === null) return undefined;
      if (given instanceof Promise) given.catch(() => undefined); // it is refused below, and must not end the process
      if (given instanceof Promise || !isObject(given))
        throw new TypeError('"attributes" must return an object, and cannot be async');
      const entries = Object.entries(given)
        // Node's types allow any header to be a list.
        .map(([name, value]) => [name, Array.isArray(value) ? value.join(", ") : value])
        .filter(([, value]) => isScalar(value));
      return Object.fromEntries(entries.slice(0, MAX_ATTRIBUTES));
    }, route);
  }

  /** The `model` label, before `maxModels` applies. */
  modelOf(requestModel: string, responseModel: string): string {
    const prefersRequest = this.options.modelFrom === "request";
    return toLabel((prefersRequest ? requestModel || responseModel : responseModel || requestModel) || "unknown");
  }

  ask<Input, Output>(callback: (input: Input) => Output, input: Input): Output | undefined {
    const failed = (error: unknown) => this.recorder.error("callback", error ?? "a callback failed");
    try {
      const result = callback(input);
      if (typeof (result as PromiseLike<unknown>)?.then === "function") Promise.resolve(result).catch(failed);
      return result;
    } catch (error) {
      failed(error);
      return undefined;
    }
  }

  /** A reply in a foreign format is no fault of the watcher's: its outcome alone says so. */
  fault(error: unknown): void {
    if (!(error instanceof Unreadable)) this.recorder.error("watcher", error);
    else if (error.reason !== "format") this.recorder.error(error.reason, error.message);
  }
}
