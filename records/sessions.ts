import { randomBytes } from "node:crypto"
import { closeSync, openSync, readSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { namesIn, sessionFolder, worktreeFolders } from "./folders.ts"
import type { Header, KeptReceipts } from "./types.ts"

export interface StoredSession {
  id: string
  /** The worktree's folder of records. */
  folder: string
  /** Wall time of the latest record. */
  updated: number
  bytes: number
  textBytes: number
  /** The journal that was written last. */
  latest: string | undefined
}

/** The sessions with records in a worktree, the latest first, from the files' sizes and dates alone. */
export function listSessions(folder: string): StoredSession[] {
  return namesIn(folder)
    .map((id) => describe(folder, id))
    .sort((a, b) => b.updated - a.updated)
}

export function allSessions(state: string): StoredSession[] {
  return worktreeFolders(state).flatMap(listSessions)
}

/** These sessions, with their sub-agents and theirs. */
export function withDescendants(
  roots: readonly string[],
  stored: readonly { id: string; parent?: string }[],
): Set<string> {
  const sessions = new Set(roots)
  const children = stored.filter(({ parent }) => parent)
  for (const session of sessions) for (const { id, parent } of children) if (parent === session) sessions.add(id)
  return sessions
}

function describe(folder: string, id: string): StoredSession {
  const session: StoredSession = { id, folder, updated: 0, bytes: 0, textBytes: 0, latest: undefined }
  for (const name of namesIn(join(folder, id))) {
    const path = join(folder, id, name)
    const { size = 0, mtimeMs = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {}
    session.bytes += size
    if (name.endsWith(".text")) session.textBytes += size
    if (name.endsWith(".jsonl") && mtimeMs > session.updated) Object.assign(session, { updated: mtimeMs, latest: path })
  }
  return session
}

/** The header of a session's latest journal, to find its parent and host. The evidence itself is read in full. */
export function peekHeader({ latest }: StoredSession): Partial<Header> {
  if (!latest) return {}
  const start = Buffer.alloc(16_384)
  const file = openSync(latest, "r")
  const size = readSync(file, start)
  closeSync(file)
  try {
    return JSON.parse(start.toString("utf8", 0, size).trimStart().split("\n", 1)[0] ?? "") ?? {}
  } catch {
    return {}
  }
}

/** Deletes a session's text, once the receipts that stand in for it are safely stored. */
export function replaceText(worktreeFolder: string, session: string, kept: KeptReceipts): void {
  const folder = sessionFolder(worktreeFolder, session)
  const path = join(folder, `receipts-${randomBytes(6).toString("hex")}`)
  writeFileSync(`${path}.new`, gzipSync(JSON.stringify(kept)), { mode: 0o600 })
  renameSync(`${path}.new`, `${path}.gz`)
  for (const name of namesIn(folder)) if (name.endsWith(".text")) rmSync(join(folder, name), { force: true })
}
