import { accountsOf, type LastWrite } from "../../audit/blame.ts"
import type { WriteRule } from "../../audit/writes.ts"
import { stateFolder } from "../../records/folders.ts"
import { editedSince } from "./edited.ts"

export interface BlamedRule extends Pick<WriteRule, "item" | "had"> {
  /** Null where the rule's text was not recorded. */
  edited: boolean | null
  check: null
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
    const account = write && accounts.get(write.id)
    if (!write || !account || account.isShared)
      return { file, state: "unknown", session: null, call: null, rules: [], ...(account && { shared: true }) }
    const { session, number: call, agent, model } = account.receipt
    const state = !write.digest ? "unknown" : write.isCurrent ? "recorded" : "changed"
    const rules = account.rules.map((rule) => ({ item: rule.item, had: rule.had, edited: isEdited(rule), check: null }))
    const at = Math.floor(write.at)
    return { file, state, session, call, rules, at, agent, model, ...(!write.digest && { predicted: true }) }
  })
}
