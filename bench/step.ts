// Runs under the host's own Bun, in a scratch home: see plugin.ts.
import { join } from "node:path"
import { callerOfV1, provider, startV1, startV2 } from "./hosts.ts"
import { heading, median, report, seed } from "./measure.ts"
import { writeRules } from "./rule-files.ts"
import { standardSession } from "./standard-session.ts"

const [SESSIONS, STEPS] = [20, 20]

globalThis.fetch = provider
const [v1, v2] = ["v1", "v2"].map((name) => join(process.cwd(), `steps-${name}`))
for (const directory of [v1, v2]) writeRules(directory, 500)
const hooks = await startV1(v1)
const callers = { v1: callerOfV1(hooks, globalThis.fetch), v2: await startV2(v2) }

// Each file is read twice, so that every other step touches a new path.
const script = standardSession(STEPS, seed)
const steps = script.steps.map((step, at) => ({ ...step, path: `src/part-${(at >> 1) + 1}/lib/file.ts` }))

heading("Plugin hooks under Bun: 500 rule files")
for (const [line, call] of Object.entries(callers)) {
  const [steady, fresh]: number[][] = [[], []]
  for (let session = 0; session < SESSIONS; session++) {
    for (let taken = 0; taken < STEPS; taken++) {
      const time = await call(`ses_${line}_${session}`, { ...script, steps }, taken)
      if (taken > 0) (taken % 2 ? fresh : steady).push(time)
    }
  }
  report(`${line}: a step`, median(steady), "ms", 5)
  report(`${line}: a step that brings in a new rule`, median(fresh), "ms", 5)
}
