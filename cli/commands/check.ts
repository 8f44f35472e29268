import { appendFileSync } from "node:fs"
import { type Command, Option } from "commander"
import { findWorktree } from "../../workspace/worktree.ts"
import { asAnnotations, asJobSummary, asText, type CheckReport } from "../check/output.ts"
import { findBreaches } from "../check/patterns.ts"
import { openProject } from "../check/project.ts"
import { trackedFiles } from "../git.ts"
import { USUAL_WINDOW, wholeNumber } from "../rules/world.ts"
import { EXIT, printJson } from "../terminal.ts"

interface Flags {
  base?: string
  format: "text" | "github"
  strict?: boolean
  window: number
  json?: boolean
}

export function define(command: Command): void {
  command
    .option(
      "--base <ref>",
      "also run the rules' checks on what has changed since this branch or commit, and show its cost",
    )
    .addOption(
      new Option("--format <name>", "github prints annotations, and writes the job summary")
        .choices(["text", "github"])
        .default("text"),
    )
    .option("--strict", "fail on a warning too; with --base, only on a new one")
    .option("--window <tokens>", "the smallest context window that your team uses", wholeNumber, USUAL_WINDOW)
    .addHelpText("after", "\nExamples:\n  waybill check\n  waybill check --base origin/main --format github")
    .action(async ({ base, format, strict, window, json }: Flags) => {
      const worktree = findWorktree(process.cwd())
      const project = await openProject(worktree, trackedFiles(worktree), window)
      const compared =
        base === undefined
          ? undefined
          : await (await import("../check/base.ts")).compareWith(base, worktree, project, window)
      const findings = compared
        ? [...compared.findings, ...(await findBreaches(worktree, compared.comparison.commit, project.team))]
        : project.findings()
      const ok = !findings.some(({ severity, old }) => severity === "error" || (strict && !old))
      const report: CheckReport = {
        ok,
        findings,
        window,
        ...project.costs,
        patterns: project.patterns(),
        base: compared?.comparison,
      }
      if (json) printJson(report)
      else console.log((format === "github" ? asAnnotations : asText)(report))
      const summary = process.env.GITHUB_STEP_SUMMARY
      if (format === "github" && summary) appendFileSync(summary, asJobSummary(report))
      process.exitCode = ok ? EXIT.pass : EXIT.fail
    })
}
