import { basename, dirname, isAbsolute } from "node:path"
import type { Command } from "commander"
import { smallestWindow } from "../../candidates/select/budget.ts"
import { stateFolder } from "../../records/folders.ts"
import { toOpening, unbounded } from "../../transport/payload.ts"
import { explainDiskError } from "../../workspace/disk-errors.ts"
import { askGit } from "../../workspace/git.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { addPlugin, type ConfigSet, type InitEdit, projectConfigs, removePlugin, userConfigs } from "../init/edit.ts"
import { followInTerminal } from "../init/terminal.ts"
import { inWords } from "../rules/show.ts"
import { openPreview } from "../rules/world.ts"
import { count, printJson } from "../terminal.ts"

interface Flags {
  global?: boolean
  plugin?: string
  remove?: boolean
  json?: boolean
}

export function define(command: Command): void {
  command
    .option("--global", "edit your own OpenCode config, for every project, instead of this project's")
    .option("--plugin <spec>", "a git URL or folder to load Waybill from (default: this installation)")
    .option("--remove", "take Waybill out of the config")
    .addHelpText("after", "\nExample:\n  waybill init --global")
    .action(async (options: Flags) => {
      const configs = options.global ? userConfigs() : projectConfigs(findWorktree(process.cwd()))
      const edited = (options.remove ? removePlugin : addPlugin)(configs, options.plugin)
      const change = { ...edited, sidebar: setUpSidebar(configs, edited) }
      const records = stateFolder()
      const report = options.remove
        ? { ...change, records }
        : { ...change, records, warnings: warningsFor(change), ...(await survey()) }
      if (options.json) printJson(report)
      else console.log(plain(("found" in report ? showAdded(report) : showRemoved(report, options)).join("\n\n")))
    })
}

/** The terminal's configs that were changed. Trouble with them keeps no rule from being sent. */
interface Sidebar {
  files: string[]
  problem?: string
}

function setUpSidebar(configs: ConfigSet, change: InitEdit): Sidebar {
  try {
    return { files: followInTerminal(configs, change) }
  } catch (thrown) {
    const error = explainDiskError(thrown)
    if (!(error instanceof UserError)) throw error
    return { files: [], problem: error.message }
  }
}

function showSidebar({ files, problem }: Sidebar): string[] {
  if (problem) return [`Warning: the sidebar's config was left as it is. ${problem}`]
  return files.length > 0 ? [`For the sidebar and /waybill, also changed ${files.join(" and ")}`] : []
}

interface Survey {
  found: Record<string, number>
  problems: number
  /** What a session's first call would carry, were there room. `budget` is null where the model's window decides it. */
  always: { rules: number; tokens: number; budget: number | null; fits: boolean; window: number | null }
}

async function survey(): Promise<Survey> {
  const { view, tag } = await openPreview({ window: Number.MAX_SAFE_INTEGER }, "survey")
  const found: Record<string, number> = {}
  for (const { dialect } of view.rules) found[dialect] = (found[dialect] ?? 0) + 1
  const { items, tokens } = toOpening(unbounded(view), tag).bundle
  const { settings, budget } = view
  const window = smallestWindow(settings, tokens)
  const always = {
    rules: items.length,
    tokens,
    budget: settings.budget === null ? null : budget,
    fits: tokens <= budget,
    window,
  }
  return { found, problems: inWords(view.problems).problems.length, always }
}

function showAlways({ rules, tokens, fits, window }: Survey["always"]): string {
  if (rules === 0) return "No rule is always on."
  const cost = `Always on: ${count(rules, "rule")}, about ${count(tokens, "token")} in each call.`
  if (!fits) return `${cost} They do not fit the budget, so some would be reduced: see \`waybill check\`.`
  return `${cost} They fit the budget${window ? ` of any model whose window is ${count(window, "token")} or more` : ""}.`
}

function isTracked(file: string): boolean {
  const args = ["--literal-pathspecs", "ls-files", "--error-unmatch", basename(file)]
  return askGit(dirname(file), args).status === 0
}

function warningsFor({ file, plugin }: InitEdit): string[] {
  const path = plugin?.replace(/^(git\+)?file:/, "") ?? ""
  const warnings = [
    isAbsolute(path) &&
      isTracked(file) &&
      "Git tracks this file, and the entry is a path on this machine. Before you commit it, run `waybill init --plugin GIT_URL`.",
    /[/\\]_npx[/\\]/.test(path) &&
      "The entry lies in npx's cache, which may be emptied at any time. Install Waybill, then name its folder or git URL with --plugin.",
    basename(file) === "config.json" && "OpenCode V2 does not read config.json. Move its settings to opencode.json.",
  ]
  return warnings.filter((warning) => warning !== false)
}

type InitReport = InitEdit & { records: string; sidebar: Sidebar }

function showAdded(report: InitReport & { warnings: string[] } & Survey): string[] {
  const { action, file, plugin, records, warnings, found, problems, always } = report
  const did = { added: "Added Waybill to", unchanged: "Waybill is already first in" }[action as string]
  const kinds = Object.entries(found).map(
    ([dialect, n]) =>
      `  ${dialect === "host" ? "AGENTS.md and `instructions`, which OpenCode loads itself" : dialect}: ${count(n, "file")}`,
  )
  return [
    `${did ?? "Waybill is now first in"} ${file}\n  ${plugin}`,
    ...showSidebar(report.sidebar),
    ...warnings.map((warning) => `Warning: ${warning}`),
    kinds.length > 0
      ? [
          "Rules found:",
          ...kinds,
          showAlways(always),
          `\`waybill list\` shows them${problems ? `, and ${count(problems, "problem")}` : ""}.`,
        ].join("\n")
      : "No rules found yet. Write one in a Markdown file under .waybill/context/.",
    `Conversations with the model will be recorded on this machine, in ${records}\nDelete them with \`waybill prune --all\`.`,
    "Next: restart OpenCode, work as usual, then run `waybill audit`.",
  ]
}

function showRemoved({ action, file, records, sidebar }: InitReport, options: Flags): string[] {
  const elsewhere = options.global
    ? "For a project's config, leave out --global."
    : "For your own config, add --global."
  return [
    action === "removed"
      ? `Removed Waybill from ${file}. Restart OpenCode to unload it.`
      : `Waybill is not listed in ${file}. ${elsewhere}`,
    ...showSidebar(sidebar),
    `Any recorded conversations remain in ${records}\nDelete them with \`waybill prune --all\`.`,
  ]
}
