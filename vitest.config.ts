import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: [
      "clients/typescript/tests/*.test.ts",
      "examples/chat/tests/*.test.ts",
      "gateway/viewer/tests/*.test.ts",
      "producers/node/tests/*.test.ts",
    ],
    // Each file may run a browser, a gateway and a Redis.
    fileParallelism: false,
    // Generous, so that a busy machine fails nothing.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 20 } },
  },
});
