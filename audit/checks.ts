// The account of each rule's checks: how often it was followed, mended, allowed and left broken.

import { type BreachState, followBreaches } from "../reconcile/breaches.ts"
import { distinctFiles, recordsOf } from "../records/format.ts"
import { readWholeSession } from "../records/reader.ts"
import type { LastStep } from "../records/status.ts"
import type { CheckResult, Receipt, SessionRecords } from "../records/types.ts"
import type { CallDetail } from "./call-detail.ts"
import type { Had } from "./had.ts"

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

  add(
    { session, number: call }: Pick<Receipt, "session" | "number">,
    { checks, hadOf }: Pick<CallDetail, "checks" | "hadOf">,
  ): void {
    for (const { at, files, results } of checks) {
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
  const checks = recordsOf(
    [...family.values()].flatMap(({ journals }) => journals),
    "check",
  )
  const required = new Set(
    checks.flatMap(({ results }) => results.flatMap(({ item, required }) => (required ? item : []))),
  )
  const accounts = new CheckAccounts()
  accounts.add({ session: records.session, number: null }, { checks, hadOf: () => "unproven" })
  return Array.from(accounts.all(), ([item, { followed, mended, allowed, breaches }]) => {
    const broken = breaches.filter(({ state }) => state === "broken").length
    return { item, required: required.has(item), followed, mended, allowed, broken }
  })
}
