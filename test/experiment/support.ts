import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll } from "vitest"
import { stringify } from "yaml"
import { planExperiment } from "../../experiment/plan/plan.ts"
import { readSuite } from "../../experiment/suite.ts"
import { temporaryFolder } from "../../qualification/hosts/cleanup.ts"
import { root, scratch } from "../support/command.ts"

export const SCOPE = join(root, "fixtures/experiments/scope")
export const ISOLATION = join(root, "fixtures/experiments/isolation")

// One cache for all tests of a file, so that no text is counted twice.
const cache = temporaryFolder(join(tmpdir(), "waybill-test-"))
afterAll(cache.remove)
export const CACHE = cache.path

export const TASK = { name: "indent", repository: "app", prompt: "Indent it.", checks: [{ reply: "tabs" }] }

/** A suite's folder, with a repository `app` that has one rule. */
export function writeSuite(settings = {}, files = {}) {
  return scratch({
    "experiment.yaml": stringify({ arms: ["none", "compiled"], tasks: [TASK], ...settings }),
    "app/.waybill/context/style.md": "Use tabs, and never edit generated files.\n",
    "app/note.txt": "A note.\n",
    ...files,
  })
}

export function plan(folder, changes = {}, env = {}) {
  const options = { root: scratch(), env: { XDG_CACHE_HOME: cache.path, ...env } }
  return planExperiment({ ...readSuite(folder), ...changes }, options)
}
