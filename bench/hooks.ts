// Runs under the host's own Bun, in a scratch home: see plugin.ts.

import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { ClaudeTrafficLogger } from "@mariozechner/claude-trace/dist/interceptor.js"
import { reconcile } from "../reconcile/reconcile.ts"
import { stateFolder, worktreeFolder } from "../records/folders.ts"
import { recordsOf } from "../records/format.ts"
import { readSession } from "../records/reader.ts"
import { callerOfV1, provider, startV1, startV2 } from "./hosts.ts"
import { heading, median, report, seed } from "./measure.ts"
import { standardSession } from "./standard-session.ts"

function project(name: string): string {
  const directory = join(process.cwd(), name)
  mkdirSync(join(directory, ".waybill", "context"), { recursive: true })
  for (let at = 0; at < 10; at++)
    writeFileSync(join(directory, ".waybill", "context", `${at}.md`), `Rule ${at}. `.repeat(40))
  return directory
}

globalThis.fetch = provider
const { log } = console
console.log = () => {}
process.env.ANTHROPIC_BASE_URL = "http://127.0.0.1"
new ClaudeTrafficLogger({ enableRealTimeHTML: false }).instrumentFetch()
console.log = log
const peer = callerOfV1({}, globalThis.fetch)
globalThis.fetch = provider

const directories = { v1: project("v1"), v2: project("v2") }
const hooks = await startV1(directories.v1)
const observing = await startV1(project("observed-v1"), { inject: false })
const callers = {
  observerV1: callerOfV1(observing, globalThis.fetch),
  observerV2: await startV2(project("observed-v2"), { inject: false }),
  v1: callerOfV1(hooks, globalThis.fetch),
  bareV1: callerOfV1({}, provider),
  v2: await startV2(directories.v2),
  bareV2: await startV2(undefined),
  peer,
}

const CALLS = 200
const script = standardSession(CALLS, seed)
const timings: Record<string, number[]> = Object.fromEntries(Object.keys(callers).map((name) => [name, []]))
for (let taken = 0; taken < CALLS; taken++)
  for (const [name, call] of Object.entries(callers)) timings[name].push(await call(`ses_${name}`, script, taken))
const added = (name: string, bare: string): number => median(timings[name].map((time, at) => time - timings[bare][at]))

heading("Plugin hooks under Bun: the standard session, with 10 rules")
const best = added("peer", "bareV1")
report("claude-trace adds to a call", best, "ms")
for (const [line, observer, bare] of [
  ["v1", "observerV1", "bareV1"],
  ["v2", "observerV2", "bareV2"],
]) {
  const [folder, session] = [worktreeFolder(stateFolder(), directories[line]), `ses_${line}`]
  // The stand-in for the provider is not the native fetch, so the best verdict here is `assembled`.
  const audit = reconcile([readSession(folder, session)], { accept: ["assembled"] })
  if (audit.verdict !== "pass" || audit.calls.length !== CALLS)
    throw new Error(`${line} did not record the session. ${audit.gaps[0] ?? ""}`)
  const observed = readSession(worktreeFolder(stateFolder(), project(`observed-${line}`)), `ses_${observer}`)
  if (recordsOf(observed.journals, "request").length !== CALLS) throw new Error(`${observer} missed a request.`)
  // The peer only records, so it is set against the observer.
  report(`${line}: the observer adds to a call`, added(observer, bare), "ms")
  report("  against claude-trace", added(observer, bare) / best, "x", 0.5)
  report("  with the injector", added(line, bare), "ms")
  const bytes = Number.parseInt(execFileSync("du", ["-sk", join(folder, session)], { encoding: "utf8" }), 10) * 1024
  report("  records on disk, in whole blocks", bytes / 1e6, "MB", 0.33)
}
