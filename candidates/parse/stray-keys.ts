import { Hint, type ProblemError, Warning } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import type { Fields } from "./fields.ts"
import { plainKey, type Value } from "./header.ts"

const SCOPES_BY_PATH = /^(?:globs?|paths?|appl(?:y|ies)to|filematch(?:patterns?)?|filepatterns?)$/
const ACTIVATES = /^(?:alwaysapply|always|alwayson|trigger|inclusion)$/
const WAYBILLS_OWN = /^(?:requirement|required|agents|models|branches|readers|expires)$/

const PIN = "Pin the file with `rules` in .waybill/config.json."
const MOVE = "Move the rule to .waybill/context/."

const STANDING: Record<string, string> = { always: "always on", "on-request": "only offered on request" }

const wordsIn = (value: Value): string[] => [value ?? []].flat().map((each) => (typeof each === "string" ? each : "{}"))

/** The keys that look meant, and that this dialect has not read. */
export function findStrayKeys(
  fields: Fields,
  { tool, scopedBy = "" }: { tool: string; scopedBy?: string },
  activation: string,
): ProblemError[] {
  const standing = STANDING[activation]
  return fields.unread().flatMap(([key, { key: written, line, value }]) => {
    const [words, name] = [wordsIn(value), `\`${oneLine(written)}\``]
    if (WAYBILLS_OWN.test(key) && words.length > 0)
      return new Warning(`${name} has no effect in a rule for ${tool}. ${key.startsWith("require") ? PIN : MOVE}`, line)
    if (SCOPES_BY_PATH.test(key) && standing && words.some((glob) => !/^[*/]*$/.test(glob))) {
      if (key === plainKey(scopedBy))
        return new Hint(`${name} has no effect, since the rest of the header makes this rule ${standing}.`, line)
      const remedy = scopedBy ? `Use \`${scopedBy}\`.` : "Move it to .waybill/context/, and use `paths`."
      return new Warning(`${name} does not scope this rule in ${tool}, so it is ${standing}. ${remedy}`, line)
    }
    const saysAlways = /^(?:true|yes|always)/i.test(words.join())
    if (ACTIVATES.test(key) && standing && words.length > 0 && saysAlways !== (activation === "always"))
      return new (saysAlways ? Warning : Hint)(`${name} has no effect in ${tool}, so this rule is ${standing}.`, line)
    return []
  })
}
