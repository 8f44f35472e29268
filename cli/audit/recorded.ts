import { join } from "node:path"
import { Touches } from "../../plugin/injector/touches.ts"
import { type Call, pairCalls } from "../../reconcile/calls.ts"
import { rootOf } from "../../records/family.ts"
import { stateFolder } from "../../records/folders.ts"
import { recordsOf } from "../../records/format.ts"
import { readWholeSession } from "../../records/reader.ts"
import { peekHeader, type StoredSession, sessionsInReach } from "../../records/sessions.ts"
import { listFew } from "../../workspace/lists.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import type { WorldOptions } from "../rules/world.ts"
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

/** The top-level session above this one, or else the latest. */
export function leadSession(worktree: string, session?: string): string | undefined {
  const stored = sessionsInReach(stateFolder(), worktree, session)
  const found = stored.find((each) => (session ? each.id === session : !peekHeader(each).parent))
  const byId = new Map(stored.map((each) => [each.id, each]))
  const parentOf = (id: string) => byId.get(peekHeader(byId.get(id) as StoredSession).parent ?? "")?.id
  return found && rootOf(found.id, parentOf)
}

/** What a session's latest call had in play, as the options of a preview. */
export function recordedWorld(wanted: string | undefined): WorldOptions {
  const { worktree, session } = findCall(wanted, undefined)
  const { journals } = readWholeSession(stateFolder(), session)
  const steps = recordsOf(journals, "dispatch").filter(({ purpose }) => purpose === "step")
  const touches = new Touches({ append: () => 0 })
  touches.replay(journals.flatMap(({ records }) => records))
  const last = steps.sort((a, b) => a.at - b.at).at(-1)
  return {
    path: [...touches.inWorld().paths].map((path) => join(worktree, path)),
    prompt: recordsOf(journals, "prompt").flatMap(({ journal, text }) => journal.text(text)?.bytes.toString() ?? []),
    agent: last?.agent,
    model: last?.model,
    window: last?.journal.bundle(last.bundle)?.basis?.window,
    subAgent: journals[0]?.header.parent !== undefined,
    contract: recordsOf(journals, "contract").at(-1)?.name,
  }
}

/** One call of this worktree: by default the last agent call of the latest session. Throws advice if there is none. */
export function findCall(wantedSession: string | undefined, wantedNumber: string | undefined): RecordedCall {
  const worktree = findWorktree(process.cwd())
  const stored = sessionsInReach(stateFolder(), worktree, wantedSession)
  const session = wantedSession ?? leadSession(worktree) ?? ""
  const ids = stored.map(({ id }) => id)
  if (!ids.includes(session)) throw new UserError(adviceOnSession(session, ids))

  const { journals, keptReceipts } = readWholeSession(stateFolder(), session)
  const calls = pairCalls(journals)
  const number =
    wantedNumber === undefined
      ? calls.findLastIndex(({ hook, dispatch }) => (hook ?? dispatch)?.purpose !== "title") + 1
      : Number(/^\d+$/.exec(wantedNumber)?.[0])
  const call = calls[number - 1]
  if (!call) {
    const has = `${session} has ${count(calls.length, "call")}, numbered from 1`
    throw new UserError(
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
