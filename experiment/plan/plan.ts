import { join } from "node:path"
import manifest from "../../package.json" with { type: "json" }
import { sha256 } from "../../workspace/digest.ts"
import { describeProblem } from "../../workspace/problem.ts"
import { digestFiles } from "../files.ts"
import { CONTROL, SCRIPTED } from "../schema.ts"
import type { Suite } from "../suite.ts"
import { type Choice, NoBundle } from "./arms.ts"
import { type Cell, type CellInputs, toCell } from "./cell.ts"
import { type Checkout, checkOut } from "./checkout.ts"
import { type Member, named, poolOf } from "./pool.ts"
import { Scope } from "./scoping.ts"
import { expectationsOf, inputsOf } from "./task-inputs.ts"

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
  const tag = sha256(`${suite.seed}`).slice(0, 16)
  const notes = new Set<string>()
  const cells: Cell[] = []
  refuseIdleMasks(suite, pool, checkouts)
  for (const [at, each] of placed.entries()) {
    const { task, checkout } = each
    const own = await inputsOf(each, placed, pool, scope, join(root, "transferred", `${at}`))
    const truth = await scope.view(own.transferred, { agent: own.lead, paths: own.paths })
    for (const problem of truth.problems) notes.add(`${checkout.repository}:${describeProblem(problem)}`)
    const inputs = { ...own, task, truth, expectations: expectationsOf(each, pool), budget: suite.budget, tag }
    cells.push(...(await cellsOf(suite, inputs, join(root, "cells", `${at}`))))
  }
  for (const { arm, chosen, checkout } of cells)
    for (const { item } of chosen.filter((choice) => leadsNowhere(choice, checkout)))
      notes.add(`${arm} only points to ${item.name}, which the copies do not hold.`)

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

async function cellsOf({ arms, problem }: Suite, inputs: CellInputs, root: string): Promise<Cell[]> {
  const cells: Cell[] = []
  for (const [at, arm] of arms.entries()) {
    const refuse = (error: unknown): never => {
      throw error instanceof NoBundle
        ? problem(["arms", at], `has no bundle for "${inputs.task.name}": ${error.message}`)
        : error
    }
    cells.push(await toCell(arm, inputs, join(root, `${at}`)).catch(refuse))
  }
  return cells
}

function leadsNowhere({ item, content }: Choice, { files }: Checkout): boolean {
  return content !== item.body && content !== item.summary && !files.has(item.name)
}

/** Leaving out what could never be sent would compare an arm with itself, and seem to show that the item does nothing. */
function refuseIdleMasks({ arms, problem }: Suite, pool: readonly Member[], checkouts: readonly Checkout[]): void {
  const isActive = ({ checkout, item }: Member): boolean => !item.gate || checkout.hostItems.includes(item)
  for (const [at, { without }] of arms.entries()) {
    const idle = without.find((name) => !checkouts.some((checkout) => named(name, pool, checkout).some(isActive)))
    if (idle !== undefined)
      throw problem(
        ["arms", at, "without"],
        `names an item that no task is sent: "${idle}". Check it against \`waybill list\``,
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
