import { type Command, Option } from "commander"
import colors from "picocolors"
import { findHost } from "../../qualification/hosts/index.ts"
import { qualifyModel } from "../../qualification/real-model.ts"
import { type Qualification, qualify } from "../../qualification/scripted.ts"
import { stateFolder } from "../../records/folders.ts"
import { markQualified } from "../../records/qualified.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { describeCalls, describeFaults, PAINT } from "../audit/receipts.ts"
import { withProgress } from "../progress.ts"
import { EXIT, printJson, table } from "../terminal.ts"

interface Flags {
  host?: string
  project?: boolean
  model?: string
  json?: boolean
}

export function define(command: Command): void {
  command
    .option("--host <binary>", "the OpenCode to qualify (default: the one on PATH, else a pinned release is installed)")
    .option("--project", "go through your own plugins and rules, still on the scripted provider")
    .addOption(
      new Option("--model <provider/id>", "make one real call through your own OpenCode set-up").conflicts("project"),
    )
    .addHelpText(
      "after",
      "\nExamples:\n  waybill qualify\n  waybill qualify --project\n  waybill qualify --model anthropic/claude-haiku-4-5",
    )
    .action(async ({ host: binary, project, model, json }: Flags) => {
      if (model !== undefined && !/^[^/\s]+\/\S+$/.test(model)) {
        throw new UserError(`--model takes provider/id, as \`opencode models\` lists them, and not "${model}".`)
      }
      const result = await withProgress(async (progress) => {
        const host = await findHost(binary, { progress })
        if (!model) return qualify(host, { worktree: project ? findWorktree(process.cwd()) : undefined, progress })
        progress(`Calling ${model}`)
        return qualifyModel(host, model, process.cwd())
      })
      if (json) printJson(result)
      else console.log(describe(result, model))
      process.exitCode = EXIT[result.verdict]
      // One real call does not show that a fault would be caught.
      if (result.verdict === "pass" && !model)
        for (const pairing of result.instruments) markQualified(stateFolder(), pairing)
    })
}

function describe({ verdict, host, checks, calls }: Qualification, model: string | undefined): string {
  const rows = checks.map((check) => [`  ${PAINT[check.verdict](check.verdict)}`, check.name, plain(check.detail)])
  const broken = checks.find((check) => check.verdict === "fail")
  const passed = model ? `delivered Waybill's block to ${plain(model)}` : "is qualified, on the scripted provider"
  const outcome = `OpenCode ${plain(host.version)} ${broken ? `is not qualified. The broken link: ${broken.name}` : passed}.`
  const spoiled =
    !model && !broken ? colors.dim("The last session was spoiled on purpose, to see that a fault is caught.") : ""
  const headline = `${colors.bold(PAINT[verdict](verdict.toUpperCase()))}  ${outcome}`
  return [describeCalls(calls), describeFaults(calls), spoiled, table(rows), headline].filter(Boolean).join("\n\n")
}
