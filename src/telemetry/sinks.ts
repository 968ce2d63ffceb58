// Where points go: a prom-client registry, or an OpenTelemetry meter.
import { createNoopMeter, type MeterProvider } from "@opentelemetry/api";
import client, { type Counter, type Gauge, type Histogram, type Registry, type RegistryContentType } from "prom-client";
import { BuildLedger } from "./builds.js";
import { type Exemplar, INTERNAL_ERRORS, METRICS, type Metric, type Point, REASONS } from "./metrics.js";
import { NAME, VERSION } from "./scope.js";
import { SeriesLedger } from "./series.js";

export type AnyRegistry = Registry<RegistryContentType>;

export interface Sink {
  readonly ledger: SeriesLedger;
  readonly builds: BuildLedger;
  add(point: Point, exemplar?: Exemplar): void;
}

const ERRORS_AT_ZERO: Point[] = REASONS.map((reason) => ({ metric: INTERNAL_ERRORS, labels: { reason }, value: 0 }));

type Registered = (Counter | Gauge | Histogram) & { enableExemplars?: boolean };

class PrometheusSink implements Sink {
  readonly ledger = new SeriesLedger();
  readonly builds = new BuildLedger(({ metric, labels }) =>
    (this.registry.getSingleMetric(metric.name) as Counter | undefined)?.remove(labels),
  );

  constructor(private readonly registry: AnyRegistry) {
    this.declare();
  }

  add({ metric, labels, value }: Point, exemplar?: Exemplar): void {
    // Looked up each time: the registry may have been cleared, or filled by another copy of this package.
    if (!this.registry.getSingleMetric(metric.name)) this.declare();
    const target = this.registry.getSingleMetric(metric.name) as Registered;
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
      else new client.Counter(config);
    }
    for (const point of ERRORS_AT_ZERO) this.add(point);
  }
}

function otelSink(provider: MeterProvider): Sink | null {
  const meter = provider.getMeter(NAME, VERSION);
  if (meter === createNoopMeter()) return null;
  const writers = new Map<Metric, (point: Point) => void>();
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
        for (const { value, labels } of latest.values()) result.observe(value, labels);
      });
      writers.set(metric, (point) => latest.set(Object.values(point.labels).join("\n"), point));
    } else {
      const counter = meter.createCounter(otelName, { description, unit });
      writers.set(metric, ({ value, labels }) => counter.add(value, labels));
    }
  }
  const add = (point: Point) => writers.get(point.metric)?.(point);
  for (const point of ERRORS_AT_ZERO) add(point);
  return { ledger: new SeriesLedger(), builds: new BuildLedger(), add };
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
