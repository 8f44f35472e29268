import { homedir, tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { type Command, InvalidArgumentError } from "commander"
import { describePower } from "../../experiment/check-report.ts"
import { writeNewSuite } from "../../experiment/new-suite.ts"
import { planExperiment } from "../../experiment/plan/plan.ts"
import { toReport } from "../../experiment/report.ts"
import { tryCommands } from "../../experiment/run/copy.ts"
import { runAll } from "../../experiment/run/run-all.ts"
import { experimentKey, openSavedRuns } from "../../experiment/run/saved-runs.ts"
import { MODEL, MODEL_FORM, SCRIPTED } from "../../experiment/schema.ts"
import { readSuite, refuseCommands } from "../../experiment/suite.ts"
import { temporaryFolder } from "../../qualification/hosts/cleanup.ts"
import { findHost } from "../../qualification/hosts/index.ts"
import { qualify } from "../../qualification/scripted.ts"
import { stateFolder } from "../../records/folders.ts"
import { UserError } from "../../workspace/problem.ts"
import { readUserSettings } from "../../workspace/settings.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { askToSpend } from "../experiment/consent.ts"
import { toPage } from "../experiment/page.ts"
import { describeReport } from "../experiment/terminal.ts"
import { refuseForeignFile, writePrivately } from "../output.ts"
import { withProgress } from "../progress.ts"
import { openPreview, repeated } from "../rules/world.ts"
import { EXIT, printJson } from "../terminal.ts"
import { chooseItem } from "./why.ts"

interface Flags {
  host?: string
  model?: string
  yes?: boolean
  allowCommands?: boolean
  out?: string
  jobs?: number
  rule?: string
  prompt?: string
  check?: string[]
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
    .option("--jobs <n>", "how many runs go at once (default: 2)", parseJobs)
    .option("--rule <name>", "write a new suite into the folder, which asks whether this rule helps; it makes no run")
    .option("--prompt <text>", "for a new suite: the task")
    .option("--check <check>", 'for a new suite: such as "reply: tabs" or "run: npm test"; may be repeated', repeated)
    .addHelpText(
      "after",
      "\nExamples:\n  waybill experiment my-suite --rule errors.md --prompt 'Add GET /orders' --check 'file: src/orders.ts, contains: ApiError'\n  waybill experiment my-suite --model anthropic/claude-haiku-4-5 --out results",
    )
    .action(async (directory: string, flags: Flags) => {
      if (flags.model !== undefined && !MODEL.test(flags.model))
        throw new UserError(`--model takes ${MODEL_FORM}, and not "${flags.model}".`)
      if (flags.rule ?? flags.prompt ?? flags.check) return newSuite(directory, flags)
      const root = temporaryFolder(join(tmpdir(), "waybill-experiment-"))
      await experiment(directory, flags, root.path).finally(root.remove)
    })
}

function parseJobs(given: string): number {
  if (/^\d+$/.test(given) && Number(given) >= 1 && Number(given) <= 32) return Number(given)
  throw new InvalidArgumentError("Give a whole number from 1 to 32.")
}

async function newSuite(folder: string, { rule, prompt, check: checks, json }: Flags): Promise<void> {
  if (!rule || !prompt || !checks) throw new UserError("A new suite needs --rule, --prompt and --check.")
  const { worktree, view } = await openPreview({}, "survey")
  const names = view.rules.map(({ name }) => name)
  const chosen = chooseItem(rule, names, worktree)
  if (!chosen) throw new UserError(`There is no rule ${rule}. \`waybill list\` shows them all.`)
  const file = writeNewSuite(folder, { worktree, rule: chosen, prompt, checks })
  if (json) return printJson({ file })
  console.log(
    plain(`Wrote ${file}. Try it at no cost with \`waybill experiment ${folder}\`, then add --model provider/id.`),
  )
}

async function experiment(directory: string, flags: Flags, root: string): Promise<void> {
  const { allowCommands: commands = false, out } = flags
  for (const name of out ? ["report.html", "report.json"] : []) refuseForeignFile(join(out ?? "", name))
  const written = readSuite(directory)
  const suite = { ...written, model: flags.model ?? written.model }
  if (!commands) refuseCommands(suite)
  const [plan, host] = await withProgress(async (progress) => {
    progress("Preparing each arm")
    const planned = await planExperiment(suite, { root, env: process.env, outputs: out ? [resolve(out)] : [] })
    progress("Trying the tasks' commands")
    await tryCommands(planned, root)
    return [planned, await findHost(flags.host, { progress })] as const
  })

  const key = experimentKey(plan, host, commands)
  const folder = resolve(out ?? join(stateFolder(), "experiments", key))
  const saved = openSavedRuns(folder, key, out !== undefined || readUserSettings().settings.retention_mb !== 0)
  const resumed = saved.earlier.length
  console.error(describePower(suite))
  if (suite.model !== SCRIPTED && !(await askToSpend(plan, plan.runs.length - resumed, commands, flags.yes))) {
    console.error("No model was called.")
    process.exitCode = EXIT.fail
    return
  }

  const report = await withProgress(async (progress) => {
    const [{ verdict, checks }, countTokens] = await Promise.all([qualify(host, { progress }), loadTokenizer()])
    const options = { host, commands, root, env: process.env, saved, countTokens, progress, jobs: flags.jobs }
    const runs = verdict === "pass" ? await runAll(plan, options) : []
    return toReport(plan, { host, qualification: checks, runs, resumed })
  })
  const page = join(folder, "report.html")
  writePrivately(join(folder, "report.json"), [`${JSON.stringify(report, null, 2)}\n`])
  writePrivately(page, [toPage(report, (run) => saved.read(run, "diff")?.replaceAll(homedir(), "~"))])
  if (report.runs.filter(({ observed }) => observed).length === report.planned) saved.finish()

  if (flags.json) printJson(report)
  else console.log(describeReport(report))
  console.error(`\nThe report is in ${plain(page)}, with report.json and each run's texts beside it.`)
  process.exitCode = EXIT[report.verdict]
}
