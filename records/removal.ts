import { randomBytes } from "node:crypto"
import {
  closeSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { namesIn, recordFiles, sessionFolder, unlessForeign } from "./folders.ts"
import type { StoredSession } from "./sessions.ts"
import type { KeptReceipts } from "./types.ts"

/** The records that name files of the conversation. */
const NAMES_FILES = /^\{"n":\d+,"t":[\d.]+,"type":"(?:paths|due|hold|write|check|breach)".*\}(?=\n)/gm

/** Deletes a session's text, once the receipts that stand in for it are safely stored. */
export function replaceText(worktreeFolder: string, session: string, kept: KeptReceipts): void {
  const folder = sessionFolder(worktreeFolder, session)
  const path = join(folder, `receipts-${randomBytes(6).toString("hex")}`)
  writeFileSync(`${path}.new`, gzipSync(JSON.stringify(kept)), { mode: 0o600 })
  renameSync(`${path}.new`, `${path}.gz`)
  const files = recordFiles(folder)
  for (const name of files) if (name.startsWith("injector") && name.endsWith(".jsonl")) blankNames(join(folder, name))
  for (const name of files) if (name.endsWith(".text")) rmSync(join(folder, name), { force: true })
}

/** In place, and padded to the same length, since a host may be appending to the journal. */
function blankNames(journal: string): void {
  const { atime, mtime } = statSync(journal)
  const file = openSync(journal, "r+")
  try {
    for (const { 0: line, index } of readFileSync(file, "latin1").matchAll(NAMES_FILES)) {
      const blanked = line.replace(/"(?:paths|files|digests|doubtful)":\[(?:"(?:[^"\\]|\\.)*",?)*/g, (list) =>
        list.replace(/(?<=[[,])"(?:[^"\\]|\\.)*"/g, (name) => '""'.padEnd(name.length)),
      )
      if (blanked !== line) writeSync(file, blanked, index, "latin1")
    }
  } finally {
    closeSync(file)
  }
  // A journal's date is that of its session's last use.
  utimesSync(journal, atime, mtime)
}

/** Deletes all that we wrote of a session, and its worktree's folder with the last one. Stray files stay. */
export function removeSession({ folder, id, files }: StoredSession): void {
  for (const name of files) rmSync(join(folder, id, name), { force: true })
  if (namesIn(join(folder, id, "runs")).length === 0) unlessForeign(() => rmdirSync(join(folder, id, "runs")))
  if (namesIn(join(folder, id)).length > 0) return
  unlessForeign(() => rmdirSync(join(folder, id)))
  if (namesIn(folder).every((name) => name.startsWith("."))) rmSync(folder, { recursive: true, force: true })
}
