// A run's own copy of its repository.
import { rm } from "node:fs/promises"
import { join } from "node:path"
import { lastOutput } from "../../workspace/process.ts"
import { copyTree, digestFiles, type FileDigests } from "../files.ts"
import type { Cell } from "../plan/cell.ts"
import type { ExperimentPlan } from "../plan/plan.ts"
import { runCommand } from "./checks.ts"

/** Copies a cell's start, and runs its task's `setup` there. Gives the files as the agent finds them, or what went wrong. */
export async function makeCopy(
  { start, files, task }: Cell,
  copy: string,
  seconds: number,
): Promise<FileDigests | string> {
  await copyTree(start, copy)
  for (const command of task.setup) {
    const { code, output } = await runCommand(command, copy, seconds)
    if (code !== 0) return `\`${command}\` failed. ${lastOutput(output)}`
  }
  return task.setup.length > 0 ? digestFiles(copy) : files
}

export const removeCopy = (copy: string): Promise<void> => rm(copy, { recursive: true, force: true, maxRetries: 5 })

/** A shell's statuses for a program that is not there, or cannot be run. */
const NOT_RUN = [126, 127]
const NO_PACKAGE = /Cannot find (?:module|package) '[^./\\]|No module named/

/** Tries each task's commands on an untouched copy, so that nobody pays for runs that cannot be scored. */
export async function tryCommands({ suite, cells }: ExperimentPlan, root: string): Promise<void> {
  for (const [at, task] of suite.tasks.entries()) {
    const cell = cells.find((each) => each.task === task)
    if (!cell || (task.setup.length === 0 && !task.checks.some(({ run }) => run))) continue
    const copy = join(root, "trials", `${at}`, cell.checkout.repository)
    const made = await makeCopy(cell, copy, suite.seconds)
    if (typeof made === "string") throw suite.problem(["tasks", at, "setup"], `does not work: ${made}`)
    for (const [index, { run, status }] of task.checks.entries()) {
      // A script of the repository's may be the very thing that the agent is to write.
      if (!run || /^(?:\w+ )?\.{0,2}\//.test(run)) continue
      const { code, output } = await runCommand(run, copy, suite.seconds)
      const isBroken = code !== status && (NOT_RUN.includes(code ?? 0) || (code !== 0 && NO_PACKAGE.test(output)))
      const remedy =
        "A copy holds no ignored files, so give the task a `setup`, such as `npm ci`. If the agent is to mend this, `setup: 'true'` will do"
      if (isBroken && task.setup.length === 0)
        throw suite.problem(
          ["tasks", at, "checks", index],
          `cannot run in an untouched copy. ${remedy}. ${lastOutput(output)}`,
        )
    }
    await removeCopy(copy)
  }
}
