// What the studies share: a user's set-up whose one provider asks the model, and the command `waybill experiment` in it.
import { join } from "node:path"
import { stringify } from "yaml"
import type { ExperimentReport } from "../../experiment/report.ts"
import { pairedShares } from "../../experiment/statistics.ts"
import { CHAT_PACKAGE } from "../../qualification/hosts/config.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { createSandbox, type Line, packageFolder, pinnedHost, toolsFor } from "../../qualification/hosts/index.ts"
import { type Script, startProvider } from "../../qualification/provider/index.ts"
import { waybill } from "../../test/support/command.ts"
import { AT_ONCE, type Engine } from "./engine.ts"
import type { Task } from "./tasks.ts"

export const MODEL = "real/model"

/** Its prompt is short enough for two cores. */
export const SHORT_AGENT = {
  default_agent: "short",
  agent: {
    short: {
      mode: "primary",
      prompt: "You are a coding agent. Do the task by calling the write tool. Keep the file short.",
      permission: { "*": "deny", read: "allow", edit: "allow" },
    },
  },
}

export async function openUser(line: Line, script: Script, more: object = {}) {
  const [host, provider] = [await pinnedHost(line), await startProvider({ script })]
  const options = { baseURL: `${provider.url}/v1`, apiKey: "unused", timeout: false }
  const real = { npm: CHAT_PACKAGE, options, models: { model: { limit: { context: 200_000, output: 4000 } } } }
  const config = { model: MODEL, provider: { real }, enabled_providers: ["real"], ...more }
  const sandbox = await createSandbox({ host, provider, plugins: [packageFolder()], config, timeout: 600_000 })
  writeFiles(sandbox.root, { "models.json": "{}" })
  const env = { ...sandbox.env, OPENCODE_MODELS_PATH: join(sandbox.root, "models.json") }
  return { ...sandbox, host, env, close: () => sandbox.close().finally(provider.close) }
}

const WRITE = {
  type: "function",
  function: {
    name: "write",
    description: "Writes a file.",
    parameters: {
      type: "object",
      properties: { filePath: { type: "string" }, content: { type: "string" } },
      required: ["filePath", "content"],
    },
  },
}

/** How a study asks the model. */
export interface Setting {
  engine: Engine
  /** The files that a task's first step reads. */
  reads(task: Task): string[]
  /** Changes each text on its way from the host to the model. */
  edit?(text: string): string
}

