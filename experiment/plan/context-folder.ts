import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { writeHeader } from "../../candidates/parse/header.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { groupBy } from "../../workspace/lists.ts"
import type { Choice } from "./arms.ts"
import { CONTEXT_FOLDER, shortName } from "./pool.ts"

interface RuleFile {
  label: string
  content: string
  header: Record<string, unknown>
}

/** Writes a project that yields exactly these agents' bundles, for the plugin to read. */
export function writeContext(folder: string, agents: ReadonlyMap<string, readonly Choice[]>): void {
  const files: Record<string, string> = { ".waybill/config.json": "{}" }
  const all = [...agents].flatMap(([agent, choices]) => ruleFilesOf(choices).map((file) => ({ ...file, agent })))
  for (const copies of groupBy(all, ({ label, content }) => `${label}\0${content}`).values()) {
    const { label, content, header } = copies.at(-1) as RuleFile
    const names = copies.map(({ agent }) => agent)
    const path = freePath(label, files)
    const scope = names.length === agents.size ? {} : { agents: names }
    // A rule with a group of its own is never dropped as a duplicate of another.
    files[path] = writeHeader({ ...header, ...scope, floor: "full", group: path }, content)
  }
  writeFiles(folder, files)
  // Ends the search for the worktree here, whatever lies above.
  mkdirSync(join(folder, ".git"))
}

function ruleFilesOf(choices: readonly Choice[]): RuleFile[] {
  const unlabelled = choices.filter(({ label }) => label === null).map(({ content }) => content)
  if (unlabelled.length > 0) return [{ label: "notes.md", content: unlabelled.join("\n\n"), header: {} }]
  return choices.map(({ label, content, rule: { role, activation, transfer, body } }) => {
    const origin = transfer &&
      content === body && { transferred_from: transfer.from, transferred_digest: `sha256:${transfer.digest}` }
    return {
      label: label ?? "",
      content,
      header: { role: role ?? (activation === "on-request" && "support"), ...origin },
    }
  })
}

/** A rule of Waybill's own keeps its path. Another tool's moves under Waybill's folder, where no name may be hidden. */
function freePath(label: string, taken: Record<string, string>): string {
  const visible = shortName(label).replace(/(^|\/)\.+/g, "$1")
  const [, stem, extension = ".md"] = /^(.*?)(\.(?:mdc?|markdown))?$/is.exec(visible) ?? []
  for (let copy = 1; ; copy++) {
    const path = `${CONTEXT_FOLDER}${stem}${copy > 1 ? `-${copy}` : ""}${extension}`
    if (!(path in taken)) return path
  }
}
