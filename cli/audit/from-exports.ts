// Many machines' exports as one audit. Of each receipt only its id stays in memory, unless the page will show it.
import { detailOfReceipt } from "../../audit/call-detail.ts"
import { RuleAccounts } from "../../audit/rules.ts"
import { type Acceptable, missedRequired, overall } from "../../reconcile/reconcile.ts"
import { sumOf } from "../../workspace/lists.ts"
import { type AuditLine, readExport, timeOfExport } from "./export-file.ts"
import type { AuditReport, ReportedCall, RepositoryAccount } from "./types.ts"
import { figure, isTroubled } from "./words.ts"

/** So many of the latest calls are listed, and so many of the latest with a fault. */
const MOST_LISTED = 2000

/** For an export from before they named their repository. */
const UNNAMED = "(not named)"

class Repository {
  readonly rules = new RuleAccounts()
  readonly commits = new Set<string>()
  readonly sessions = new Set<string>()
  readonly gaps = new Set<string>()
  calls = 0
  /** Enough to give the verdict: one call of each kind, and all that begin or end a breach. */
  readonly #decisive = new Map<string, ReportedCall>()

  addCall(call: ReportedCall): void {
    this.calls++
    this.sessions.add(call.session)
    this.rules.add(call, detailOfReceipt(call))
    const isBreach = call.checks?.some(({ breaches, mended, dropped }) => breaches ?? mended ?? dropped)
    this.#decisive.set(isBreach ? keyOf(call) : `${call.verdict} ${missedRequired(call)}`, call)
  }

  /** The latest export comes first, and its word on a rule's file counts. */
  addAudit({ commit, gaps, rules }: AuditLine): void {
    if (commit) this.commits.add(commit)
    for (const gap of gaps) this.gaps.add(gap)
    for (const { item, gate, line } of rules) {
      const account = this.rules.of(item)
      if (!("gate" in account)) Object.assign(account, { gate, line })
    }
  }

  account(repository: string, accept: readonly Acceptable[]): RepositoryAccount {
    const verdict = overall(
      [...this.#decisive.values()].sort((a, b) => a.at - b.at),
      [...this.gaps],
      { accept },
    )
    const { calls, commits, sessions, rules } = this
    return { repository, verdict, commits: [...commits], calls, sessions: sessions.size, money: rules.spent.money }
  }
}

const keyOf = ({ session, id }: ReportedCall): string => `${session} ${id}`

/** Keeps the latest of the calls that it is given. */
class Latest {
  #calls: ReportedCall[] = []

  add(call: ReportedCall): void {
    if (this.#calls.push(call) >= 2 * MOST_LISTED) this.#calls = this.all()
  }

  all(): ReportedCall[] {
    return this.#calls.sort((a, b) => a.at - b.at).slice(-MOST_LISTED)
  }
}

export async function reportFromExports(
  paths: readonly string[],
  { accept = [], since = 0 }: { accept?: readonly Acceptable[]; since?: number },
): Promise<AuditReport> {
  const repositories = new Map<string, Repository>()
  const of = (name = UNNAMED): Repository =>
    repositories.get(name) ?? (repositories.set(name, new Repository()).get(name) as Repository)
  const [seen, leads, unseen] = [new Set<string>(), new Set<string>(), new Set<string>()]
  const instruments = new Map<string, AuditLine["instruments"][number]>()
  const [latest, troubled] = [new Latest(), new Latest()]
  const verdicts: AuditReport["verdicts"] = {}
  let writing = 0

  function onCall(call: ReportedCall): void {
    if (call.at < since || seen.size === seen.add(keyOf(call)).size) return
    call.repository ??= UNNAMED
    of(call.repository).addCall(call)
    verdicts[call.verdict] = (verdicts[call.verdict] ?? 0) + 1
    writing += Number(call.wroteUnder !== undefined)
    if (!call.parent) leads.add(call.session)
    latest.add(call)
    if (isTroubled(call) || call.late || call.checks?.some(({ breaches }) => breaches)) troubled.add(call)
  }
  function onAudit(audit: AuditLine): void {
    of(audit.repository).addAudit(audit)
    for (const what of audit.unseen) unseen.add(what)
    for (const each of audit.instruments) instruments.set(JSON.stringify(each), each)
  }
  // A later export of a call knows more of it, such as its answer and its writes.
  const times = new Map(paths.map((path) => [path, timeOfExport(path)]))
  for (const [path] of [...times].sort(([, a], [, b]) => b - a)) await readExport(path, onCall, onAudit)

  const accounts = Array.from(repositories, ([name, own]) => own.account(name, accept)).filter(
    ({ repository, calls }) => calls + of(repository).gaps.size > 0,
  )
  const calls = [...new Set([...troubled.all(), ...latest.all()])].sort((a, b) => a.at - b.at)
  const priced = accounts.flatMap(({ money }) => money ?? [])
  const sum = (key: "total" | "waybill" | "calls"): number => sumOf(priced, (money) => money[key])
  const worst = (["fail", "unproven", "pass"] as const).find((verdict) =>
    accounts.some((each) => each.verdict === verdict),
  )
  const leftOut = seen.size - calls.length
  if (leftOut > 0) unseen.add(`${figure(leftOut)} earlier calls are counted, but are in no list or chart of calls.`)
  return {
    verdict: worst ?? "unproven",
    verdicts,
    writing,
    repositories: accounts,
    rules: [...repositories].flatMap(([repository, { rules }]) => rules.all().map((rule) => ({ ...rule, repository }))),
    ...(priced.length > 0 && { money: { total: sum("total"), waybill: sum("waybill"), calls: sum("calls") } }),
    calls,
    gaps: [...repositories.values()].flatMap(({ gaps }) => [...gaps]),
    sessions: [...leads],
    instruments: [...instruments.values()],
    unseen: [...unseen],
  }
}
