import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { METRICS } from "../../src/telemetry/metrics.js";
import { serve } from "../support/gateway.js";
import { ONE_OF_EACH, recipeOf, startProgram } from "./otlp-programs.js";

test("with the views of docs/otlp.md, every metric leaves over OTLP under the name that the rules read", async () => {
  const received = [];
  const collector = await serve(async (req, res) => {
    const { resourceMetrics = [] } = await json(req);
    received.push(...resourceMetrics.flatMap(({ scopeMetrics }) => scopeMetrics.flatMap(({ metrics }) => metrics)));
    res.setHeader("content-type", "application/json").end("{}");
  });
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_NODE_RESOURCE_DETECTORS: "none" };
  const program = recipeOf("otlp", "Metric names") + ONE_OF_EACH;
  expect(await startProgram(program, collector, env).done).toMatchObject({ status: 0, stderr: "" });
  expect(received.map(({ name, histogram }) => [name, histogram?.dataPoints[0].explicitBounds]).sort()).toEqual(
    METRICS.map(({ name, buckets }) => [name, buckets]).sort(),
  );
});
