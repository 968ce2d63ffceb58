import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/lab/**/*.test.ts"],
    // An engine takes up to 2 GB of memory and a whole core to start, and its chunks merge under load.
    fileParallelism: false,
    // The first test of an engine also installs it.
    testTimeout: 20 * 60_000,
    hookTimeout: 20 * 60_000,
  },
});
