// What the terminal shows of a session. The checks between calls write it, and the terminal only reads it.
import { readFileSync, renameSync, unlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { foldersOf, sessionFolder, unlessForeign } from "./folders.ts"
import type { Receipt } from "./types.ts"

export interface LastStep extends Receipt {
  grade: "pass" | "neutral" | "fail" | "unproven"
  advice?: string
  /** For a call that was stopped: each file and line at fault. */
  stops?: string[]
  /** How many calls have failed since the host was started, and the required rules that were late. Its sub-agents count. */
  faults: number
  lateRequired?: string[]
  /** For each rule with checks, its changes that were followed, and its breaches. */
  checked?: ({ item: string; required: boolean } & Record<"followed" | "mended" | "allowed" | "broken", number>)[]
}

export interface Status {
  /** The process in which the plugin runs. */
  pid: number
  /** Absent until a step has been checked. */
  last?: LastStep
}

const fileOf = (worktreeFolder: string, session: string): string =>
  join(sessionFolder(worktreeFolder, session), "status.json")

export function writeStatus(worktreeFolder: string, session: string, last?: LastStep): void {
  const draft = join(sessionFolder(worktreeFolder, session), `receipts-${process.pid}.new`)
  unlessForeign(() => {
    writeFileSync(draft, JSON.stringify({ pid: process.pid, last } satisfies Status), { mode: 0o600 })
    renameSync(draft, fileOf(worktreeFolder, session))
  })
}

export function removeStatus(worktreeFolder: string, session: string): void {
  unlessForeign(() => unlinkSync(fileOf(worktreeFolder, session)))
}

/** Only what a plugin that still runs has written, since an earlier pass says nothing of now. */
export function readStatus(state: string, session: string): Status | undefined {
  return foldersOf(state, session)
    .flatMap((folder) => unlessForeign((): Status => JSON.parse(readFileSync(fileOf(folder, session), "utf8"))) ?? [])
    .filter(({ pid }) => isAlive(pid))
    .sort((a, b) => (b.last?.number ?? 0) - (a.last?.number ?? 0))[0]
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
