import type { RecordedBundle } from "./types.ts"

/** Format 1 recorded a gate by its words alone. These are the words of that release. */
const GATES: [words: RegExp, code: string][] = [
  [/^paths:/, "paths"],
  [/^agents:/, "agents"],
  [/^models:/, "models"],
  [/^branches:/, "branches"],
  [/^audience:/, "outsiders"],
  [/^verified:/, "unverified"],
  [/^it expired/, "expired"],
  [/^the host loads/, "host_loads"],
  [/^it mirrors/, "duplicate"],
  [/superseded/, "superseded"],
]

export function migrateBundle(bundle: RecordedBundle): RecordedBundle {
  for (const entry of bundle.trace.filter(({ reason }) => reason.endsWith("_ineligible")))
    entry.gate = GATES.find(([words]) => words.test(entry.detail ?? ""))?.[1]
  return bundle
}
