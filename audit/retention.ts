import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { FORMAT } from "../records/format.ts"
import { allSessions, listSessions, peekHeader, replaceText, type StoredSession } from "../records/sessions.ts"
import type { KeptReceipts } from "../records/types.ts"

/** Deletes a session's text and keeps its receipts. */
export async function pruneText(folder: string, session: string, cause: KeptReceipts["cause"]): Promise<void> {
  const [{ readSession }, { examine }, { findGaps }] = await Promise.all([
    import("../records/reader.ts"),
    import("../reconcile/examine.ts"),
    import("../reconcile/gaps.ts"),
  ])
  const records = readSession(folder, session)
  const receipts = Array.from(examine(records), ({ receipt }) => receipt).filter(({ pruned }) => !pruned)
  replaceText(folder, session, { format: FORMAT, at: Date.now(), cause, receipts, gaps: findGaps(records) })
}

/** The sessions that still have text, in all worktrees, the latest first. */
export function sessionsWithText(state: string): StoredSession[] {
  const sessions = allSessions(state)
  return sessions.filter(({ textBytes }) => textBytes > 0).sort((a, b) => b.updated - a.updated)
}

/** The oldest sessions, whose text must go for the rest to fit. The latest always stays, since it may be running. */
export function overCap(sessions: readonly StoredSession[], megabytes: number): StoredSession[] {
  let total = 0
  return sessions.filter(({ bytes }, index) => {
    total += bytes
    return index > 0 && total > megabytes * 1e6
  })
}

export async function enforceCap(state: string, megabytes: number): Promise<void> {
  const sessions = await seldom(state, async () => overCap(sessionsWithText(state), megabytes))
  for (const { folder, id } of sessions) await pruneText(folder, id, "cap")
}

type HostLacks = (session: string) => Promise<boolean>

/** A host can delete a session while the plugin is not loaded, as V2's `session delete` does. */
export async function pruneDeleted(folder: string, store: string, lacks: HostLacks): Promise<void> {
  const sessions = await seldom(folder, async () => {
    const gone: StoredSession[] = []
    for (const session of listSessions(folder)) {
      if (session.textBytes > 0 && peekHeader(session).store === store && (await lacks(session.id))) gone.push(session)
    }
    return gone
  })
  for (const { id } of sessions) await pruneText(folder, id, "deleted")
}

/** Searching a large folder takes time, so all hosts together spend at most this share of theirs on it. */
const SHARE = 1 / 2000

async function seldom(folder: string, search: () => Promise<StoredSession[]>): Promise<StoredSession[]> {
  const due = join(folder, ".next-search")
  if (!existsSync(folder) || (existsSync(due) && Number(readFileSync(due, "utf8")) > Date.now())) return []
  const start = performance.now()
  const found = await search()
  const pause = Math.min((performance.now() - start) / SHARE, 3_600_000)
  writeFileSync(due, String(Math.round(Date.now() + pause)), { mode: 0o600 })
  return found
}
