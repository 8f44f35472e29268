import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/live/**"], testTimeout: 60_000 } },
      { test: { name: "live", include: ["test/live/**/*.test.ts"], testTimeout: 240_000, hookTimeout: 240_000 } },
    ],
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
  },
})