/** The first step and the last word are scripted. The model makes every write, and answers every hold and breach. */
function askModel(tasks: readonly Task[], { engine, reads, edit = String }: Setting): Script {
  return ({ system, messages }) => {
    const task = tasks.find((each) => messages[0].text.startsWith(promptOf(each)))
    if (messages.length === 1) return { calls: reads(task).map(toolsFor("v1").read) }
    const last = messages.at(-1).text
    if (last.startsWith("Wrote file") && !last.includes("A check found")) return "Done."
    // The folder and the date differ from run to run.
    const clean = (text: string): string =>
      edit(text.replace(/\nYou are powered by.*?<\/env>/s, "").replace(/\/\S+\/runs\/\d+\/app\//g, ""))
    return engine(
      { system: system.map(clean), messages: messages.map((each) => ({ ...each, text: clean(each.text) })) },
      [WRITE],
    )
  }
}

/** It names the folder and the file apart, so that the prompt makes no rule due. */
const promptOf = ({ folder, file, ask }: Task): string =>
  `In the folder ${folder}, create the file ${file} with ${ask}.`

/** No agent is sent this rule. Its pattern judges the written file, in which quoting the rule is no pass. */
function judgeOf({ name, folder, pattern, wrong }: Task): [string, string] {
  const checks = `must_match: ${JSON.stringify(pattern)}${wrong ? `\nforbid: ${JSON.stringify(wrong)}` : ""}`
  return [
    `app/.waybill/context/judges/${name}.md`,
    `---\npaths: ${folder}/**\nagents: judge\n${checks}\n---\nJudges ${name}.`,
  ]
}

/** For each task, whether its run followed the rule. A run that was invalid has no entry. */
export type Outcomes = Map<string, boolean>

/** Runs each task once in each arm on V1, and prints the counts. */
export async function runSuite(
  tasks: readonly Task[],
  arms: object[],
  rules: Record<string, string>,
  setting: Setting,
): Promise<Record<string, Outcomes>> {
  const user = await openUser("v1", askModel(tasks, setting))
  const cwd = join(user.root, "suite")
  const suite = {
    repeats: 1,
    calls: 5,
    seconds: 7200,
    arms,
    tasks: tasks.map((task) => ({
      name: task.name,
      repository: "app",
      prompt: promptOf(task),
      checks: { name: "follows", follows: `judges/${task.name}.md` },
    })),
  }
  writeFiles(cwd, {
    "experiment.yaml": stringify(suite),
    "app/opencode.json": JSON.stringify(SHORT_AGENT),
    ...Object.fromEntries(tasks.map(judgeOf)),
    ...Object.fromEntries(tasks.flatMap(setting.reads).map((path) => [`app/${path}`, "Nothing is open.\n"])),
    ...Object.fromEntries(Object.entries(rules).map(([name, text]) => [`app/.waybill/context/${name}.md`, text])),
  })
  const out = process.env.MODELS_OUT ? ["--out", join(process.env.MODELS_OUT, `${Date.now()}`)] : []
  const args = [
    "experiment",
    ".",
    "--host",
    user.host.binary,
    "--model",
    MODEL,
    "--jobs",
    `${AT_ONCE}`,
    "--yes",
    "--json",
    ...out,
  ]
  const { code, stdout, stderr } = await waybill(args, { cwd, env: user.env })
  await user.close()
  if (!stdout) throw new Error(stderr)
  if (code !== 0) process.exitCode = 1
  const report: ExperimentReport = JSON.parse(stdout)
  const outcomes = report.arms.map(({ name, tokens }): [string, Outcomes] => {
    const runs = report.runs.filter(({ arm }) => arm === name)
    const valid = runs.flatMap(({ task, observed }) => (observed ? { task, ...observed } : []))
    const count = (isIt: (run: (typeof valid)[number]) => unknown): number => valid.filter(isIt).length
    console.log(
      `  ${name.padEnd(20)}${count(({ checks }) => checks[0])} of ${valid.length} followed it; ${count(({ changed }) => changed.length)} wrote a file; ${runs.length - valid.length} invalid; ${tokens} tokens a run`,
    )
    return [name, new Map(valid.map(({ task, checks }) => [task, checks[0]]))]
  })
  for (const reason of new Set(
    report.runs.flatMap(({ invalid, error }) => (invalid ? `${invalid} ${error ?? ""}` : [])),
  ))
    console.log(`  ${reason}`)
  return Object.fromEntries(outcomes)
}

/** Prints the difference between two arms, paired by task. */
export function compare(outcomes: Record<string, Outcomes>, arm: string, other: string): void {
  const pairs = [...outcomes[arm]].filter(([task]) => outcomes[other].has(task))
  const difference = pairedShares(pairs.map(([task, passed]) => [passed, outcomes[other].get(task)]))
  const [mean, low, high] = [difference?.mean, difference?.low, difference?.high].map((share) =>
    Math.round(100 * share),
  )
  console.log(`  ${arm} against ${other}: ${mean} points (${low} to ${high}), ${difference?.finding}`)
}

/** A rule for each task, with this header. */
export function rulesOf(tasks: readonly Task[], headerOf: (task: Task) => string): Record<string, string> {
  return Object.fromEntries(tasks.map((task) => [task.name, `---\n${headerOf(task)}\n---\n${task.rule}`]))
}

export const readsNotes = ({ folder }: Task): string[] => [`${folder}/notes.txt`]
