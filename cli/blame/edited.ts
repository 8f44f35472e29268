import { join } from "node:path"
import type { WriteRule } from "../../audit/writes.ts"
import { watchHostFile } from "../../candidates/discover/host-files.ts"
import { Inventory } from "../../candidates/discover/inventory.ts"
import { digestOfText } from "../../candidates/parse/forms.ts"

/** Gives a function that says whether a rule's text has changed since a write, or gone. It gives null if that is not known. */
export function editedSince(worktree: string): (rule: Pick<WriteRule, "item" | "digest">) => boolean | null {
  let today: Map<string, { body: string }> | undefined
  return ({ item, digest }) => {
    if (!digest) return null
    today ??= new Map(new Inventory({ worktree }).all().map((rule) => [rule.name, rule]))
    // The host's config can name a file that is no rule of ours.
    const text = today.get(item) ?? watchHostFile(worktree, join(worktree, item))()
    today.set(item, text)
    return digestOfText(text) !== digest
  }
}
