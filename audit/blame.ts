// For a file as it is now: the call that left it so, in any session of the project's worktrees.
import { join } from "node:path"
import { examine } from "../reconcile/examine.ts"
import { worktreeFolder } from "../records/folders.ts"
import { foldersOfProject, followWorktree } from "../records/moved.ts"
import { readWholeSession } from "../records/reader.ts"
import type { Receipt } from "../records/types.ts"
import { findWrites, type StoredWrite } from "../records/writes.ts"
import { digestOf } from "../workspace/file-digest.ts"
import { groupBy } from "../workspace/lists.ts"
import { findProject, worktreesOf } from "../workspace/worktree.ts"
import { accountOfWrites, type WriteAccount } from "./writes.ts"

export interface LastWrite extends StoredWrite {
  /** Whether the file still has the bytes that it left. */
  isCurrent: boolean
}

/** For each file with a record, the latest write whose bytes it still has, or else the latest of all. */
export function findLastWrites(state: string, worktree: string, isWanted: (file: string) => boolean): LastWrite[] {
  const folders = new Set([
    followWorktree(state, worktree),
    ...worktreesOf(worktree).map((each) => worktreeFolder(state, each)),
    ...foldersOfProject(state, findProject(worktree)),
  ])
  const writes = [...folders].flatMap((folder) => findWrites(folder, isWanted)).sort((a, b) => a.at - b.at)
  return Array.from(
    groupBy(writes, ({ file }) => file),
    ([file, own]) => {
      const now = digestOf(join(worktree, file))
      const current = own.findLast(({ digest }) => digest === now)
      return { ...(current ?? (own.at(-1) as StoredWrite)), isCurrent: current !== undefined }
    },
  )
}

/** The account of each of these writes, by its id, with its call's receipt. */
export function accountsOf(
  state: string,
  writes: readonly StoredWrite[],
): Map<string, WriteAccount & { receipt: Receipt }> {
  const accounts = new Map<string, WriteAccount & { receipt: Receipt }>()
  for (const [session, own] of groupBy(writes, (write) => write.session)) {
    const ids = new Set(own.map(({ id }) => id))
    const calls = examine(readWholeSession(state, session), {
      only: (call) => call.writes.some(({ journal, n }) => ids.has(`${journal.id}:${n}`)),
    })
    for (const examined of calls)
      for (const account of accountOfWrites(examined))
        accounts.set(account.id, { ...account, receipt: examined.receipt })
  }
  return accounts
}
