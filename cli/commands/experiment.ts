import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import type { Command } from "commander"
import { planExperiment } from "../../experiment/plan/plan.ts"
import { toReport } from "../../experiment/report.ts"
import { runAll } from "../../experiment/run/run-all.ts"
import { experimentKey, openSavedRuns } from "../../experiment/run/saved-runs.ts"
import { MODEL, MODEL_FORM, SCRIPTED } from "../../experiment/schema.ts"
import { readSuite, refuseCommands } from "../../experiment/suite.ts"
import { temporaryFolder } from "../../qualification/hosts/cleanup.ts"
import { findHost } from "../../qualification/hosts/index.ts"
import { qualify } from "../../qualification/scripted.ts"
import { stateFolder } from "../../records/folders.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { askToSpend } from "../experiment/consent.ts"
import { toPage } from "../experiment/page.ts"
import { describeReport } from "../experiment/terminal.ts"
import { refuseForeignFile, writePrivately } from "../output.ts"
import { withProgress } from "../progress.ts"
import { EXIT, printJson } from "../terminal.ts"

interface Flags {
  host?: string
  model?: string
  yes?: boolean
  allowCommands?: boolean
  out?: string
  json?: boolean
}

export function define(command: Command): void {
  command
    .argument("<dir>", "the folder that holds experiment.yaml")
    .option("--host <binary>", "the OpenCode to run (default: the one on PATH, else a pinned release is installed)")
    .option("--model <provider/id>", "use this model through your own OpenCode set-up, after asking")
    .option("--yes", "agree to the model calls without being asked")
    .option("--allow-commands", "allow the shell, the web, MCP servers and check commands; a copy is no sandbox")
    .option("--out <dir>", "where the reports and unfinished runs are kept (default: Waybill's state folder)")
    .addHelpText(
      "after",
      "\nExamples:\n  waybill experiment fixtures/experiments/scope\n  waybill experiment my-suite --model anthropic/claude-haiku-4-5 --out results",
    )
    .action(async (directory: string, flags: Flags) => {
      if (flags.model !== undefined && !MODEL.test(flags.model))
        throw new Error(`--model takes ${MODEL_FORM}, and not "${flags.model}".`)
      const root = temporaryFolder(join(tmpdir(), "waybill-experiment-"))
      await experiment(directory, flags, root.path).finally(root.remove)
    })
}

async function experiment(directory: string, flags: Flags, root: string): Promise<void> {
  const { allowCommands: commands = false, out } = flags
  for (const name of out ? ["report.html", "report.json"] : []) refuseForeignFile(join(out ?? "", name))
  const written = readSuite(directory)
  const suite = { ...written, model: flags.model ?? written.model }
  if (!commands) refuseCommands(suite)
  const [plan, host] = await withProgress(async (progress) => {
    progress("Working out each arm's bundles")
    const planned = await planExperiment(suite, { root, env: process.env, outputs: out ? [resolve(out)] : [] })
    return [planned, await findHost(flags.host, { progress })] as const
  })

  const key = experimentKey(plan, host, commands)
  const folder = resolve(out ?? join(stateFolder(), "experiments", key))
  const saved = openSavedRuns(folder, key)
  const resumed = saved.earlier.length
  if (suite.model !== SCRIPTED && !(await askToSpend(plan, plan.runs.length - resumed, commands, flags.yes))) {
    console.error("No model was called.")
    process.exitCode = EXIT.fail
    return
  }

  const report = await withProgress(async (progress) => {
    const [{ verdict, checks }, countTokens] = await Promise.all([qualify(host, { progress }), loadTokenizer()])
    const options = { host, commands, root, env: process.env, saved, countTokens, progress }
    const runs = verdict === "pass" ? await runAll(plan, options) : []
    return toReport(plan, { host, qualification: checks, runs, resumed })
  })
  const page = join(folder, "report.html")
  writePrivately(join(folder, "report.json"), [`${JSON.stringify(report, null, 2)}\n`])
  writePrivately(page, [toPage(report)])
  if (report.runs.length === report.planned) saved.finish()

  if (flags.json) printJson(report)
  else console.log(describeReport(report))
  console.error(`\nThe report is in ${plain(page)}, with report.json beside it.`)
  process.exitCode = EXIT[report.verdict]
}
