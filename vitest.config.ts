import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/lab/**"],
    // Generous, because many tests start real servers. No test asserts on speed.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
