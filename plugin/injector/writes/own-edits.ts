import { isRequired } from "../../../candidates/parse/rule.ts"
import type { View } from "../../../candidates/types.ts"
import { digestOf } from "../../../workspace/file-digest.ts"
import type { Session } from "../session.ts"

/** The optional rules whose files are as this session's own tools left them. */
export function ownEditsOf({ writes: { digests } }: Session, { ruleSet }: View): ReadonlySet<string> {
  const edited = ruleSet.rules.filter((rule) => digests.has(rule.file) && !isRequired(rule))
  return new Set(edited.flatMap(({ name, file }) => (digests.get(file) === digestOf(file) ? name : [])))
}
