// Each check is judged on its own, so that other checks cannot hide its effect.

import { groupBy, sumOf } from "../workspace/lists.ts"
import { memoByObject } from "../workspace/memo.ts"
import type { Run } from "./run/run.ts"
import { nameOfCheck } from "./schema.ts"
import { BASE_SHARE, type Difference, detectableRise, POWER, pairedShares } from "./statistics.ts"
import type { Suite } from "./suite.ts"

export interface CheckScore {
  name: string
  /** Over the valid runs of all the tasks that have it. */
  passed: number
  runs: number
  /** Against the baseline. Both are null for the baseline itself, and where no pair is valid. */
  finding: Difference["finding"] | null
  difference: Difference | null
  tasks: { task: string; passed: number; runs: number }[]
}

const checksByName = ({ tasks }: Pick<Suite, "tasks">) =>
  groupBy(
    tasks.flatMap(({ name: task, checks }) => checks.map((check, at) => ({ task, at, name: nameOfCheck(check) }))),
    ({ name }) => name,
  )

export function reportChecks(suite: Suite, arm: string, baseline: string, runs: readonly Run[]): CheckScore[] {
  const valid = groupBy(
    runs.filter(({ observed }) => observed),
    (run) => `${run.arm}\0${run.task}`,
  )
  return Array.from(checksByName(suite), ([name, places]) => {
    const pairs: [boolean, boolean][] = []
    const tasks = places.map(({ task, at }) => {
      const outcomes = (of: string) =>
        new Map(valid.get(`${of}\0${task}`)?.map((run) => [run.repeat, run.observed?.checks[at] === true]))
      const [own, base] = [outcomes(arm), outcomes(baseline)]
      for (const [repeat, passed] of arm === baseline ? [] : own)
        if (base.has(repeat)) pairs.push([passed, base.get(repeat) === true])
      return { task, passed: [...own.values()].filter(Boolean).length, runs: own.size }
    })
    const sum = (key: "passed" | "runs"): number => sumOf(tasks, (each) => each[key])
    const difference = pairedShares(pairs)
    return { name, passed: sum("passed"), runs: sum("runs"), finding: difference?.finding ?? null, difference, tasks }
  })
}

/** What the planned runs can find, to be said before any is paid for. The report says it again. */
export const describePower = memoByObject((suite: Suite): string => {
  const sizes = Array.from(checksByName(suite).values(), ({ length }) => length * suite.repeats)
  const percent = (share: number): string => `${Math.round(100 * share)}%`
  const sentences = [...new Set([Math.min(...sizes), Math.max(...sizes)])].map((pairs) => {
    const rise = detectableRise(pairs)
    const lead = `A check with ${pairs} ${pairs === 1 ? "pair" : "pairs"} of runs`
    return rise === null
      ? `${lead} can seldom show any effect: add repeats or tasks.`
      : `${lead} shows a rise from ${percent(BASE_SHARE)} to ${percent(rise)} in ${percent(POWER)} of experiments, and a smaller one less often.`
  })
  return sentences.join(" ")
})
