import { appendFileSync, readFileSync } from "node:fs"

/**
 * V2's `run` shows no plugin's notice, and discards the output of the private server that `--standalone` starts. On Linux
 * that server can reach its parent's standard error. It does so last, or the parent would write over it in a file.
 */
export function printForRun(notices: Iterable<string>): void {
  const text = Array.from(notices, (notice) => `Waybill: ${notice}\n`).join("")
  if (text === "" || !process.argv.includes("--stdio")) return
  try {
    const parent = `/proc/${process.ppid}`
    if (readFileSync(`${parent}/cmdline`, "utf8").split("\0").includes("run")) appendFileSync(`${parent}/fd/2`, text)
  } catch {
    // The notices are in the log too.
  }
}
