import type { ExperimentPlan } from "../../experiment/plan/plan.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { ask } from "../ask.ts"
import { count } from "../terminal.ts"

/** Says what an experiment on a real model can cost, and asks. Throws when there is nobody to ask. */
export async function askToSpend(plan: ExperimentPlan, runs: number, commands: boolean, yes = false): Promise<boolean> {
  const { model, suite } = plan
  const calls = `at least ${runs.toLocaleString("en")} and at most ${count(runs * suite.calls, "call")}`
  console.error(`${count(runs, "run")} will make ${calls} to ${plain(model)}, on your own account.`)
  if (commands) console.error("The model may run any command as you, also outside its copy.")
  if (yes) return true
  if (!process.stdin.isTTY)
    throw new UserError("There is no terminal to ask in, so no model was called. Add --yes to agree.")
  return /^y(es)?$/i.test(await ask("Go on? [y/N] "))
}
