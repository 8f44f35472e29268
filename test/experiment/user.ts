import { join } from "node:path"
import { onTestFinished } from "vitest"
import { toReport } from "../../experiment/report.ts"
import { runAll } from "../../experiment/run/run-all.ts"
import { openSavedRuns } from "../../experiment/run/saved-runs.ts"
import { createSandbox, pinnedHost } from "../../qualification/hosts/index.ts"
import { startProvider } from "../../qualification/provider/index.ts"
import { scratch } from "../support/command.ts"
import { WAYBILL } from "../support/stage.ts"
import { plan } from "./support.ts"

export const MODEL = "chat/m2"
export const byName = ({ arms }) => Object.fromEntries(arms.map((arm) => [arm.name, arm]))

/** A user's own set-up, whose provider is scripted. It has Waybill installed, as theirs would. */
export async function openUser(line, script, options = {}) {
  const [host, provider] = [await pinnedHost(line), await startProvider({ script })]
  const home = await createSandbox({ host, provider, plugins: [WAYBILL], commands: true, ...options })
  onTestFinished(() => home.close().finally(provider.close))
  const env = { ...home.env, OPENCODE_MODELS_PATH: join(scratch({ "models.json": "{}" }), "models.json") }
  /** The command's work, without the qualification that its own tests pay for. */
  async function run(folder, changes = {}, { commands = false, most = undefined, out = scratch() } = {}) {
    const planned = await plan(
      folder,
      { model: MODEL, repeats: 1, ...changes },
      { XDG_CONFIG_HOME: env.XDG_CONFIG_HOME },
    )
    planned.runs = planned.runs.slice(0, most)
    const saved = openSavedRuns(out, "key")
    const runs = await runAll(planned, { host, commands, root: scratch(), env, saved, countTokens: () => 1 })
    return toReport(planned, { host, qualification: [], runs, resumed: 0 })
  }
  return { host, home, env, requests: provider.requests, url: provider.url, run }
}
