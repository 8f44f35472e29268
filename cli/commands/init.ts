import { basename, dirname, isAbsolute } from "node:path"
import type { Command } from "commander"
import { stateFolder } from "../../records/folders.ts"
import { explainDiskError } from "../../workspace/disk-errors.ts"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { askGit } from "../../workspace/git.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { hasChoice, leaveToolsOut, showHowToLeaveOut, showTools } from "../init/choice.ts"
import { addPlugin, type ConfigSet, type InitEdit, projectConfigs, removePlugin, userConfigs } from "../init/edit.ts"
import { type Survey, survey } from "../init/survey.ts"
import { followInTerminal } from "../init/terminal.ts"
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
      const worktree = findWorktree(process.cwd())
      const configs = options.global ? userConfigs() : projectConfigs(worktree)
      const edited = (options.remove ? removePlugin : addPlugin)(configs, options.plugin)
      const change = { ...edited, sidebar: setUpSidebar(configs, edited) }
      const records = stateFolder()
      const show = (parts: string[]): void => console.log(plain(parts.join("\n\n")))
      if (options.remove) {
        const report = { ...change, records }
        return options.json ? printJson(report) : show(showRemoved(report, options))
      }
      const report = { ...change, records, warnings: warningsFor(change), ...(await survey()) }
      if (options.json) return printJson(report)
      show(showAdded(report))
      const isAsked = process.stdin.isTTY && process.stdout.isTTY && hasChoice(report)
      const choice = isAsked ? await choose(report, worktree) : showHowToLeaveOut(report)
      console.log()
      show([...choice, ...showNext(records)])
    })
}

async function choose(before: Survey, worktree: string): Promise<string[]> {
  const tools = await leaveToolsOut(before, worktree)
  if (tools.length === 0) return []
  return [
    `Left out in ${PROJECT_SETTINGS}: ${tools.join(", ")}. Commit that file to do the same for your team.`,
    showTools(await survey()),
  ]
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
  const { action, file, plugin, warnings, tools, problems } = report
  const did = { added: "Added Waybill to", unchanged: "Waybill is already first in" }[action as string]
  return [
    `${did ?? "Waybill is now first in"} ${file}\n  ${plugin}`,
    ...showSidebar(report.sidebar),
    ...warnings.map((warning) => `Warning: ${warning}`),
    tools.length + problems > 0
      ? `${showTools(report)}\n\`waybill list\` shows the files${problems ? `, and ${count(problems, "problem")}` : ""}.`
      : "No rules found yet. Write one in a Markdown file under .waybill/context/.",
  ]
}

function showNext(records: string): string[] {
  return [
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
