import { isRequired } from "../../candidates/parse/rule.ts"
import type { View } from "../../candidates/types.ts"
import type { NewRecord } from "../../records/writer.ts"
import { groupBy } from "../../workspace/lists.ts"

/** Which path rules are due for each of these files. Whether the call had them is the reconciler's to say. */
export function writeRecords(files: readonly string[], view: View): NewRecord[] {
  const byPath = new Map(view.rules.filter(({ activation }) => activation === "paths").map((rule) => [rule.name, rule]))
  const rulesFor = (file: string): string =>
    view
      .rulesFor(file)
      .filter((name) => byPath.has(name))
      .join("\0")
  return Array.from(groupBy(files, rulesFor), ([rules, own]) => {
    const items = [...new Set(rules.split("\0").filter(Boolean))]
    const required = items.filter((name) => isRequired(byPath.get(name) ?? { requirement: "PREFERRED" }))
    return { type: "write", files: own, items, required }
  })
}
