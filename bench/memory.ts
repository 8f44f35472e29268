// Runs under the host's own Bun, in a scratch home: see plugin.ts.
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { callerOfV1, provider, startV1 } from "./hosts.ts"
import { heading, report, seed } from "./measure.ts"
import { writeRules } from "./rule-files.ts"
import { standardSession } from "./standard-session.ts"

/** What is still held after a full collection, in MB. */
async function held(): Promise<number> {
  await setTimeout(600)
  globalThis.Bun.gc(true)
  return process.memoryUsage().heapUsed / 1e6
}

const directory = join(process.cwd(), "project")
writeRules(directory, 500)
const script = standardSession(10, seed)
const before = await held()

globalThis.fetch = provider
const hooks = await startV1(directory)
const call = callerOfV1(hooks, globalThis.fetch)
const sizes: number[] = []
for (let session = 1; session <= 400; session++) {
  const sessionID = `ses_${session}`
  // Each session touches paths of its own, and so gets blocks of its own.
  const steps = script.steps.map((step, at) => ({ ...step, path: `src/part-${(session * 7 + at) % 500}/lib/file.ts` }))
  for (let taken = 0; taken < 10; taken++) await call(sessionID, { ...script, steps }, taken)
  await hooks.event({ event: { type: "session.idle", properties: { sessionID } } })
  if ([1, 100, 200, 400].includes(session)) sizes.push((await held()) - before)
}

heading("Plugin memory under Bun: 500 rules, sessions of 10 calls")
for (const [at, name] of ["one session", "100 sessions", "200 sessions (2,000 calls)", "400 sessions"].entries()) {
  report(`heap held after ${name}`, sizes[at], "MB")
}
report("growth from 200 sessions to 400", sizes[3] - sizes[2], "MB", 2)
