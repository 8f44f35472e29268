// What a session knows of the lines that match its rules' checks. A sub-agent shares its lead's.
import type { CheckResult } from "../../../records/types.ts"
import { sha256 } from "../../../workspace/digest.ts"

export interface BrokenFile {
  root: string
  file: string
  /** Under another branch the file is another's. */
  branch: string | null
  /** Of the file when it was last judged. */
  digest?: string
  /** For each rule, the ids of its breaches, and whether each still stands. */
  rules: Map<string, Map<string, boolean>>
}

export const idOfBreach = (rule: string, file: string, key: string): string =>
  sha256(`${rule}\0${file}\0${key}`).slice(0, 12)

export class CheckState {
  /** By name, the files in which a breach was found. */
  readonly files = new Map<string, BrokenFile>()
  /** The ids of the lines that were there before the session removed them. To put one back is no breach. */
  readonly old = new Set<string>()

  isOpen(rule: string, file: string, id: string): boolean {
    return this.files.get(file)?.rules.get(rule)?.get(id) ?? false
  }

  learn(place: Omit<BrokenFile, "rules">, { item, breaches = [], mended = [], dropped = [] }: CheckResult): void {
    const rules = this.files.get(place.file)?.rules ?? new Map<string, Map<string, boolean>>()
    const own = rules.get(item) ?? new Map<string, boolean>()
    for (const id of [...mended, ...dropped]) own.has(id) ? own.set(id, false) : this.old.add(id)
    for (const { id } of breaches) own.set(id, true)
    if (own.size > 0) this.files.set(place.file, { ...place, rules: rules.set(item, own) })
  }
}
