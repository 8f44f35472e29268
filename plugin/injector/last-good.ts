// A session's last good rules in its journal, so that they outlast a restart. `opencode run` restarts at every prompt.
import { neededBy } from "../../candidates/discover/last-good.ts"
import { anyTool, DIALECTS } from "../../candidates/parse/dialects/index.ts"
import { isRequired, type Rule } from "../../candidates/parse/rule.ts"
import type { LastGood } from "../../candidates/types.ts"
import { recordsOf } from "../../records/format.ts"
import type { Journal } from "../../records/types.ts"
import { memoByObject } from "../../workspace/memo.ts"

type RecordedRule = Omit<Rule, "dialect" | "problems"> & { dialect: string }

/** Only what could stop a call, and no path of a layer's. Nothing where there is no such thing. */
export const encodeLastGood = memoByObject(({ rules, settings }: LastGood): Buffer | undefined => {
  const isNeeded = neededBy(rules)
  const recorded = rules
    .filter((rule) => !rule.broken && (isRequired(rule) || isNeeded(rule)))
    .map(({ problems: _, dialect, layer, file, ...rule }): RecordedRule => {
      const place = layer ? { layer: { ...layer, path: "", projects: [] }, file: "" } : { layer, file }
      return { ...rule, ...place, dialect: dialect.name }
    })
  const kept = { rules: recorded, settings: { rules: settings.rules, sources: settings.sources } }
  return recorded.length + settings.sources.length > 0 ? Buffer.from(JSON.stringify(kept)) : undefined
})

export function readLastGood(journals: readonly Journal[]): LastGood | undefined {
  const last = recordsOf(journals, "rules").at(-1)
  const text = last?.journal.text(last.text)?.bytes.toString()
  if (!text) return undefined
  const { rules, settings }: Omit<LastGood, "rules"> & { rules: RecordedRule[] } = JSON.parse(text)
  const dialectOf = (name: string): Rule["dialect"] => DIALECTS.find((each) => each.name === name) ?? anyTool
  return { settings, rules: rules.map((rule) => ({ ...rule, dialect: dialectOf(rule.dialect), problems: [] })) }
}
