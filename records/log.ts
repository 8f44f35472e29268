import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs"
import { join } from "node:path"

const MOST_BYTES = 64 * 1024

/** The log, and the one before it. */
export function logFiles(state: string): [string, string] {
  return [join(state, "waybill.log"), join(state, "waybill.log.old")]
}

/** Appends one line of JSON. It loads nothing, since the trouble may be that nothing can be loaded. */
export function writeLog(state: string, message: string, stack?: string): void {
  const [file, older] = logFiles(state)
  try {
    mkdirSync(state, { recursive: true, mode: 0o700 })
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MOST_BYTES) renameSync(file, older)
    const line = { time: new Date(), pid: process.pid, message: message.slice(0, 2000), stack: stack?.slice(0, 4000) }
    appendFileSync(file, `${JSON.stringify(line)}\n`, { mode: 0o600 })
  } catch {
    // A log that cannot be written has nowhere to say so.
  }
}
