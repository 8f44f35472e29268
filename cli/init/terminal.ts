// V1 draws the sidebar only for a plugin that its terminal's own config lists. V2 needs no such entry.
import { rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { ConfigFile } from "../../workspace/opencode/config-file.ts"
import { type ConfigSet, changedAmong, type InitEdit, isOurs } from "./edit.ts"

/** V2 copies the user's list into its `cli.json`. */
const NAMES = ["tui.json", "tui.jsonc", "cli.json"]

function configsIn(folders: readonly string[]): ConfigFile[] {
  return [...new Set(folders)].flatMap((folder) => NAMES.map((name) => new ConfigFile(join(folder, name), "tui")))
}

/** Lists the same entry beside the config that `change` names, or takes it out. Gives the files that it changed. */
export function followInTerminal({ files, worktree }: ConfigSet, { action, file, plugin }: InitEdit): string[] {
  const all = configsIn([dirname(file), ...files.map(({ path }) => dirname(path))])
  const own = worktree ? all.filter(({ path }) => !path.endsWith("cli.json")) : all
  const target =
    action === "removed" || action === "absent" ? undefined : (own.slice(0, 2).find(({ exists }) => exists) ?? own[0])
  for (const each of own) {
    const ours = isOurs(each, plugin ?? undefined)
    each.removeAll((entry) => ours(entry) && (each !== target || entry.spec !== plugin), true)
  }
  if (plugin && !target?.entries().some(({ spec }) => spec === plugin)) target?.addFirst(plugin)
  const changed = changedAmong(own, worktree)
  for (const each of changed) {
    if (each.isBlank) rmSync(each.path)
    else each.save()
  }
  return changed.map(({ path }) => path)
}
