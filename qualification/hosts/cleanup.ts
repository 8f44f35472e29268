import { mkdtempSync, realpathSync, rmSync } from "node:fs"

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const
const pending = new Set<() => void>()

function runAll(): void {
  // Latest first, so that a process has ended before its folder goes.
  for (const run of [...pending].reverse()) run()
}

function onSignal(signal: NodeJS.Signals): void {
  runAll()
  // Listening took away the signal's usual effect. Whoever else listens decides for themselves.
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal)
}

function listen(method: "on" | "off"): void {
  process[method]("exit", runAll)
  for (const signal of SIGNALS) process[method](signal, onSignal)
}

/** Runs `cleanUp` once: when the function returned is called, or else when this process exits or is told to. */
export function onExit(cleanUp: () => void): () => void {
  function run(): void {
    if (!pending.delete(run)) return
    try {
      cleanUp()
    } finally {
      if (pending.size === 0) listen("off")
    }
  }
  if (pending.size === 0) listen("on")
  pending.add(run)
  return run
}

/** A new folder whose path starts with `prefix`, and which does not outlive this process. */
export function temporaryFolder(prefix: string): { path: string; remove(): void } {
  let path = ""
  const remove = onExit(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }))
  path = realpathSync(mkdtempSync(prefix))
  return { path, remove }
}
