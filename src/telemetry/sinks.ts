// Where points go: a prom-client registry, or an OpenTelemetry meter.
import { createNoopMeter, type MeterProvider } from "@opentelemetry/api";
import client, { type Counter, type Gauge, type Histogram, type Registry, type RegistryContentType } from "prom-client";
import { BuildBudget } from "./builds.js";
import {
  BUILD_RESPONSES,
  type Exemplar,
  INTERNAL_ERRORS,
  keyOf,
  METRICS,
  type Metric,
  type Point,
  REASONS,
} from "./metrics.js";
import { NAME, VERSION } from "./scope.js";
import { SeriesBudget } from "./series.js";

export type AnyRegistry = Registry<RegistryContentType>;

export interface Sink {
  readonly series: SeriesBudget;
  readonly builds: BuildBudget;
  add(point: Point, exemplar?: Exemplar): void;
}

const ERRORS_AT_ZERO: Point[] = REASONS.map((reason) => ({ metric: INTERNAL_ERRORS, labels: { reason }, value: 0 }));

type Registered = (Counter | Gauge | Histogram) & { enableExemplars?: boolean; zeros?: Zeros };

/** Every reply asks for a few series to start at 0, and each such write costs as much as a count. */
class Zeros {
  private readonly written = new Set<string>();

  /** Whether the point is a 0 that has been written since the last `clear`. */
  repeats(point: Point): boolean {
    // A build's 0 comes only once, and its series may have been deleted since.
    if (point.value !== 0 || point.metric === BUILD_RESPONSES) return false;
    if (this.written.has(keyOf(point))) return true;
    this.written.add(keyOf(point));
    return false;
  }

  clear(): void {
    this.written.clear();
  }
}

/** A registry that is reset needs its zeros again. */
class ZeroedCounter extends client.Counter {
  /** Undefined while the base class's constructor calls `reset`. */
  readonly zeros: Zeros | undefined = new Zeros();

  override reset(): void {
    super.reset();
    this.zeros?.clear();
  }
}

class PrometheusSink implements Sink {
  readonly series = new SeriesBudget();
  readonly builds = new BuildBudget(({ metric, labels }) =>
    (this.registry.getSingleMetric(metric.name) as Counter | undefined)?.remove(labels),
  );

  constructor(private readonly registry: AnyRegistry) {
    this.declare();
  }

  add(point: Point, exemplar?: Exemplar): void {
    const { metric, labels, value } = point;
    // Looked up each time: the registry may have been cleared, or filled by another copy of this package.
    if (!this.registry.getSingleMetric(metric.name)) this.declare();
    const target = this.registry.getSingleMetric(metric.name) as Registered;
    if (target.zeros?.repeats(point)) return;
    if (metric.isGauge) (target as Gauge).set(labels, value);
    else if (target.enableExemplars) {
      const exemplarLabels = value > 0 && exemplar ? { ...exemplar } : undefined;
      if (metric.buckets) (target as Histogram).observe({ labels, value, exemplarLabels });
      else (target as Counter).inc({ labels, value, exemplarLabels });
    } else if (metric.buckets) (target as Histogram).observe(labels, value);
    else (target as Counter).inc(labels, value);
  }

  private declare(): void {
    const { registry } = this;
    // prom-client throws if exemplars are asked of any other registry.
    const openMetrics = registry.contentType === client.Registry.OPENMETRICS_CONTENT_TYPE;
    for (const { name, help, labels, buckets, exemplars, isGauge } of METRICS) {
      if (registry.getSingleMetric(name)) continue;
      const config = {
        name,
        help,
        labelNames: labels,
        registers: [registry as Registry],
        enableExemplars: openMetrics && exemplars === true,
      };
      if (buckets) new client.Histogram({ ...config, buckets });
      else if (isGauge) new client.Gauge(config);
      else new ZeroedCounter(config);
    }
    for (const point of ERRORS_AT_ZERO) this.add(point);
  }
}

function otelSink(provider: MeterProvider): Sink | null {
  const meter = provider.getMeter(NAME, VERSION);
  if (meter === createNoopMeter()) return null;
  const writers = new Map<Metric, (point: Point) => void>();
  const allZeros: Zeros[] = [];
  for (const metric of METRICS) {
    const { otelName, help: description, unit, buckets } = metric;
    if (buckets) {
      const histogram = meter.createHistogram(otelName, {
        description,
        unit,
        advice: { explicitBucketBoundaries: buckets },
      });
      writers.set(metric, ({ value, labels }) => histogram.record(value, labels));
    } else if (metric.isGauge) {
      // Observed, so that every export has the value, whatever its temporality.
      const latest = new Map<string, Point>();
      meter.createObservableGauge(otelName, { description, unit }).addCallback((result) => {
        // A collection has begun. Under delta temporality, the next one has only the zeros that are written again.
        for (const zeros of allZeros) zeros.clear();
        for (const { value, labels } of latest.values()) result.observe(value, labels);
      });
      writers.set(metric, (point) => latest.set(keyOf(point), point));
    } else {
      const counter = meter.createCounter(otelName, { description, unit });
      const zeros = new Zeros();
      allZeros.push(zeros);
      writers.set(metric, (point) => zeros.repeats(point) || counter.add(point.value, point.labels));
    }
  }
  const add = (point: Point) => writers.get(point.metric)?.(point);
  for (const point of ERRORS_AT_ZERO) add(point);
  return { series: new SeriesBudget(), builds: new BuildBudget(), add };
}

/** Watchers that share a destination share its sink, and so its series budget. */
const sinks = new WeakMap<object, Sink | null>();

function cached(destination: object, make: () => Sink | null): Sink | null {
  if (!sinks.has(destination)) sinks.set(destination, make());
  return sinks.get(destination) ?? null;
}

export const sinkOfRegistry = (registry: AnyRegistry = client.register) =>
  cached(registry, () => new PrometheusSink(registry));

/** Null for the provider that stands in while no SDK is registered. */
export const sinkOfProvider = (provider: MeterProvider) => cached(provider, () => otelSink(provider));
