// Which rules were due for each file that a call changed. Whether the call had them is the reconciler's to say.
import { isRequired } from "../../candidates/parse/item.ts"
import type { View } from "../../candidates/types.ts"
import type { NewRecord } from "../../records/writer.ts"
import { groupBy } from "../../workspace/lists.ts"
import { once } from "../../workspace/memo.ts"
import type { Session } from "./session.ts"

/** By the tool call's id. One that is held, refused or fails is never recorded. */
const pendingIn = once((_: Session) => new Map<string, NewRecord[]>())
const byPathIn = once(
  ({ items }: View) =>
    new Map(items.filter(({ activation }) => activation === "paths").map((item) => [item.name, item])),
)

export function noteWrite(session: Session, id: string, files: readonly string[], view: View): void {
  const rulesFor = (file: string): string =>
    view
      .rulesFor(file)
      .filter((name) => byPathIn(view).has(name))
      .join("\0")
  const records = Array.from(groupBy(files, rulesFor), ([rules, own]): NewRecord => {
    const items = [...new Set(rules.split("\0").filter(Boolean))]
    const required = items.filter((name) => isRequired(byPathIn(view).get(name) ?? { requirement: "PREFERRED" }))
    return { type: "write", files: own, items, required }
  })
  pendingIn(session).set(id, records)
}

export function recordWrite(session: Session, id: string): void {
  for (const record of pendingIn(session).get(id) ?? []) session.journal.append(record)
  pendingIn(session).delete(id)
}

export function forgetWrites(session: Session): void {
  pendingIn(session).clear()
}
