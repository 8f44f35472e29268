import { mkdirSync } from "node:fs"
import { join } from "node:path"
import type { Logger } from "pino"

/** Enough to diagnose with, and too few for a fault on every call to fill the disk. */
const MOST = 200

/** Logs to a file in the state folder, never to the host's output. pino is loaded only once there is trouble. */
export function troubleLog(state: string): (error: unknown) => void {
  let logger: Promise<Logger> | undefined
  let logged = 0
  return (error) => {
    if (++logged > MOST) return
    logger ??= import("pino").then(({ default: pino }) => {
      mkdirSync(state, { recursive: true, mode: 0o700 })
      const file = pino.destination({ dest: join(state, "waybill.log"), mode: 0o600, sync: true })
      return pino({ base: { pid: process.pid } }, file.on("error", ignore))
    })
    // Only message and stack: a host's error can carry the request, and its key, among its fields.
    logger.then((log) => log.error({ stack: (error as Error)?.stack }, String(error))).catch(ignore)
  }
}

/** A log that cannot be written has nowhere to say so. */
function ignore(): void {}
