// What a write's record keeps of the rules' texts, so that it can be told later whether they have been edited.

import { digestOfText } from "../../../candidates/parse/forms.ts"
import type { Rule } from "../../../candidates/parse/rule.ts"
import type { View } from "../../../candidates/types.ts"
import type { Versions } from "../../../records/types.ts"
import { memoByObject } from "../../../workspace/memo.ts"

/** The start of the first, the middle and the last line. A tool that reads a file numbers its lines. */
const samplesOf = memoByObject(({ body }: { body: string }): string[] => {
  const lines = body.split("\n").flatMap((line) => line.trim().slice(0, 80) || [])
  return [...new Set([0, lines.length >> 1, lines.length - 1].flatMap((at) => lines[at] ?? []))]
})

/** `sent` are the rules as the call had them. They may have been edited while its tools ran. */
export function versionsOf({ ruleSet, gates }: View, sent: readonly Rule[] = []): Versions {
  const entries = [...ruleSet.rules, ...sent].map((rule): [string, Versions[string]] => {
    const isHosts = gates.get(rule.name) === "host_loads"
    // A file that only the host's config names is listed without its text.
    const text = (isHosts && !rule.body && ruleSet.hostFiles.find(({ name }) => name === rule.name)) || rule
    const samples = isHosts || rule.activation === "on-request" ? samplesOf(text) : undefined
    return [rule.name, { digest: digestOfText(text), samples }]
  })
  return Object.fromEntries(entries)
}
