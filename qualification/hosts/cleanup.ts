import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { onExit } from "signal-exit"

/** The file or folder that `make` gives. It lasts until `remove` is called, or else until this process ends. */
export function temporary(make: () => string): { path: string; remove(): void } {
  let path = ""
  const removeNow = (): void => rmSync(path, { recursive: true, force: true, maxRetries: 5 })
  // Last, so that the programs which work there have ended.
  const forget = onExit(removeNow, { alwaysLast: true })
  path = make()
  function remove(): void {
    forget()
    removeNow()
  }
  return { path, remove }
}

/** A new folder whose path starts with `prefix`. */
export const temporaryFolder = (prefix: string) => temporary(() => realpathSync(mkdtempSync(prefix)))
