export type { Kind } from "./detect/kinds.js";
export type { Phase, Report } from "./detect/report.js";
export type { Dialect } from "./dialects/dialect.js";
export { createHealth, type Health } from "./health/health.js";
export { metricsHandler } from "./hosts/metrics-handler.js";
export { ParsewatchInstrumentation } from "./hosts/node/instrumentation.js";
export { createWatcher, parsewatch, type Watcher } from "./hosts/watcher.js";
export { keepAnomalies } from "./telemetry/sampler.js";
export type { ParsewatchOptions } from "./watch/options.js";
