import {
  isSpanContextValid,
  type MeterProvider,
  metrics,
  type SpanContext,
  TraceFlags,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import type { Kind } from "../detect/kinds.js";
import type { Report, Treatment, Verdict } from "../detect/report.js";
import { ErrorLog } from "./error-log.js";
import {
  type Exemplar,
  INTERNAL_ERRORS,
  type Point,
  REQUESTS,
  RETRIES,
  type Reason,
  type RetryResult,
  UPSTREAM_OUT,
} from "./metrics.js";
import { harmsOf, pointsOf, type RequestResult, type Treatments, treatmentPoints } from "./points.js";
import { NAME, VERSION } from "./scope.js";
import { OTHER } from "./series.js";
import { type AnyRegistry, type Sink, sinkOfProvider, sinkOfRegistry } from "./sinks.js";
import { emitSpans, MAX_SPANS_PER_REQUEST, type Timing } from "./spans.js";

export interface RecorderOptions {
  registry?: AnyRegistry;
  tracerProvider?: TracerProvider;
  meterProvider?: MeterProvider;
  metrics?: "both" | "prometheus" | "otel";
  maxModels?: number;
}

const UNTREATED: Treatment = { mended: [], refused: [] };

/** Verdicts to spans and metrics. Nothing here throws: one destination's fault spares the others. */
export class Recorder {
  tracerProvider: TracerProvider | undefined;
  meterProvider: MeterProvider | undefined;
  private readonly destinations: (() => Sink | null)[] = [];
  private readonly models = new Set<string>();
  private readonly log = new ErrorLog();
  private readonly maxModels: number;
  private out: Point[] = [];

  constructor({ registry, tracerProvider, meterProvider, metrics: mode = "both", maxModels = 50 }: RecorderOptions) {
    this.tracerProvider = tracerProvider;
    this.meterProvider = meterProvider;
    this.maxModels = maxModels;
    if (mode !== "otel") this.destinations.push(() => sinkOfRegistry(registry));
    // The global is looked up each time, since it has no proxy and may be registered later.
    if (mode !== "prometheus")
      this.destinations.push(() => sinkOfProvider(this.meterProvider ?? metrics.getMeterProvider()));
    this.sinks(); // declares the metrics, so that they show before any traffic
  }

  /** The sinks that do not have a reply yet. `counted` holds those that do, and gains these. */
  claim(counted: Set<unknown>): Sink[] {
    const sinks = this.sinks().filter((sink) => !counted.has(sink));
    for (const sink of sinks) counted.add(sink);
    return sinks;
  }

  /** Returns the id of the reply's trace, if there is one. Without `timing` there are no spans. */
  reply(
    verdicts: readonly Verdict[],
    treatments: Treatments,
    timing: Timing | undefined,
    sinks: Sink[],
  ): string | undefined {
    let traceId: string | undefined;
    for (const verdict of verdicts) {
      const { report } = verdict;
      const treatment = treatments?.get(report.choice) ?? UNTREATED;
      const span =
        timing && this.trace(verdict, treatment, timing, Math.floor(MAX_SPANS_PER_REQUEST / verdicts.length));
      const sampled = span !== undefined && (span.traceFlags & TraceFlags.SAMPLED) !== 0;
      const exemplar = sampled ? { trace_id: span.traceId, span_id: span.spanId } : undefined;
      if (sinks.length > 0) this.count(report.model, (model) => pointsOf(report, treatment, model), sinks, exemplar);
      traceId ??= span?.traceId;
    }
    this.countBuild(verdicts, sinks);
    return traceId;
  }

  request(model: string, result: RequestResult, sinks: Sink[]): void {
    const label = this.labelOf(model);
    const pointOf = (name: RequestResult, value: number) => ({
      metric: REQUESTS,
      labels: { model: label, result: name },
      value,
    });
    // `harmed` starts at 0, so that a rate sees the first one.
    this.write([pointOf(result, 1), pointOf("harmed", 0)], sinks);
  }

  /** Sets the gauge of each upstream that is out, and of each that was out at the last call. */
  ejections(current: readonly Pick<Report, "model" | "upstream">[]): void {
    if (current.length === 0 && this.out.length === 0) return;
    const zeros = this.out.map((point) => ({ ...point, value: 0 }));
    this.out = current.map(({ model, upstream }) => ({
      metric: UPSTREAM_OUT,
      labels: { model: this.labelOf(model), upstream },
      value: 1,
    }));
    this.write([...zeros, ...this.out], this.sinks());
  }

  /** `report` is of the try whose `kind` called for another. */
  retry({ model, upstream }: Pick<Report, "model" | "upstream">, kind: Kind, result: RetryResult): void {
    this.count(model, (label) => [{ metric: RETRIES, labels: { model: label, upstream, kind, result }, value: 1 }]);
  }

  /** For a try that was counted as it came, and mended only later, when no better one could be had. */
  treated({ model, upstream }: Pick<Report, "model" | "upstream">, treatment: Treatment): void {
    this.count(model, (label) => treatmentPoints(treatment, label, upstream));
  }

  error(reason: Reason, cause?: unknown): void {
    if (cause !== undefined) this.log.write(reason, cause);
    for (const destination of this.destinations) {
      try {
        destination()?.add({ metric: INTERNAL_ERRORS, labels: { reason }, value: 1 });
      } catch (error) {
        this.log.write("telemetry", error);
      }
    }
  }

  private trace(verdict: Verdict, treatment: Treatment, timing: Timing, maxSpans: number): SpanContext | undefined {
    try {
      const tracer = (this.tracerProvider ?? trace.getTracerProvider()).getTracer(NAME, VERSION);
      const span = emitSpans(tracer, verdict, treatment, timing, maxSpans);
      return isSpanContextValid(span) ? span : undefined;
    } catch (error) {
      this.error("telemetry", error);
      return undefined;
    }
  }

  private labelOf(model: string): string {
    if (this.models.size < this.maxModels) this.models.add(model);
    return this.models.has(model) ? model : OTHER;
  }

  private count(model: string, pointsFor: (model: string) => Point[], sinks = this.sinks(), exemplar?: Exemplar): void {
    const label = this.labelOf(model);
    const wasFolded = this.write(pointsFor(label), sinks, exemplar);
    if (wasFolded || label !== model) this.error("label_overflow");
  }

  private countBuild(verdicts: readonly Verdict[], sinks: Sink[]): void {
    const report = verdicts[0]?.report;
    if (!report?.fingerprint) return;
    const build = { model: this.labelOf(report.model), upstream: report.upstream, fingerprint: report.fingerprint };
    const isHarmed = harmsOf(verdicts).length > 0;
    this.each(sinks, (sink) => {
      for (const point of sink.builds.place(build, isHarmed)) sink.add(point);
    });
  }

  /** Returns whether a point had to give up labels to fit the series budget. */
  private write(points: Point[], sinks: Sink[], exemplar?: Exemplar): boolean {
    let wasFolded = false;
    this.each(sinks, (sink) => {
      const placed = sink.series.place(points);
      wasFolded ||= placed !== points && placed.some((point, index) => point !== points[index]);
      for (const point of placed) sink.add(point, exemplar);
    });
    return wasFolded;
  }

  private sinks(): Sink[] {
    const sinks: Sink[] = [];
    this.each(this.destinations, (destination) => {
      const sink = destination();
      if (sink) sinks.push(sink);
    });
    return sinks;
  }

  private each<Item>(items: readonly Item[], action: (item: Item) => void): void {
    for (const item of items) {
      try {
        action(item);
      } catch (error) {
        this.error("telemetry", error);
      }
    }
  }
}
