// For a file as it is now: the call that left it so, in any session of the project's worktrees.

import { join } from "node:path"
import { type BreachState, followBreaches } from "../reconcile/breaches.ts"
import { examine } from "../reconcile/examine.ts"
import { worktreeFolder } from "../records/folders.ts"
import { foldersOfProject, followWorktree } from "../records/moved.ts"
import { readWholeSession } from "../records/reader.ts"
import type { Receipt } from "../records/types.ts"
import { type FoundRecord, findWriteRecords } from "../records/writes.ts"
import { digestOf } from "../workspace/file-digest.ts"
import { groupBy } from "../workspace/lists.ts"
import { findProject, worktreesOf } from "../workspace/worktree.ts"
import { accountOfWrites, type WriteAccount } from "./writes.ts"

export interface LastWrite extends Pick<FoundRecord, "session" | "id" | "at"> {
  file: string
  /** Absent if the write was only predicted. */
  digest: string | undefined
  /** Whether the file still has the bytes that it left. */
  isCurrent: boolean
  /** The file's breaches once it was written, by this call or an earlier one. */
  breaches: { item: string; id: string; state: BreachState }[]
}

/** For each file with a record, the latest write whose bytes it still has, or else the latest of all. */
export function findLastWrites(state: string, worktree: string, isWanted: (file: string) => boolean): LastWrite[] {
  const folders = new Set([
    followWorktree(state, worktree),
    ...worktreesOf(worktree).map((each) => worktreeFolder(state, each)),
    ...foldersOfProject(state, findProject(worktree)),
  ])
  const records = [...folders].flatMap(findWriteRecords).sort((a, b) => a.at - b.at)
  const named = records.flatMap((record) =>
    record.files.flatMap((file, index) => (file && isWanted(file) ? { file, index, record } : [])),
  )
  return [...groupBy(named, ({ file }) => file)].flatMap(([file, own]) => {
    const now = digestOf(join(worktree, file))
    const writes = own.flatMap(({ record, index }, at) =>
      record.type === "write" ? { ...record, digest: record.digests?.[index], place: at } : [],
    )
    const write = writes.findLast(({ digest }) => digest === now) ?? writes.at(-1)
    if (!write) return []
    const { session, id, at, digest, place } = write
    // Its own checks follow it, before the next write.
    const end = writes.find((each) => each.place > place)?.place
    const results = own.slice(0, end).flatMap(({ record }, index) =>
      // What was seen later, after git or a person, is not of these bytes.
      record.type === "check" ? record.results.filter(({ kind }) => index < place || kind !== "revisited") : [],
    )
    const breaches = followBreaches(results).map(({ result, id, state }) => ({ item: result.item, id, state }))
    return { file, session, id, at, digest, isCurrent: digest === now, breaches }
  })
}

/** The account of each of these writes, by its file, with its call's receipt. */
export function accountsOf(
  state: string,
  writes: readonly LastWrite[],
): Map<string, WriteAccount & { receipt: Receipt }> {
  const accounts = new Map<string, WriteAccount & { receipt: Receipt }>()
  for (const [session, own] of groupBy(writes, (write) => write.session)) {
    const ids = new Set(own.map(({ id }) => id))
    const calls = examine(readWholeSession(state, session), {
      only: (call) => call.writes.some(({ journal, n }) => ids.has(`${journal.id}:${n}`)),
    })
    const wanted = new Map(own.map(({ file, id }) => [file, id]))
    for (const examined of calls)
      for (const account of accountOfWrites(examined))
        if (wanted.get(account.file) === account.id)
          accounts.set(account.file, { ...account, receipt: examined.receipt })
  }
  return accounts
}
