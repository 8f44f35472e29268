// oh-my-pi keeps rules in `.agents/rules` too, and sends some only once the model's output matches a pattern.
import { readPatterns } from "../checks.ts"
import type { Fields } from "../fields.ts"
import type { RuleHeader } from "../rule.ts"
import { byPaths, onRequest } from "./readers.ts"

const WRITES = /^(?:tool|toolcall|tool:(?:edit|write)(?:\((.+)\))?)$/i
/** Such a condition means any edit of those files. */
const GLOB = /^[\w./{},-]*\*[\w./{},*-]*\.[\w{},]+$/

/** Undefined for a rule that waits for nothing. Prose, syntax trees and questions to a judge cannot be checked here. */
export function waitingRule(fields: Fields): RuleHeader | undefined {
  const key = ["condition", "ttsr_trigger"].find((each) => fields.get(each))
  if (!key && !fields.get("astCondition") && !fields.get("question")) return undefined
  const patterns = key ? readPatterns(fields, key) : []
  if (patterns.length > 0 && patterns.every(({ pattern }) => GLOB.test(pattern)))
    return {
      ...onRequest(fields),
      activation: "paths",
      globs: fields.asGlobs(
        key ?? "",
        patterns.map(({ pattern }) => pattern),
      ),
    }

  const places = (fields.list("scope") ?? ["tool"]).map((place) => WRITES.exec(place)).filter((place) => place !== null)
  const globs =
    places.every(([, glob]) => glob) && places.length > 0
      ? fields.asGlobs(
          "scope",
          places.map(([, glob = ""]) => glob),
        )
      : undefined
  const isChecked = places.length > 0 && !fields.get("question")
  const checks = isChecked ? patterns.map((each) => ({ key: "forbid" as const, ...each, globs, isForeign: true })) : []
  return { globs, ...byPaths(fields, "globs"), ...onRequest(fields), checks }
}
