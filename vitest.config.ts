import { defineConfig } from "vitest/config"

/** These start the built command, or the plugin, many times, which takes most of their time. */
const COMMAND = [
  "test/**/command*.test.ts",
  "test/audit/{export,sharing,show}.test.ts",
  "test/init.test.ts",
  "test/defaults/*.test.ts",
  "test/docs/examples.test.ts",
]
const LIVE = ["test/live/**/*.test.ts"]
const FIRST = ["test/live/first-delivery.test.ts"]
const SLOW = { testTimeout: 240_000, hookTimeout: 240_000 }

export default defineConfig({
  test: {
    projects: [
      { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: [...COMMAND, ...LIVE], testTimeout: 60_000 } },
      { test: { name: "command", include: COMMAND, testTimeout: 60_000 } },
      { test: { name: "delivery", include: FIRST, ...SLOW } },
      { test: { name: "live", include: LIVE, exclude: FIRST, ...SLOW } },
    ],
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
  },
})
