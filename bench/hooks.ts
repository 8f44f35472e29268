// Runs under the host's own Bun, in a scratch home: see plugin.ts.
import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { ClaudeTrafficLogger } from "@mariozechner/claude-trace/dist/interceptor.js"
import { reconcile } from "../reconcile/reconcile.ts"
import { stateFolder, worktreeFolder } from "../records/folders.ts"
import { readSession } from "../records/reader.ts"
import { callerOfV1, provider, startV1, startV2, type Timing } from "./hosts.ts"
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
const callers = {
  v1: callerOfV1(hooks, globalThis.fetch),
  bareV1: callerOfV1({}, provider),
  v2: await startV2(directories.v2),
  bareV2: await startV2(undefined),
  peer,
}

for (const calls of [20, 200, 2000]) {
  const script = standardSession(calls, seed + calls)
  const timings: Record<string, Timing[]> = Object.fromEntries(Object.keys(callers).map((name) => [name, []]))
  for (let taken = 0; taken < calls; taken++) {
    for (const [name, call] of Object.entries(callers)) {
      // The peer keeps every request in memory: 6 GB for the longest session.
      if (name !== "peer" || calls <= 200) timings[name].push(await call(`ses_${name}_${calls}`, script, taken))
    }
  }
  const added = (name: string, bare: string, key: keyof Timing): number =>
    median(timings[name].map((timing, at) => timing[key] - timings[bare][at][key]))

  heading(`Plugin hooks under Bun: a session of ${calls} calls, 10 rules`)
  const best = calls <= 200 ? added("peer", "bareV1", "total") : undefined
  if (best) report("claude-trace adds to a call", best, "ms")
  for (const [line, bare] of [
    ["v1", "bareV1"],
    ["v2", "bareV2"],
  ]) {
    const [folder, session] = [worktreeFolder(stateFolder(), directories[line]), `ses_${line}_${calls}`]
    // The stand-in for the provider is not the native fetch, so the best verdict here is `assembled`.
    const audit = reconcile([readSession(folder, session)], { accept: ["assembled"] })
    if (audit.verdict !== "pass" || audit.calls.length !== calls)
      throw new Error(`${line} did not record the session. ${audit.gaps[0] ?? ""}`)
    const isStandard = calls === 200
    report(
      `${line}: injector and observer add to a call`,
      added(line, bare, "total"),
      "ms",
      isStandard ? 0.65 : undefined,
    )
    if (best) report("  against claude-trace", added(line, bare, "total") / best, "x", isStandard ? 0.5 : 1)
    report("  before the first byte", added(line, bare, "firstByte"), "ms")
    const bytes = Number.parseInt(execFileSync("du", ["-sk", join(folder, session)], { encoding: "utf8" }), 10) * 1024
    report("  records on disk, in whole blocks", bytes / 1e6, "MB", isStandard ? 0.33 : undefined)
  }
}
