// Shows what each tool's rules cost, and lets the user leave tools out.
import { join } from "node:path"
import { PROJECT_SETTINGS } from "../../workspace/folders.ts"
import { ConfigFile } from "../../workspace/opencode/config-file.ts"
import { ask } from "../ask.ts"
import { cell } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import { changedAmong } from "./edit.ts"
import type { Overlap, Survey, ToolCost } from "./survey.ts"

const OFF = '{ "enabled": false }'

const isChoice = ({ tokens, off }: ToolCost): boolean => tokens > 0 && off.length > 0

export function showTools({ tools, overlaps, always }: Survey): string {
  const rows = tools.map(({ tool, files, tokens }, at) => [at + 1, cell(tool), files, tokens])
  const header = ["", "Rules of", "Files", "Tokens added to every call"]
  return [table([header, ...rows]), "", ...overlaps.map(showOverlap), showAlways(always)].join("\n")
}

function showOverlap({ tools, tokens, paidTwice }: Overlap): string {
  return cell(
    `${tools.join(" and ")} overlap by about ${count(tokens, "token")}, ${paidTwice ? "which every call pays for twice" : "which are sent once"}.`,
  )
}

function showAlways({ rules, tokens, fits, window }: Survey["always"]): string {
  if (rules === 0) return "No rule is always on."
  const cost = `Always on: ${count(rules, "rule")}, about ${count(tokens, "token")} in each call.`
  if (!fits) return `${cost} They do not fit the budget, so some would be reduced: see \`waybill check\`.`
  return `${cost} They fit the budget${window ? ` of any model whose window is ${count(window, "token")} or more` : ""}.`
}

export function showHowToLeaveOut({ tools }: Survey): string[] {
  const lines = tools
    .filter(isChoice)
    .map(({ tool, off }) =>
      cell(`  ${tool}: "rules": { ${off.map((glob) => `${JSON.stringify(glob)}: ${OFF}`).join(", ")} }`),
    )
  return lines.length > 0
    ? [[`All are kept. To leave one out, put its line in ${PROJECT_SETTINGS}:`, ...lines].join("\n")]
    : []
}

export const hasChoice = ({ tools }: Survey): boolean => tools.some(isChoice)

/** Asks until the answer is clear, and writes it into the project's settings. Gives the tools that were left out. */
export async function leaveToolsOut({ tools }: Survey, worktree: string): Promise<string[]> {
  const chosen = await askForTools(tools)
  const settings = new ConfigFile(join(worktree, PROJECT_SETTINGS), "waybill")
  for (const glob of chosen.flatMap(({ off }) => off)) settings.setLast("rules", glob, OFF)
  for (const file of changedAmong([settings], worktree)) file.save()
  return chosen.map(({ tool }) => tool)
}

async function askForTools(tools: readonly ToolCost[]): Promise<ToolCost[]> {
  const words =
    (await ask("\nLeave any out of this project? Give their numbers, or press Enter to keep all: ")).match(
      /[^\s,]+/g,
    ) ?? []
  const chosen = words.map((word) =>
    tools.find(
      ({ tool, off }, at) => off.length > 0 && (word === `${at + 1}` || word.toLowerCase() === tool.toLowerCase()),
    ),
  )
  if (!chosen.includes(undefined)) return [...new Set(chosen as ToolCost[])]
  console.error(cell(`"${words[chosen.indexOf(undefined)]}" is no tool that can be left out here.`))
  return askForTools(tools)
}
