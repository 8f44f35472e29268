import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs"
import { join } from "node:path"
import pino from "pino"

const MOST_BYTES = 64 * 1024

/** The log, and the one before it. */
export function logFiles(state: string): [string, string] {
  return [join(state, "waybill.log"), join(state, "waybill.log.old")]
}

/** Appends one line of JSON. */
export function writeLog(state: string, message: string, stack?: string): void {
  const options = { base: { pid: process.pid }, messageKey: "message", timestamp: pino.stdTimeFunctions.isoTime }
  const log = pino(options, { write: (line) => append(state, line) })
  log.warn({ stack: stack?.slice(0, 4000) }, message.slice(0, 2000))
}

/** The file is opened for each line, since any of several hosts may have moved it aside. */
function append(state: string, line: string): void {
  const [file, older] = logFiles(state)
  try {
    mkdirSync(state, { recursive: true, mode: 0o700 })
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MOST_BYTES) renameSync(file, older)
    appendFileSync(file, line, { mode: 0o600 })
  } catch {
    // A log that cannot be written has nowhere to say so.
  }
}
