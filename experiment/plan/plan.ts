import { join } from "node:path"
import manifest from "../../package.json" with { type: "json" }
import { sha256 } from "../../workspace/digest.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { digestFiles } from "../files.ts"
import { CONTROL, SCRIPTED } from "../schema.ts"
import type { Suite } from "../suite.ts"
import { type Choice, NoBundle, type TaskInputs } from "./arms.ts"
import { type Cell, toCell } from "./cell.ts"
import { type Checkout, checkOut } from "./checkout.ts"
import { type Member, named, poolOf } from "./pool.ts"
import { Scope } from "./scoping.ts"
import { inputsOf } from "./task-inputs.ts"

const SCRIPTED_MODEL = "chat/m1"

export interface PlannedRun {
  id: string
  cell: Cell
  repeat: number
}

export interface ExperimentPlan {
  suite: Suite
  /** As the host names it. */
  model: string
  /** The first is the baseline, and the last its identical twin. */
  arms: string[]
  cells: Cell[]
  pool: readonly Member[]
  /** In the order in which they run. */
  runs: PlannedRun[]
  /** Changes with anything that could change a result, the host aside. */
  digest: string
  notes: string[]
}

export interface PlanOptions {
  /** An empty folder. */
  root: string
  env: NodeJS.ProcessEnv
  /** Folders of results, which no copy may hold. */
  outputs?: readonly string[]
}

/** Prepares every arm for every task, under `root`. No host is started and no model is called. */
export async function planExperiment(suite: Suite, { root, env, outputs = [] }: PlanOptions): Promise<ExperimentPlan> {
  const model = suite.model === SCRIPTED ? SCRIPTED_MODEL : suite.model
  const scope = new Scope(join(root, "config"), model, suite.budget, env)
  const placed = await checkOut(suite, join(root, "checkouts"), outputs)
  const checkouts = [...new Set(placed.map(({ checkout }) => checkout))]
  const pool = poolOf(checkouts)
  const notes = new Set<string>()
  const cells: Cell[] = []
  refuseIdleMasks(suite, pool, checkouts)
  for (const [at, each] of placed.entries()) {
    const inputs = await inputsOf(each, placed, pool, scope, join(root, "transferred", `${at}`))
    for (const problem of inputs.truth.problems) notes.add(`${each.checkout.repository}:${describeProblem(problem)}`)
    cells.push(...(await cellsOf(suite, inputs, join(root, "cells", `${at}`))))
  }
  for (const { arm, chosen, checkout } of cells)
    for (const { rule } of chosen.filter((choice) => leadsNowhere(choice, checkout)))
      notes.add(`${arm} only points to ${rule.name}, which the copies do not hold.`)

  const baseline = suite.arms[0]?.name
  cells.push(...cells.filter(({ arm }) => arm === baseline).map((cell) => ({ ...cell, arm: CONTROL })))
  const projects = checkouts.map(({ branch, project }) => [branch, ...digestFiles(project)])
  const blocks = cells.map(({ chosen }) => chosen.map(({ content }) => content))
  return {
    suite,
    model,
    arms: [...suite.arms.map(({ name }) => name), CONTROL],
    cells,
    pool,
    runs: shuffled(cells, suite),
    digest: sha256(JSON.stringify([manifest.version, suite, projects, blocks])),
    notes: [...notes],
  }
}

async function cellsOf(suite: Suite, inputs: TaskInputs, root: string): Promise<Cell[]> {
  const cells: Cell[] = []
  for (const [at, arm] of suite.arms.entries()) {
    const refuse = (error: unknown): never => {
      throw error instanceof NoBundle
        ? suite.problem(["arms", at], `has no bundle for "${inputs.task.name}": ${error.message}`)
        : error
    }
    cells.push(await toCell(arm, inputs, suite, join(root, `${at}`)).catch(refuse))
  }
  return cells
}

function leadsNowhere({ rule, content }: Choice, { files }: Checkout): boolean {
  return content !== rule.body && content !== rule.summary && !files.has(rule.name)
}

/** Leaving out what could never be sent would compare an arm with itself, and seem to show that the rule does nothing. */
function refuseIdleMasks({ arms, problem }: Suite, pool: readonly Member[], checkouts: readonly Checkout[]): void {
  const isActive = ({ checkout, rule }: Member): boolean => !rule.gate || checkout.hostRules.includes(rule)
  for (const [at, { without }] of arms.entries()) {
    const idle = without.find((name) => !checkouts.some((checkout) => named(name, pool, checkout).some(isActive)))
    if (idle !== undefined)
      throw problem(
        ["arms", at, "without"],
        `names a rule that no task is sent: "${idle}". Check it against \`waybill list\``,
      )
  }
}

/** Each repeat is shuffled by itself, so that an experiment which is cut short still has whole pairs. */
function shuffled(cells: readonly Cell[], { repeats, seed }: Suite): PlannedRun[] {
  return Array.from({ length: repeats }, (_, repeat) =>
    cells
      .map((cell) => ({
        id: sha256(JSON.stringify([seed, cell.task.name, cell.arm, repeat])).slice(0, 16),
        cell,
        repeat,
      }))
      .sort((a, b) => (a.id < b.id ? -1 : 1)),
  ).flat()
}
