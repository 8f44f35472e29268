import { mkdtempSync, rmSync } from "node:fs"
import { join } from "node:path"
import { openTokenCounter } from "../../candidates/discover/token-counts.ts"
import { explainDiskError } from "../../workspace/disk-errors.ts"
import { UserError } from "../../workspace/problem.ts"
import { rulesIn } from "../plan/checkout.ts"
import type { ExperimentPlan, PlannedRun } from "../plan/plan.ts"
import { SCRIPTED } from "../schema.ts"
import { type Run, runOne } from "./run.ts"
import type { SavedRuns } from "./saved-runs.ts"
import { openSetup, type SetupOptions } from "./setups.ts"

export interface RunAllOptions extends Omit<SetupOptions, "suite"> {
  saved: SavedRuns
  /** How many runs go at once. */
  jobs?: number
  countTokens(text: string): number
  progress?(message: string): void
}

/** A host keeps every directory that it has served in memory. */
const RUNS_PER_SERVER = 60
/** Nobody should pay for a whole wave of runs that prove nothing. */
const MOST_INVALID_IN_A_ROW = 4

/** Makes the runs that are not saved yet, and gives all in the plan's order. With a real model it may stop early. */
export async function runAll(plan: ExperimentPlan, options: RunAllOptions): Promise<Run[]> {
  const { saved, countTokens, progress, jobs = 2 } = options
  const runs = new Map(saved.earlier.map((run) => [run.id, run]))
  const waiting = plan.runs.filter(({ id }) => !runs.has(id))
  let invalidInARow = 0
  let isStopped = false
  const tell = (): void => {
    const invalid = [...runs.values()].filter((run) => run.invalid).length
    const bar = "#".repeat(Math.floor((10 * runs.size) / plan.runs.length)).padEnd(10, ".")
    progress?.(`[${bar}] ${runs.size} of ${plan.runs.length} runs, ${invalid} invalid`)
  }

  async function runBatch(batch: PlannedRun[]): Promise<void> {
    const root = mkdtempSync(join(options.root, "host-"))
    const setup = await openSetup({ ...options, suite: plan.suite, root })
    async function work(): Promise<void> {
      for (let planned = batch.shift(); planned && !isStopped; planned = batch.shift()) {
        const run = await runOne(planned, { plan, setup, root, countTokens, keep: saved.keep })
        runs.set(run.id, run)
        if (!run.invalid) saved.add(run)
        // Only a run that got a block resets the count, since an empty arm is valid even when delivery is broken.
        invalidInARow = run.invalid ? invalidInARow + 1 : run.observed?.delivered ? 0 : invalidInARow
        isStopped ||= plan.suite.model !== SCRIPTED && invalidInARow >= MOST_INVALID_IN_A_ROW
        tell()
      }
    }
    try {
      // Counted here all at once, lest the plugin load the tokenizer for each new bundle.
      const rules = [...new Set(plan.cells.map(({ source }) => source.worktree))].map(rulesIn)
      await openTokenCounter(setup.env)(rules.flat().map(({ body }) => body))
      await Promise.all(Array.from({ length: jobs }, work))
    } catch (thrown) {
      isStopped = true
      const error = explainDiskError(thrown)
      if (error instanceof UserError) error.message += "\nFinished runs are kept: the same command goes on from them."
      throw error
    } finally {
      await setup.close()
      rmSync(root, { recursive: true, force: true, maxRetries: 5 })
    }
  }

  tell()
  while (waiting.length > 0 && !isStopped) await runBatch(waiting.splice(0, RUNS_PER_SERVER))
  return plan.runs.flatMap(({ id }) => runs.get(id) ?? [])
}
