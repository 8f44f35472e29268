import { rmSync } from "node:fs"
import type { Command } from "commander"
import { overCap, pruneText, sessionsWithText } from "../../audit/retention.ts"
import { sessionFolder, stateFolder } from "../../records/folders.ts"
import { allSessions, peekHeader, type StoredSession, withDescendants } from "../../records/sessions.ts"
import { readUserSettings } from "../../workspace/settings.ts"
import { parseSince } from "../audit/selection.ts"
import { count, plain, printJson } from "../terminal.ts"

interface Flags {
  all?: boolean
  before?: number
  receipts?: boolean
  dryRun?: boolean
  json?: boolean
}

export function define(command: Command): void {
  command
    .argument("[session]", "one session, with its sub-agents (default: the oldest, until the rest fit the cap)")
    .option("--all", "every session, in all worktrees")
    .option("--before <when>", "sessions last used before then: 30d, or a date such as 2027-01-31", parseSince)
    .option("--receipts", "delete their receipts too, leaving nothing")
    .option("--dry-run", "only say what would go")
    .addHelpText("after", "\nExamples:\n  waybill prune --before 30d\n  waybill prune --all --receipts")
    .action(async (session: string | undefined, flags: Flags) => {
      const state = stateFolder()
      const chosen = (await choose(state, session, flags)).filter(({ textBytes }) => flags.receipts || textBytes > 0)
      for (const { folder, id } of flags.dryRun ? [] : chosen) {
        if (flags.receipts) rmSync(sessionFolder(folder, id), { recursive: true, force: true })
        else await pruneText(folder, id, "pruned")
      }
      const bytes = chosen.reduce((sum, each) => sum + (flags.receipts ? each.bytes : each.textBytes), 0)
      if (flags.json) return printJson({ sessions: chosen.map(({ id }) => id), bytes })
      if (chosen.length === 0)
        return console.log(`Nothing to delete in ${plain(state)}. --all and --before choose more.`)
      const what = `the ${flags.receipts ? "records" : "text"} of ${count(chosen.length, "session")} (${(bytes / 1e6).toFixed(2)} MB)`
      console.log(
        `${flags.dryRun ? "Would delete" : "Deleted"} ${what}.${flags.receipts ? "" : " Their receipts stay."}`,
      )
    })
}

async function choose(state: string, session: string | undefined, { all, before }: Flags): Promise<StoredSession[]> {
  if ([session, all, before].filter((given) => given !== undefined).length > 1) {
    throw new Error("Give one of a session, --all and --before.")
  }
  const stored = allSessions(state)
  if (all) return stored
  if (before !== undefined) return stored.filter(({ updated }) => updated < before)
  if (session === undefined) return overCap(sessionsWithText(state), (await readUserSettings()).settings.retention_mb)
  if (!stored.some(({ id }) => id === session))
    throw new Error(`There are no records of ${session}. \`waybill audit --all\` lists the sessions.`)
  const family = withDescendants(
    [session],
    stored.map((each) => ({ ...peekHeader(each), ...each })),
  )
  return [...family].flatMap((member) => stored.filter(({ id }) => id === member))
}
