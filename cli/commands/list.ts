import type { Command } from "commander"
import type { Unused } from "../../candidates/discover/unused.ts"
import { findUnused } from "../../candidates/discover/unused.ts"
import type { View } from "../../candidates/types.ts"
import { groupBy } from "../../workspace/lists.ts"
import { oneLine } from "../../workspace/text.ts"
import { cell, inWords, showProblems } from "../rules/show.ts"
import { openPreview } from "../rules/world.ts"
import { count, printJson, table } from "../terminal.ts"

export function define(command: Command): void {
  command.addHelpText("after", "\nExample:\n  waybill list").action(async (options: { json?: boolean }) => {
    const { view, worktree } = await openPreview({}, "survey")
    const unused = findUnused(
      worktree,
      view.rules.map(({ name }) => name),
      view.settings,
    )
    if (options.json)
      printJson([
        ...toJson(view),
        ...unused.map((each) => ({ ...each, activation: "inactive", globs: [], problems: [] })),
      ])
    else console.log([showRules(view), ...showUnused(unused), ...showProblems(view.problems)].join("\n\n"))
  })
}

function toJson({ rules, problems }: View): object[] {
  const byPath = groupBy(problems, ({ path }) => path)
  const rows = rules.map(({ name, requirement, ...rest }) => ({
    path: name,
    ...rest,
    requirement: requirement.toLowerCase(),
    ...inWords(byPath.get(name) ?? []),
  }))
  for (const { name } of rules) byPath.delete(name)
  // A settings file is no rule, but its problems must not go unseen.
  const rest = [...byPath].map(([path, own]) => ({ path, ...inWords(own) }))
  return [...rows, ...rest.map((row) => ({ ...row, activation: "inactive", globs: [] }))]
}

function showRules({ rules }: View): string {
  if (rules.length === 0) return "No rules found. Write a rule in a Markdown file under .waybill/context/."
  const rows = rules.map(({ name, dialect, activation, requirement, tokens, globs, origin, reason }) => [
    cell(name),
    activation,
    activation === "inactive" ? "" : dialect === "host" ? "left to the host" : requirement.toLowerCase(),
    tokens ?? "",
    cell([reason ?? oneLine(globs.join(", "), 60), origin && `(${origin})`].filter(Boolean).join(" ")),
  ])
  const listed = table([["Rule", "Activation", "Requirement", "Tokens", "Paths, or why it is inactive"], ...rows])
  return `${listed}\n\n${count(rules.length, "rule")}. See what a call receives with \`waybill preview\`.`
}

function showUnused(unused: readonly Unused[]): string[] {
  const lines = unused.map(({ path, reason }) => cell(`  ${path}: ${reason}.`))
  return lines.length > 0 ? [["Not used:", ...lines].join("\n")] : []
}
