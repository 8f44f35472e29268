import { type Command, InvalidArgumentError } from "commander"
import type { AuditOptions } from "../../audit/worktree-audit.ts"
import type { Acceptable } from "../../reconcile/reconcile.ts"
import { UserError } from "../../workspace/problem.ts"
import { readUserSettings } from "../../workspace/settings.ts"

export interface SelectionFlags {
  all?: boolean
  since?: number
  accept?: Acceptable[]
  recordsOnly?: boolean
  host?: string
}

/** The arguments that say which calls to judge, for `audit` and `export` alike. */
export function defineSelection(command: Command): Command {
  return command
    .argument("[session]", "a session id (default: this worktree's latest, with its sub-agents)")
    .option("--all", "every session of this worktree")
    .option("--since <when>", "only calls since then: 90m, 12h, 7d, 2w or a date such as 2027-01-31", parseSince)
    .option(
      "--accept <verdict>",
      "count it as a pass: assembled (the final request was not seen) or relocated (another plugin moved the block); may be repeated",
      parseAccepted,
    )
    .option("--records-only", "do not ask OpenCode which sessions and steps exist")
    .option("--host <binary>", "the OpenCode to ask (default: the one that was recorded)")
}

export async function toAuditOptions(session: string | undefined, flags: SelectionFlags): Promise<AuditOptions> {
  const { all, since, recordsOnly } = flags
  if (session !== undefined && all) throw new UserError("Give a session or --all, not both.")
  if (session !== undefined && !/^\w[\w-]*$/.test(session)) {
    throw new UserError(`"${session}" is not a session id. \`opencode session list\` shows them.`)
  }
  const host = flags.host ? await (await import("../../qualification/hosts/find.ts")).findHost(flags.host) : undefined
  const accept = [...(flags.accept ?? []), ...readUserSettings().settings.accept]
  return { directory: process.cwd(), session, all, since, recordsOnly, host, accept }
}

function parseAccepted(given: string, earlier: Acceptable[] = []): Acceptable[] {
  const verdicts = given.split(",").map((each) => each.trim())
  if (verdicts.every((each) => each === "assembled" || each === "relocated")) return [...earlier, ...verdicts]
  throw new InvalidArgumentError("Allowed choices are assembled, relocated.")
}

const MINUTES: Record<string, number> = { m: 1, min: 1, h: 60, d: 24 * 60, w: 7 * 24 * 60, mo: 30 * 24 * 60 }

export function parseSince(given: string): number {
  const [, amount, unit = ""] = /^(\d+)\s*(min|mo|[mhdw])$/.exec(given.trim()) ?? []
  if (amount) return Date.now() - Number(amount) * (MINUTES[unit] ?? 0) * 60_000
  // Only the year-first form is unambiguous. A bare date means local midnight, as people expect.
  const [, date, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(given.trim()) ?? []
  const time = Date.parse(`${date}T${clock}`)
  // `Date.parse` takes 31 February for a day in March.
  if (Number.isNaN(time) || new Date(`${date}T00:00Z`).toISOString().slice(0, 10) !== date)
    throw new InvalidArgumentError("Use a span such as 12h or 7d, or a date such as 2027-01-31.")
  return time
}
