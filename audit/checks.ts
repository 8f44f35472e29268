// The account of each rule's checks: how often it was followed, mended, allowed and left broken.

import { type BreachState, followBreaches } from "../reconcile/breaches.ts"
import type { Examined } from "../reconcile/examine.ts"
import { distinctFiles, recordsOf } from "../records/format.ts"
import { readWholeSession } from "../records/reader.ts"
import type { LastStep } from "../records/status.ts"
import type { CheckResult, SessionRecords } from "../records/types.ts"
import { groupBy, sumOf } from "../workspace/lists.ts"
import { type Had, hadOfRules } from "./had.ts"

export interface BreachAccount {
  /** Empty once it is pruned. */
  file: string
  line: number
  session: string
  call: number | null
  /** What that call had of the rule. */
  had: Had | "offered"
  state: BreachState
}

export interface CheckAccount {
  /** The changes that were judged, and those that could not be. */
  checked: number
  unchecked: number
  /** Those of the judged that made no breach. */
  followed: number
  mended: number
  allowed: number
  /** The commands that were not run. */
  refused: number
  /** The files that still broke it at the end. */
  broken: string[]
  breaches: BreachAccount[]
}

export function neverChecked(): CheckAccount {
  return { checked: 0, unchecked: 0, followed: 0, mended: 0, allowed: 0, refused: 0, broken: [], breaches: [] }
}

type Result = CheckResult & Omit<BreachAccount, "line" | "state"> & { at: number }

export class CheckAccounts {
  readonly #accounts = new Map<string, CheckAccount>()
  /** Only those that begin or end a breach. */
  readonly #results: Result[] = []

  add(examined: Examined): void {
    const { session, number: call } = examined.receipt
    const hadOf = hadOfRules(examined)
    for (const { at, files, results } of examined.call.checks) {
      for (const result of results) {
        const { item, kind, allowed = 0, breaches, mended, dropped } = result
        const account = this.#accounts.get(item) ?? neverChecked()
        this.#accounts.set(item, account)
        if (kind === "refused") account.refused++
        else if (kind !== "revisited") account[kind ?? "checked"] += files.length
        if (!kind && !breaches) account.followed += files.length
        account.allowed += allowed * files.length
        const [file = ""] = files
        if (breaches || mended || dropped) this.#results.push({ ...result, at, file, session, call, had: hadOf(item) })
      }
    }
  }

  /** By the rule's name. */
  all(): Map<string, CheckAccount> {
    const accounts = structuredClone(this.#accounts)
    for (const { result, line, state } of followBreaches(this.#results.toSorted((a, b) => a.at - b.at))) {
      const { item, file, session, call, had } = result
      accounts.get(item)?.breaches.push({ file, line, session, call, had, state })
    }
    for (const account of accounts.values()) {
      account.mended = account.breaches.filter(({ state }) => state === "mended").length
      account.broken = distinctFiles(account.breaches.flatMap(({ file, state }) => (state === "broken" ? file : [])))
    }
    return accounts
  }
}

/** For the sidebar: of a session and its sub-agents, from their records alone. */
export function tallyChecks(state: string, records: SessionRecords): LastStep["checked"] {
  const family = new Map([[records.session, records]])
  for (const { journals } of family.values())
    for (const { session } of recordsOf(journals, "child"))
      if (!family.has(session)) family.set(session, readWholeSession(state, session))
  const results = recordsOf(
    [...family.values()].flatMap(({ journals }) => journals),
    "check",
  )
    .sort((a, b) => a.at - b.at)
    .flatMap(({ files, results }) => results.map((result) => ({ ...result, files: files.length })))
  const states = groupBy(followBreaches(results), ({ result, state }) => `${state} ${result.item}`)
  return Array.from(
    groupBy(results, ({ item }) => item),
    ([item, own]) => ({
      item,
      required: own.some(({ required }) => required),
      followed: sumOf(own, ({ kind, breaches, files }) => (kind || breaches ? 0 : files)),
      mended: states.get(`mended ${item}`)?.length ?? 0,
      allowed: sumOf(own, ({ allowed = 0, files }) => allowed * files),
      broken: states.get(`broken ${item}`)?.length ?? 0,
    }),
  )
}
