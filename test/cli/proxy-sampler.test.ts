import { expect, onTestFinished, test, vi } from "vitest";
import { samplerFromEnv } from "../../src/cli/proxy/sdk.js";

const parentBased = (root: string) => `ParentBased{root=${root},`;

test.each([
  ["", "", parentBased("AlwaysOnSampler"), 0],
  ["ALWAYS_OFF", "", "AlwaysOffSampler", 0],
  [" Always_On ", "0", "AlwaysOnSampler", 0],
  ["parentbased_always_off", "", parentBased("AlwaysOffSampler"), 0],
  ["TraceIdRatio", "0", "TraceIdRatioBased{0}", 0],
  ["traceidratio", "", "TraceIdRatioBased{1}", 0],
  ["parentbased_traceidratio", " 0.25 ", parentBased("TraceIdRatioBased{0.25}"), 0],
  ["traceidratio", "25%", "TraceIdRatioBased{1}", 1],
  ["traceidratio", "2", "TraceIdRatioBased{1}", 1],
  ["jaeger_remote", "", parentBased("AlwaysOnSampler"), 1],
])("OTEL_TRACES_SAMPLER=%j with the argument %j is %s, with %d warnings", (name, argument, expected, warnings) => {
  vi.stubEnv("OTEL_TRACES_SAMPLER", name).stubEnv("OTEL_TRACES_SAMPLER_ARG", argument);
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  expect(String(samplerFromEnv()).slice(0, expected.length)).toBe(expected);
  expect(stderr).toHaveBeenCalledTimes(warnings);
});
