import { accountsOf, type LastWrite } from "../../audit/blame.ts"
import type { WriteRule } from "../../audit/writes.ts"
import { stateFolder } from "../../records/folders.ts"
import { sumOf } from "../../workspace/lists.ts"
import { editedSince } from "./edited.ts"

export interface BlamedRule extends Pick<WriteRule, "item" | "had"> {
  /** Null where the rule's text was not recorded. */
  edited: boolean | null
  /** Null for a rule without checks. */
  check: "followed" | "broken" | "unchecked" | null
  /** How many of the file's breaches had been mended by then, and how many lines this write excused. Absent when none. */
  mended?: number
  allowed?: number
}

export interface BlamedFile {
  file: string
  state: "recorded" | "changed" | "unknown"
  session: string | null
  call: number | null
  rules: BlamedRule[]
  at?: number
  agent?: string
  model?: string
  /** The call was only predicted to write it, so nothing shows what it left. */
  predicted?: true
  /** It changed while the tools of several sessions ran, and none is credited. */
  shared?: true
}

/** `others` are listed too, though they have no record. */
export function blameFiles(worktree: string, writes: readonly LastWrite[], others: readonly string[]): BlamedFile[] {
  const accounts = accountsOf(stateFolder(), writes)
  const isEdited = editedSince(worktree)
  const byFile = new Map(writes.map((write) => [write.file, write]))
  return [...new Set([...others, ...byFile.keys()])].sort().map((file): BlamedFile => {
    const write = byFile.get(file)
    const account = write && accounts.get(file)
    if (!write || !account || account.isShared)
      return { file, state: "unknown", session: null, call: null, rules: [], ...(account && { shared: true }) }
    const { session, number: call, agent, model } = account.receipt
    const state = !write.digest ? "unknown" : write.isCurrent ? "recorded" : "changed"
    const rules = account.rules.map((rule) => ({
      item: rule.item,
      had: rule.had,
      edited: isEdited(rule),
      ...checkOf(rule, write),
    }))
    const at = Math.floor(write.at)
    return { file, state, session, call, rules, at, agent, model, ...(!write.digest && { predicted: true }) }
  })
}

function checkOf(
  { item, results = [] }: WriteRule,
  { breaches }: LastWrite,
): Pick<BlamedRule, "check" | "mended" | "allowed"> {
  const [kinds, own] = [results.map(({ kind }) => kind), breaches.filter((each) => each.item === item)]
  const judged = kinds.includes("unchecked") ? "unchecked" : kinds.includes(undefined) ? "followed" : null
  const [mended, allowed] = [
    own.filter(({ state }) => state === "mended").length,
    sumOf(results, (each) => each.allowed ?? 0),
  ]
  const check = own.some(({ state }) => state === "broken") ? "broken" : judged
  return { check, ...(mended > 0 && { mended }), ...(allowed > 0 && { allowed }) }
}
