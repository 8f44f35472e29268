import { rmSync } from "node:fs"
import { join } from "node:path"
import { type Command, InvalidArgumentError } from "commander"
import type { Excess } from "../../audit/retention.ts"
import { experimentsIn, findExcess, pruneText } from "../../audit/retention.ts"
import { withDescendants } from "../../records/family.ts"
import { stateFolder } from "../../records/folders.ts"
import { logFiles } from "../../records/log.ts"
import { removeSession } from "../../records/removal.ts"
import { allSessions, peekHeader } from "../../records/sessions.ts"
import { describeProblem, UserError } from "../../workspace/problem.ts"
import { readUserSettings } from "../../workspace/settings.ts"
import { plain } from "../../workspace/text.ts"
import { parseSince } from "../audit/selection.ts"
import { count, printJson } from "../terminal.ts"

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
    .option("--before <when>", "sessions last used before then: 30d, 3mo, or a date such as 2027-01-31", parseBefore)
    .option("--receipts", "delete their receipts too, leaving nothing")
    .option("--dry-run", "only say what would go")
    .addHelpText("after", "\nExamples:\n  waybill prune --before 30d\n  waybill prune --all --receipts")
    .action(async (session: string | undefined, flags: Flags) => {
      const state = stateFolder()
      const { text, whole } = await choose(state, session, flags)
      const removed = flags.receipts ? [...text, ...whole] : whole
      const pruned = flags.receipts ? [] : text.filter(({ textBytes }) => textBytes > 0)
      if (!flags.dryRun) {
        for (const each of removed) removeSession(each)
        for (const { folder, id } of pruned) pruneText(folder, id, "pruned")
        for (const { folder, id } of flags.all ? experimentsIn(state) : [])
          rmSync(join(folder, id, "runs"), { recursive: true, force: true })
        if (flags.all && flags.receipts) for (const file of logFiles(state)) rmSync(file, { force: true })
      }
      const chosen = [...pruned, ...removed]
      const bytes = [...pruned.map((each) => each.textBytes), ...removed.map((each) => each.bytes)].reduce(
        (a, b) => a + b,
        0,
      )
      if (flags.json) return printJson({ sessions: chosen.map(({ id }) => id), bytes })
      if (chosen.length === 0)
        return console.log(`Nothing to delete in ${plain(state)}. --all and --before choose more.`)
      const what = [
        ...(pruned.length > 0 ? [`the text of ${count(pruned.length, "session")}`] : []),
        ...(removed.length > 0 ? [`the records of ${count(removed.length, "session")}`] : []),
      ]
      const rest = removed.length > 0 ? "" : " Their receipts stay."
      console.log(
        `${flags.dryRun ? "Would delete" : "Deleted"} ${what.join(" and ")} (${(bytes / 1e6).toFixed(2)} MB).${rest}`,
      )
    })
}

/** What is deleted stays so, and therefore nothing here is guessed. */
function parseBefore(given: string, earlier: number | undefined): number {
  if (earlier !== undefined) throw new InvalidArgumentError("Give it once.")
  const amount = /^(\d+)\s*m$/i.exec(given.trim())?.[1]
  if (amount) throw new InvalidArgumentError(`That could be minutes or months. Write ${amount}min or ${amount}mo.`)
  const time = parseSince(given)
  if (time > Date.now()) throw new InvalidArgumentError("That lies in the future. To delete all, use --all.")
  return time
}

async function choose(state: string, session: string | undefined, { all, before }: Flags): Promise<Excess> {
  if ([session, all, before].filter((given) => given !== undefined).length > 1) {
    throw new UserError("Give one of a session, --all and --before.")
  }
  const stored = allSessions(state)
  if (all) return { text: stored, whole: [] }
  if (before !== undefined) return { text: stored.filter(({ updated }) => updated < before), whole: [] }
  if (session === undefined) {
    const { settings, problems } = readUserSettings()
    if (settings.retention_mb !== "unknown") return findExcess(state, settings.retention_mb)
    throw new UserError(["Your cap is in doubt, so nothing was deleted.", ...problems.map(describeProblem)].join("\n"))
  }
  if (!stored.some(({ id }) => id === session))
    throw new UserError(`There are no records of ${session}. \`waybill audit --all\` lists the sessions.`)
  const family = withDescendants(
    [session],
    stored.map((each) => ({ ...peekHeader(each), ...each })),
  )
  return { text: [...family].flatMap((member) => stored.filter(({ id }) => id === member)), whole: [] }
}
