import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/lab/**"],
    // By default a core is left idle, though many tests only wait for a server.
    maxWorkers: "100%",
    // Generous, because many tests start real servers. No test asserts on speed.
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
