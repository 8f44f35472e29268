import { appendFileSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

/** Without digits: V1 repeats a call whose error looks like a passing fault. */
const STOPPED =
  "Waybill stopped this call: it could not be loaded, so it cannot tell whether a required rule is due. Mend the cause that waybill.log names, or take Waybill out of your config, and restart OpenCode."

/** Stands in for a plugin that cannot be built or imported. Hosts would pass over it in silence, and call without rules. */
export function unloaded(error) {
  log(error)
  return {
    id: "waybill",
    server: async ({ directory }) => ({ "experimental.chat.system.transform": () => stopIfRequired(directory) }),
    async setup({ session, location }) {
      for (const name of ["context", "compaction", "generate"])
        await session?.hook?.(name, () => stopIfRequired(location.directory))
    },
  }
}

/** That one reader needs no library, and Bun loads it without a build. Under Node there is no telling, so calls stop. */
async function stopIfRequired(directory) {
  // The path is computed, or V2 would parse and watch the files behind it at each start.
  const reader = await import(new URL("../candidates/discover/may-require.ts", import.meta.url)).catch(() => undefined)
  if (reader?.mayRequire(directory, process.env) ?? true) throw new Error(STOPPED)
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
