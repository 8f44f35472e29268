import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { examine } from "../reconcile/examine.ts"
import { findGaps } from "../reconcile/gaps.ts"
import { namesIn, recordFiles, sessionFolder, unlessForeign, worktreeFolders } from "../records/folders.ts"
import { FORMAT } from "../records/format.ts"
import { logFiles } from "../records/log.ts"
import { isDeleted, readSession } from "../records/reader.ts"
import { removeSession, replaceText } from "../records/removal.ts"
import {
  allSessions,
  DISK_BLOCK,
  describeFolder,
  listSessions,
  peekHeader,
  type StoredSession,
} from "../records/sessions.ts"
import type { KeptReceipts, Receipt } from "../records/types.ts"
import { sumOf } from "../workspace/lists.ts"
import { DEFAULT_RETENTION_MB } from "../workspace/settings.ts"

/** After so long, a call without an answer is taken to have died with its host. */
const PATIENCE = 600_000
/** Journals and receipts may fill this share of the cap. The rest is always there for the latest text. */
const RECEIPTS_SHARE = 4 / 5

const isRecent = (at: number): boolean => Math.abs(Date.now() - at) < PATIENCE

/** Whether a call's records may yet be completed. */
export function isRunning({ duration, at, verdict, pruned }: Receipt): boolean {
  return duration === null && verdict !== "refused" && !pruned && isRecent(at)
}

/** Deletes a session's text and keeps its receipts. The cap waits while a call runs, and then this gives false. */
export function pruneText(folder: string, session: string, cause: KeptReceipts["cause"], isTurnOver = false): boolean {
  // A deletion is noted even if the text has gone before, or audits would go on asking the host for the session.
  const stored = describeFolder(folder, session, recordFiles(sessionFolder(folder, session)))
  const isNews = cause === "deleted" && !isDeleted(stored)
  if (!stored.files.some((name) => name.endsWith(".text") || (isNews && name.endsWith(".jsonl")))) return true
  const records = readSession(folder, session)
  const receipts = Array.from(examine(records), ({ receipt }) => receipt).filter(({ pruned }) => !pruned)
  const last = receipts.findLast(({ purpose }) => purpose === "step")
  const awaitsCount = !isTurnOver && last?.verdict === "delivered" && !last.usage && isRecent(last.at)
  if (cause === "cap" && (awaitsCount || receipts.some(isRunning))) return false
  replaceText(folder, session, { format: FORMAT, at: Date.now(), cause, receipts, gaps: findGaps(records) })
  return true
}

/** What must go for the state folder to fit. */
export interface Excess {
  text: StoredSession[]
  /** With their receipts. An experiment's results count as a session without text. */
  whole: StoredSession[]
}

/** The results of each experiment that the state folder keeps. Its runs' texts are under `runs`. */
export function experimentsIn(state: string): StoredSession[] {
  const results = join(state, "experiments")
  return namesIn(results).map((key) => {
    const reports = namesIn(join(results, key)).filter((name) => /^(?:report|unfinished)/.test(name))
    const texts = namesIn(join(results, key, "runs")).map((name) => join("runs", name))
    return describeFolder(results, key, [...reports, ...texts])
  })
}

/** The oldest text goes first. With a cap of 0 all text goes, and the rest has the default cap. */
export function findExcess(state: string, megabytes: number): Excess {
  const experiments = experimentsIn(state)
  const all = [...allSessions(state), ...experiments.filter(({ files }) => files.length > 0)].sort(
    (a, b) => b.updated - a.updated,
  )
  const logs = sumOf(logFiles(state), (file) => unlessForeign(() => statSync(file).size) ?? 0)
  const room = (megabytes || DEFAULT_RETENTION_MB) * 1e6 - logs - DISK_BLOCK * (8 + 4 * worktreeFolders(state).length)
  if (megabytes > 0 && sumOf(all, ({ bytes }) => bytes) <= room) return { text: [], whole: [] }

  // Receipts take the place of text, at under a tenth of the journals' size.
  const withoutText = ({ bytes, textBytes }: StoredSession): number =>
    textBytes > 0 ? (bytes - textBytes) * 1.1 + DISK_BLOCK : bytes
  let used = 0
  const end = all.findIndex((session, at) => {
    used += withoutText(session)
    return at > 0 && used > room * RECEIPTS_SHARE
  })
  const kept = end < 0 ? all : all.slice(0, end)
  let left = megabytes && room - sumOf(kept, withoutText)
  const text = kept.filter(({ textBytes }) => {
    left -= textBytes
    return textBytes > 0 && left < 0
  })
  return { text, whole: all.slice(kept.length) }
}

export function enforceCap(state: string, megabytes: number): void {
  if (!claimSearch(state)) return
  const { text, whole } = findExcess(state, megabytes)
  for (const session of whole) removeSession(session)
  // Where no text is kept, each host prunes its own turns as they end. This is for what a killed one has left.
  for (const { folder, id, updated } of text) if (megabytes > 0 || !isRecent(updated)) pruneText(folder, id, "cap")
}

/** A host can delete a session while the plugin is not loaded, as V2's `session delete` does. */
export async function pruneDeleted(
  folder: string,
  store: string,
  lacks: (id: string) => Promise<boolean>,
): Promise<void> {
  if (!claimSearch(folder)) return
  for (const session of listSessions(folder)) {
    const isGone = !isDeleted(session) && peekHeader(session).store === store && (await lacks(session.id))
    if (isGone) pruneText(folder, session.id, "deleted")
  }
}

/** Searching a large folder takes time, so all hosts together search each at most this often. */
const SEARCH_INTERVAL = 300_000

/** Whether a search of this folder is due. If so, the next is put off. */
function claimSearch(folder: string): boolean {
  const due = join(folder, ".next-search")
  const wait = existsSync(due) ? Number(readFileSync(due, "utf8")) - Date.now() : 0
  // A longer wait was set by a clock that was ahead.
  if (!existsSync(folder) || (wait > 0 && wait <= SEARCH_INTERVAL)) return false
  try {
    writeFileSync(due, String(Date.now() + SEARCH_INTERVAL), { mode: 0o600 })
  } catch {
    // A full disk is when the cap matters most.
  }
  return true
}
