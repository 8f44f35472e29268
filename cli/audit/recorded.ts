import { type Call, pairCalls } from "../../reconcile/calls.ts"
import { stateFolder } from "../../records/folders.ts"
import { readWholeSession } from "../../records/reader.ts"
import { peekHeader, sessionsInReach } from "../../records/sessions.ts"
import { listFew } from "../../workspace/lists.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { count } from "../terminal.ts"

export interface RecordedCall {
  worktree: string
  session: string
  call: Call
  number: number
  /** How many calls the session has. */
  of: number
  pruned: boolean
}

/** One call of this worktree: by default the last agent call of the latest session. Throws advice if there is none. */
export function findCall(wantedSession: string | undefined, wantedNumber: string | undefined): RecordedCall {
  const worktree = findWorktree(process.cwd())
  const stored = sessionsInReach(stateFolder(), worktree, wantedSession)
  const session = wantedSession ?? stored.find((each) => !peekHeader(each).parent)?.id ?? ""
  const ids = stored.map(({ id }) => id)
  if (!ids.includes(session)) throw new Error(adviceOnSession(session, ids))

  const { journals, keptReceipts } = readWholeSession(stateFolder(), session)
  const calls = pairCalls(journals)
  const number =
    wantedNumber === undefined
      ? calls.findLastIndex(({ hook, dispatch }) => (hook ?? dispatch)?.purpose !== "title") + 1
      : Number(/^\d+$/.exec(wantedNumber)?.[0])
  const call = calls[number - 1]
  if (!call) {
    const has = `${session} has ${count(calls.length, "call")}, numbered from 1`
    throw new Error(
      `There is no call ${wantedNumber ?? "to explain"}: ${has}. \`waybill audit ${session}\` lists them.`,
    )
  }
  const pruned = keptReceipts.some(({ receipts }) => receipts.some(({ id }) => id === call.id))
  return { worktree: call.journal.header.worktree, session, call, number, of: calls.length, pruned }
}

function adviceOnSession(session: string, here: readonly string[]): string {
  if (here.length === 0) return "Waybill has no records for this worktree. Run `waybill init`, then use OpenCode here."
  const latest = `This worktree's latest are ${listFew(here, 3)}; \`waybill audit --all\` lists them all.`
  return `There are no records of a session ${session}. ${latest}`
}

export function prunedNotice({ session, number }: RecordedCall): string {
  return `The text of call ${number} has been pruned. Its receipt is kept: see \`waybill audit ${session}\`.`
}
