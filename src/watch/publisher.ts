import { withoutQuery } from "../apis/index.js";
import { promptTexts } from "../apis/prompt.js";
import type { RequestFacts } from "../apis/request.js";
import type { Report, Treatment, Verdict } from "../detect/report.js";
import { harmsOf, resultOf } from "../telemetry/points.js";
import type { Sink } from "../telemetry/sinks.js";
import { asSeenBy, type Ignorer } from "./models.js";
import type { Reading } from "./reading.js";
import { Recording } from "./recording.js";
import type { Setup } from "./setup.js";
import { type Head, isSuccess, type Source } from "./source.js";

/** How long capture waits for the bytes after an end mark, which the caller may never read. */
const LAST_BYTES_MS = 1000;

/** Where one watcher says that a reply came from, and for whom. */
interface Origin {
  setup: Setup;
  upstream: string;
  attributes: Report["attributes"];
}

/** Gives one reply's verdicts to each of its watchers: spans from the first, and a count in each destination once. */
export class Publisher {
  private readonly observers: Setup[];
  private recording: Recording | undefined;
  private origins: Origin[] | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly contentType: string;
  private readonly status: number;

  constructor(
    setup: Setup,
    private readonly source: Source,
    head: Head,
  ) {
    this.observers = source.observers ? [...new Set([setup, ...source.observers])] : [setup];
    this.contentType = head.header("content-type");
    this.status = head.status;
    const capacity = this.observers.reduce((most, { capture }) => Math.max(most, capture?.capacity ?? 0), 0);
    this.recording = capacity > 0 ? new Recording(capacity) : undefined;
  }

  get captures(): boolean {
    return this.recording !== undefined;
  }

  keep(chunk: Uint8Array | string): void {
    this.recording?.add(chunk);
  }

  /** Asks each watcher's `upstream` and `attributes`, once. */
  askUpstreams(): Origin[] {
    const { route, defaultUpstream } = this.source;
    this.origins ??= this.observers.map((setup) => ({
      setup,
      upstream: setup.upstreamOf(route, defaultUpstream),
      attributes: setup.attributesOf(route),
    }));
    return this.origins;
  }

  publish(reading: Reading, request: RequestFacts): void {
    const { source } = this;
    const found = reading.verdicts(request);
    const treatments = source.treatments?.();
    // Watchers may share a sink or a health, which must hear of the reply only once.
    const told = new Set<unknown>();
    let traceId: string | undefined;
    for (const [index, origin] of this.askUpstreams().entries()) {
      const { setup } = origin;
      const { recorder, health, options } = setup;
      const verdicts = found.map((verdict) => this.copyFor(origin, verdict, treatments?.get(verdict.report.choice)));
      const sinks = recorder.claim(told);
      traceId = recorder.reply(verdicts, treatments, index === 0 ? source : undefined, sinks) ?? traceId;
      this.countRequest(setup, verdicts, sinks);
      if (health) {
        if (!told.has(health)) health.observe(verdicts, promptTexts(request.api.ask(request.body, source.route.url)));
        told.add(health);
        recorder.ejections(health.out);
      }
      this.planCapture(setup, verdicts, request, traceId);
      for (const { report } of verdicts) {
        if (traceId) report.traceId = traceId;
        if (options.onReport) setup.ask(options.onReport, report);
      }
    }
    if (this.recording?.isWanted) this.timer = setTimeout(() => this.saveCapture(), LAST_BYTES_MS);
    else this.release();
  }

  saveCapture(): void {
    this.recording?.save();
    this.release();
  }

  release(): void {
    clearTimeout(this.timer);
    this.recording?.release();
    this.recording = undefined;
  }

  /** One watcher's copy of a verdict: under its labels, without what it ignores, and its own to change. */
  private copyFor({ setup, upstream, attributes }: Origin, verdict: Verdict, treatment?: Treatment): Verdict {
    const { source } = this;
    const ignores: Ignorer = (kind, models) => setup.ignores(kind, models) || source.excuses?.(kind) === true;
    const copy = asSeenBy(verdict, upstream, ignores);
    const { report } = copy;
    report.model = setup.modelOf(verdict.requestModel, verdict.responseModel);
    if (attributes) report.attributes = { ...attributes };
    if (treatment?.mended.length) report.repairs = [...treatment.mended];
    if (treatment?.refused.length) report.refusals = treatment.refused.map(({ reason }) => reason);
    if (source.retry) report.try = source.retry.try;
    return copy;
  }

  private countRequest({ recorder }: Setup, verdicts: Verdict[], sinks: Sink[]): void {
    const { source } = this;
    const { delivered, try: number = 1 } = source.retry ?? {};
    const model = verdicts[0]?.report.model ?? "unknown";
    // Taken now, because `onReport` may change the reports before the try is delivered.
    const harms = harmsOf(verdicts);
    const count = () => recorder.request(model, resultOf(harms, source.treatments?.(), number > 1), sinks);
    if (delivered) delivered.then(count).catch((error) => recorder.error("watcher", error));
    else count();
  }

  private planCapture(setup: Setup, verdicts: Verdict[], request: RequestFacts, traceId: string | undefined): void {
    const { source, recording, status } = this;
    const [first] = verdicts;
    if (!setup.capture || !first || verdicts.every(({ report }) => report.anomalies.length === 0)) return;
    recording?.plan(
      setup.capture,
      setup.recorder,
      () => source.requestText?.() ?? JSON.stringify(request.known ? request.body : null),
      {
        v: 1,
        time: new Date(source.startTime).toISOString(),
        trace_id: traceId,
        api: source.api,
        upstream: first.report.upstream,
        attributes: first.report.attributes && { ...first.report.attributes },
        path: withoutQuery(source.route.url).replace(/^\w+:\/\/[^/]*/, ""), // a query or a host may hold a key
        status: isSuccess(status) ? undefined : status,
        content_type: this.contentType,
        anomalies: verdicts.flatMap(({ report }) => report.anomalies.map((anomaly) => ({ ...anomaly }))),
      },
    );
  }
}
