import { mkdtempSync, rmSync } from "node:fs"
import { join } from "node:path"
import { openTokenCounter } from "../../candidates/tokens.ts"
import { itemsIn } from "./checkout.ts"
import type { Journal } from "./journal.ts"
import type { Plan, Trial } from "./plan.ts"
import { type Run, runTrial } from "./run.ts"
import { SCRIPTED } from "./schema.ts"
import { openSetup, type SetupOptions } from "./setups.ts"

export interface ConductOptions extends Omit<SetupOptions, "suite"> {
  journal: Journal
  countTokens(text: string): number
  progress?(message: string): void
}

const AT_ONCE = 2
/** A host keeps every directory that it has served in memory. */
const RUNS_PER_SERVER = 60
/** Nobody should pay for a whole wave of runs that prove nothing. */
const MOST_INVALID_IN_A_ROW = 4

/** Makes the runs that the journal lacks, and gives all in the plan's order. With a real model it may stop early. */
export async function conduct(plan: Plan, options: ConductOptions): Promise<Run[]> {
  const { journal, countTokens, progress } = options
  const runs = new Map(journal.earlier.map((run) => [run.id, run]))
  const waiting = plan.trials.filter(({ id }) => !runs.has(id))
  let invalidInARow = 0
  let isStopped = false
  const tell = (): void => {
    const invalid = [...runs.values()].filter((run) => run.invalid).length
    const bar = "#".repeat(Math.floor((10 * runs.size) / plan.trials.length)).padEnd(10, ".")
    progress?.(`[${bar}] ${runs.size} of ${plan.trials.length} runs, ${invalid} invalid`)
  }

  async function runBatch(batch: Trial[]): Promise<void> {
    const root = mkdtempSync(join(options.root, "host-"))
    const setup = await openSetup({ ...options, suite: plan.suite, root })
    async function work(): Promise<void> {
      for (let trial = batch.shift(); trial && !isStopped; trial = batch.shift()) {
        const run = await runTrial(trial, { plan, setup, root, countTokens })
        runs.set(run.id, run)
        if (!run.invalid) journal.add(run)
        // An empty arm can be valid while no block arrives, so it clears no suspicion.
        invalidInARow = run.invalid ? invalidInARow + 1 : run.observed?.delivered ? 0 : invalidInARow
        isStopped ||= plan.suite.model !== SCRIPTED && invalidInARow >= MOST_INVALID_IN_A_ROW
        tell()
      }
    }
    try {
      // Counted here all at once, lest the plugin load the tokenizer for each new bundle.
      const texts = plan.cells.flatMap(({ context }) => itemsIn(context).map(({ body }) => body))
      await openTokenCounter(setup.env)(texts)
      await Promise.all(Array.from({ length: AT_ONCE }, work))
    } catch (cause) {
      isStopped = true
      throw new Error(`${(cause as Error).message}\nFinished runs are kept: the same command goes on from them.`, {
        cause,
      })
    } finally {
      await setup.close()
      rmSync(root, { recursive: true, force: true, maxRetries: 5 })
    }
  }

  tell()
  while (waiting.length > 0 && !isStopped) await runBatch(waiting.splice(0, RUNS_PER_SERVER))
  return plan.trials.flatMap(({ id }) => runs.get(id) ?? [])
}
