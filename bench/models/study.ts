// What the studies share: a user's set-up that knows only the relay, and the command `waybill experiment` in it.
import { join } from "node:path"
import { stringify } from "yaml"
import type { ExperimentReport } from "../../experiment/report.ts"
import { type Difference, pairedShares } from "../../experiment/statistics.ts"
import { CHAT_PACKAGE } from "../../qualification/hosts/config.ts"
import { writeFiles } from "../../qualification/hosts/home.ts"
import { createSandbox, type Line, packageFolder, pinnedHost } from "../../qualification/hosts/index.ts"
import { startProvider } from "../../qualification/provider/index.ts"
import { waybill } from "../../test/support/command.ts"
import type { Endpoint } from "./endpoint.ts"

export const MODEL = "real/model"
/** The same model, under a name for which a supplement goes in a user message of its own. */
export const MESSAGE_MODEL = "vercel/claude-opus-4-5-stand-in"

/** An agent whose prompt is short enough for two cores. */
export const SHORT_AGENT = JSON.stringify({
  default_agent: "short",
  agent: {
    short: { mode: "primary", prompt: "Answer in one short sentence.", permission: { "*": "deny", read: "allow" } },
  },
})

export async function openUser(line: Line, { url }: Endpoint) {
  const route = (model: string) => ({
    npm: CHAT_PACKAGE,
    options: { baseURL: url, apiKey: "unused" },
    models: { [model.split("/")[1]]: { limit: { context: 200_000, output: 4000 } } },
  })
  const config = {
    model: MODEL,
    provider: { real: route(MODEL), vercel: route(MESSAGE_MODEL) },
    enabled_providers: ["real", "vercel"],
  }
  // The sandbox sends all else to this one, to be refused.
  const [host, provider] = [await pinnedHost(line), await startProvider()]
  const sandbox = await createSandbox({ host, provider, plugins: [packageFolder()], config, timeout: 600_000 })
  writeFiles(sandbox.root, { "models.json": "{}" })
  const env = { ...sandbox.env, OPENCODE_MODELS_PATH: join(sandbox.root, "models.json") }
  return { ...sandbox, host, env, close: () => sandbox.close().finally(provider.close) }
}

/** Runs a suite once on V1, and prints how often its one check passed in each arm. */
export async function runSuite(
  endpoint: Endpoint,
  suite: object,
  files: Record<string, string>,
  model = MODEL,
): Promise<ExperimentReport> {
  const user = await openUser("v1", endpoint)
  const cwd = join(user.root, "suite")
  writeFiles(cwd, { ...files, "experiment.yaml": stringify({ repeats: 1, calls: 6, ...suite }) })
  const out = process.env.MODELS_OUT ? ["--out", join(process.env.MODELS_OUT, `${Date.now()}`)] : []
  const args = ["experiment", ".", "--host", user.host.binary, "--model", model, "--yes", "--json", ...out]
  const { code, stdout, stderr } = await waybill(args, { cwd, env: user.env })
  await user.close()
  if (!stdout) throw new Error(stderr)
  if (code !== 0) process.exitCode = 1
  const report: ExperimentReport = JSON.parse(stdout)
  for (const { name, checks, runs, tokens } of report.arms) {
    const [{ passed, runs: valid, difference }] = checks
    console.log(
      `  ${name.padEnd(24)}${passed} of ${valid} (${runs - valid} invalid, ${tokens} tokens)  ${inWords(difference)}`,
    )
  }
  for (const reason of new Set(
    report.runs.flatMap(({ invalid, error }) => (invalid ? `${invalid} ${error ?? ""}` : [])),
  ))
    console.log(`  ${reason}`)
  return report
}

function inWords(difference: Difference | null): string {
  if (!difference) return ""
  const [mean, low, high] = [difference.mean, difference.low, difference.high].map((share) => Math.round(100 * share))
  return `${mean} points (${low} to ${high}), ${difference.finding}`
}

/** Prints the paired difference of two arms of which neither is the baseline. */
export function compare({ runs }: ExperimentReport, arm: string, other: string): void {
  const outcome = (name: string, task: string) =>
    runs.find((run) => run.arm === name && run.task === task)?.observed?.checks[0]
  const pairs = [...new Set(runs.map(({ task }) => task))].map(
    (task) => [outcome(arm, task), outcome(other, task)] as [boolean, boolean],
  )
  console.log(
    `  ${arm} against ${other}: ${inWords(pairedShares(pairs.filter((pair) => !pair.includes(undefined as never))))}`,
  )
}

/** Twenty things that a project might settle, each with a word that no model would guess. */
export const CONVENTIONS = [
  ["the prefix of log files", "kestrel"],
  ["the name of the staging server", "marlin"],
  ["the suffix of backup files", "tundra"],
  ["the name of the release branch", "quartz"],
  ["the name of the test database", "walnut"],
  ["the label for urgent issues", "saffron"],
  ["the name of the build user", "otter"],
  ["the folder for generated code", "juniper"],
  ["the name of the message queue", "falcon"],
  ["the prefix of feature flags", "cobalt"],
  ["the name of the cache bucket", "maple"],
  ["the channel for alerts", "heron"],
  ["the name of the default theme", "glacier"],
  ["the tag for slow tests", "bamboo"],
  ["the name of the signing key", "violet"],
  ["the prefix of database tables", "ginger"],
  ["the name of the load balancer", "badger"],
  ["the scope of internal packages", "lantern"],
  ["the name of the nightly job", "pebble"],
  ["the prefix of error codes", "thistle"],
] as const

/** A reply may begin the word with a capital. */
export const names = (word: string) => ({ name: "answer", reply: word.slice(1) })
