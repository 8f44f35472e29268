// Which words should stand around a block's rules? These tasks are in no other study.
import { RULES_LEAD } from "../../transport/block.ts"
import type { Engine } from "./engine.ts"
import { readsNotes as reads, rulesOf, runSuite } from "./study.ts"
import { OTHER_TASKS } from "./tasks.ts"

const bare = (text: string): string => text.replace(`${RULES_LEAD.text}\n`, "")

const WORDINGS: Record<string, (text: string) => string> = {
  "no sentence": bare,
  "sentence above": (text) => bare(text).replace("<item ", "These are your team's rules. Follow them.\n$&"),
  "sentence below": (text) =>
    bare(text).replace("</item>", "$&\nThese are your team's rules. Apply them in what you write next."),
  "must, above": (text) =>
    bare(text).replace("<item ", "You must follow these rules in the files that they are for:\n$&"),
  "must, in the line": (text) => bare(text).replace(/for="([^"]*)">\n/, "$&You must follow this rule in $1: "),
  "short frame": (text) =>
    text.replace(
      /\[waybill v1 begin \w+\]\nSupplement.*?for="([^"]*)">\n(.*?)\n<\/item>\n.*?\]/s,
      "<rules>\nYou must follow this rule in $1: $2\n</rules>",
    ),
}

export async function run(engine: Engine): Promise<void> {
  const rules = rulesOf(OTHER_TASKS, ({ folder }) => `paths: ${folder}/**`)
  for (const [name, edit] of Object.entries(WORDINGS)) {
    console.log(`\nA supplement with the wording "${name}"`)
    await runSuite(OTHER_TASKS, ["none", { name }], rules, { engine, reads, edit })
  }
}
