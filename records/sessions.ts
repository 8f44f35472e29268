import { closeSync, openSync, readSync, statSync } from "node:fs"
import { join } from "node:path"
import { foldersOf, namesIn, recordFiles, unlessForeign, worktreeFolders } from "./folders.ts"
import { followWorktree } from "./moved.ts"
import type { Header } from "./types.ts"

export interface StoredSession {
  id: string
  /** The worktree's folder of records. */
  folder: string
  /** Wall time of the latest record. */
  updated: number
  /** Both as the room taken on the disk. */
  bytes: number
  textBytes: number
  files: readonly string[]
  /** The journal that was written last. */
  latest: string | undefined
}

/** The sessions with records in a worktree, the latest first, from the files' sizes and dates alone. */
export function listSessions(folder: string): StoredSession[] {
  return namesIn(folder)
    .map((id) => describeFolder(folder, id, recordFiles(join(folder, id))))
    .filter(({ files }) => files.length > 0)
    .sort((a, b) => b.updated - a.updated)
}

/** A worktree's sessions. One that is asked for by its id is found wherever it was recorded, with those beside it. */
export function sessionsInReach(state: string, worktree: string, id?: string): StoredSession[] {
  const [own, elsewhere] = [followWorktree(state, worktree), id === undefined ? [] : foldersOf(state, id)]
  return listSessions(elsewhere.includes(own) ? own : (elsewhere[0] ?? own))
}

export function allSessions(state: string): StoredSession[] {
  return worktreeFolders(state).flatMap(listSessions)
}

/** What the smallest file or folder takes on most disks. */
export const DISK_BLOCK = 4096

export function describeFolder(folder: string, id: string, files: readonly string[]): StoredSession {
  const session: StoredSession = { id, folder, updated: 0, bytes: DISK_BLOCK, textBytes: 0, files, latest: undefined }
  for (const name of files) {
    const path = join(folder, id, name)
    const { size = 0, mtimeMs = 0 } = unlessForeign(() => statSync(path)) ?? {}
    const room = Math.ceil(size / DISK_BLOCK) * DISK_BLOCK
    session.bytes += room
    if (name.endsWith(".text")) session.textBytes += room
    if (/\.jsonl$|^report\.json$/.test(name) && mtimeMs > session.updated)
      Object.assign(session, { updated: mtimeMs, latest: path })
  }
  return session
}

/** The header of a session's latest journal, to find its parent and host. The evidence itself is read in full. */
export function peekHeader({ latest }: StoredSession): Partial<Header> {
  if (!latest) return {}
  const start = Buffer.alloc(16_384)
  try {
    const file = openSync(latest, "r")
    const size = readSync(file, start)
    closeSync(file)
    return JSON.parse(start.toString("utf8", 0, size).trimStart().split("\n", 1)[0] ?? "") ?? {}
  } catch {
    return {}
  }
}
