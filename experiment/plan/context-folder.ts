import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { writeHeader } from "../../candidates/parse/header.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import type { Bundles, Choice } from "./arms.ts"
import { CONTEXT_FOLDER, shortName } from "./pool.ts"

type HeaderValues = Record<string, unknown>

interface RuleFile {
  label: string
  content: string
  header: HeaderValues
}

/** A path that no agent touches. Only a contract can hand such an item over. */
const UNTOUCHED = [".git/waybill-contracts-only"]

/** Writes a project that yields exactly these bundles. The real plugin reads it in place of the agent's copy. */
export function writeContext(folder: string, { agents, contracts }: Bundles): void {
  const files: Record<string, string> = { ".waybill/config.json": "{}" }
  const keyOf = ({ label, content }: RuleFile): string => `${label}\0${content}`
  function add({ label, content, header }: RuleFile, scope: HeaderValues): string {
    const path = freePath(label, files)
    // An item with a group of its own is never dropped as a duplicate of another.
    files[path] = writeHeader({ ...header, ...scope, floor: "full", group: path }, content)
    return path
  }

  const readers = new Map<string, { entry: RuleFile; names: string[] }>()
  for (const [agent, choices] of agents) {
    for (const entry of ruleFilesOf(choices))
      readers.set(keyOf(entry), { entry, names: [...(readers.get(keyOf(entry))?.names ?? []), agent] })
  }
  const open = new Map<string, string>()
  for (const [key, { entry, names }] of readers) {
    if (names.length === agents.size) open.set(key, add(entry, {}))
    else add(entry, { agents: names })
  }
  for (const [{ path, body, description, agent, writes, returns, openDecisions }, choices] of contracts) {
    const receives = ruleFilesOf(choices).map((entry) => {
      const known = open.get(keyOf(entry)) ?? add(entry, { paths: UNTOUCHED })
      open.set(keyOf(entry), known)
      return known
    })
    files[path] = writeHeader({ description, agent, receives, writes, returns, open_decisions: openDecisions }, body)
  }
  writeFiles(folder, files)
  // Ends the search for the worktree here, whatever lies above.
  mkdirSync(join(folder, ".git"))
}

function ruleFilesOf(choices: readonly Choice[]): RuleFile[] {
  const unlabelled = choices.filter(({ label }) => label === null).map(({ content }) => content)
  if (unlabelled.length > 0) return [{ label: "notes.md", content: unlabelled.join("\n\n"), header: {} }]
  return choices.map(({ label, content, item: { role, activation, transfer, body } }) => {
    const origin = transfer &&
      content === body && { transferred_from: transfer.from, transferred_digest: `sha256:${transfer.digest}` }
    return {
      label: label ?? "",
      content,
      header: { role: role ?? (activation === "on-request" && "support"), ...origin },
    }
  })
}

/** An item of Waybill's own keeps its path. Another tool's moves under Waybill's folder, where no name may be hidden. */
function freePath(label: string, taken: Record<string, string>): string {
  const visible = shortName(label).replace(/(^|\/)\.+/g, "$1")
  const [, stem, extension = ".md"] = /^(.*?)(\.(?:mdc?|markdown))?$/is.exec(visible) ?? []
  for (let copy = 1; ; copy++) {
    const path = `${CONTEXT_FOLDER}${stem}${copy > 1 ? `-${copy}` : ""}${extension}`
    if (!(path in taken)) return path
  }
}
