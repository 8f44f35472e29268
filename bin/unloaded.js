import { appendFileSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

/** Without digits: V1 repeats a call whose error looks like a passing fault. */
const STOPPED =
  "Waybill stopped this call: it could not be loaded, so it cannot tell whether a required rule is due. Mend the cause that waybill.log names, or take Waybill out of your config, and restart OpenCode."

/** Stands in for a plugin that cannot be built or imported. Hosts would pass over it in silence, and call without rules. */
export function unloaded(error) {
  log(error)
  const stop = async () => {
    throw new Error(STOPPED)
  }
  return {
    id: "waybill",
    server: async () => ({ "experimental.chat.system.transform": stop }),
    async setup({ session }) {
      for (const name of ["context", "compaction", "generate"]) await session?.hook?.(name, stop)
    },
  }
}

/** A line as records/log.ts would write it. */
function log(error) {
  const state = join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "waybill")
  const line = { level: 40, time: new Date(), pid: process.pid, message: String(error).slice(0, 2000) }
  try {
    mkdirSync(state, { recursive: true, mode: 0o700 })
    appendFileSync(join(state, "waybill.log"), `${JSON.stringify(line)}\n`, { mode: 0o600 })
  } catch {
    // The calls must stop all the same.
  }
}
