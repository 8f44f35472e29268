import { mayRequire } from "../candidates/discover/may-require.ts"
import { logFiles, writeLog } from "../records/log.ts"
import { oneLine, plain } from "../workspace/text.ts"
import { type Reporter, Stop } from "./context.ts"
import type { HostPort } from "./host.ts"

/** Trouble that lasts is met on every call, and told only so often. */
const QUIET = 600_000

const CANNOT_TELL =
  "Waybill stopped this call: something went wrong, and it cannot tell whether a required rule is due. Mend the cause, and send your prompt again."

export function openReporter(host: HostPort, worktree: string, state: string): Reporter {
  const toldAt = new Map<string, number>()
  // Only message and stack: a host's error can carry the request, and its key, among its fields.
  const log = (error: unknown): void => writeLog(state, String(error), (error as Error)?.stack)

  const describe = (error: unknown): string => `${plain(oneLine(String(error), 200))}\nSee ${logFiles(state)[0]}`

  function tell(message: string, session?: string): void {
    writeLog(state, message)
    host.notify(plain(message), session).catch(log)
  }

  function report(error: unknown, effect = "Some of its work was left undone."): void {
    log(error)
    if (performance.now() - (toldAt.get(effect) ?? -QUIET) < QUIET) return
    toldAt.set(effect, performance.now())
    tell(`Something went wrong in Waybill. ${effect}\n${describe(error)}`)
  }

  function stopIfRequired(error: unknown): void {
    if (error instanceof Stop) throw error
    const mustStop = mayRequire(worktree, process.env)
    report(error, mustStop ? "Calls are stopped while that lasts." : "Calls may lack their rules while that lasts.")
    if (mustStop) throw new Stop(`${CANNOT_TELL}\n${describe(error)}`)
  }

  return { tell, report, stopIfRequired }
}
