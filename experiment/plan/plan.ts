import { join } from "node:path"
import { ContractError } from "../../candidates/contracts/files.ts"
import type { Violation } from "../../compiler/types.ts"
import manifest from "../../package.json" with { type: "json" }
import { sha256 } from "../../workspace/digest.ts"
import { describeProblem } from "../../workspace/problem.ts"
import type { Expectation } from "../exposure.ts"
import { digestFiles } from "../files.ts"
import { CONTROL, SCRIPTED, type Task } from "../schema.ts"
import type { Suite } from "../suite.ts"
import { type Bundles, bundlesOf, type Choice, NoBundle, type TaskInputs } from "./arms.ts"
import { type Checkout, checkOut, type TaskCheckout } from "./checkout.ts"
import { writeContext } from "./context-folder.ts"
import { violationsOf } from "./legality.ts"
import { type Member, named, poolOf } from "./pool.ts"
import { LEAD, Scope } from "./scoping.ts"
import { expectationsOf, inputsOf } from "./task-inputs.ts"

const SCRIPTED_MODEL = "chat/m1"

/** One task under one arm. */
export interface Cell {
  task: Task
  arm: string
  checkout: Checkout
  expectations: readonly Expectation[]
  /** The folder that the plugin reads. */
  context: string
  /** The block that is due to the lead, or to a sub-agent with this prompt. No run's records have a say in it. */
  intended(agent: string, delegation?: string): Promise<string>
  violations: Violation[]
}

export interface PlannedRun {
  id: string
  cell: Cell
  repeat: number
}

export interface Plan {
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

/** Works out every arm's bundle for every task, under `root`. No host is started and no model is called. */
export async function planExperiment(suite: Suite, { root, env, outputs = [] }: PlanOptions): Promise<Plan> {
  const model = suite.model === SCRIPTED ? SCRIPTED_MODEL : suite.model
  const scope = new Scope(join(root, "config"), model, suite.budget, env)
  const placed = await checkOut(suite, join(root, "checkouts"), outputs)
  const checkouts = [...new Set(placed.map(({ checkout }) => checkout))]
  const pool = poolOf(checkouts)
  const notes = new Set<string>()
  const cells: Cell[] = []
  const allInputs: TaskInputs[] = []
  for (const [at, each] of placed.entries()) {
    const inputs = await inputsOf(each, placed, pool, scope, join(root, "transferred", `${at}`))
    allInputs.push(inputs)
    cells.push(...(await cellsOf(suite, each, inputs, join(root, "contexts", `${at}`), notes)))
  }
  await refuseIdleAblations(suite, allInputs)

  const baseline = suite.arms[0]?.name
  cells.push(...cells.filter(({ arm }) => arm === baseline).map((cell) => ({ ...cell, arm: CONTROL })))
  const projects = checkouts.map(({ branch, project }) => [branch, ...digestFiles(project)])
  const blocks = await Promise.all(cells.map(({ intended }) => intended(LEAD)))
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

async function cellsOf(
  suite: Suite,
  placed: TaskCheckout,
  inputs: TaskInputs,
  root: string,
  notes: Set<string>,
): Promise<Cell[]> {
  const { task, checkout } = placed
  const { scope, transferred, paths, pool } = inputs
  const expectations = expectationsOf(placed, pool)
  const truth = await scope.view(transferred.project, checkout, { paths })
  for (const problem of truth.problems) notes.add(`${checkout.repository}:${describeProblem(problem)}`)
  const cells: Cell[] = []
  for (const [at, arm] of suite.arms.entries()) {
    const context = join(root, `${at}`)
    const intended: Cell["intended"] = (agent, delegation) => scope.block(context, checkout, agent, delegation)
    try {
      const bundles = await bundlesOf(arm, inputs)
      writeContext(context, bundles)
      await confirm(bundles, intended)
      const chosen = bundles.agents.get(LEAD) ?? []
      for (const { item } of chosen.filter((choice) => leadsNowhere(choice, checkout)))
        notes.add(`${arm.name} only points to ${item.name}, which the copies do not hold.`)
      const violations = violationsOf(chosen, truth, checkout.repository)
      cells.push({ task, arm: arm.name, checkout, expectations, context, intended, violations })
    } catch (error) {
      if (!(error instanceof NoBundle || error instanceof ContractError)) throw error
      throw suite.problem(["arms", at], `has no bundle for "${task.name}": ${error.message}`)
    }
  }
  return cells
}

/** Reads a context folder back, since what it yields is what runs are held against. */
async function confirm({ agents, contracts }: Bundles, intended: Cell["intended"]): Promise<void> {
  async function expect(choices: readonly Choice[], agent: string, delegation: string): Promise<void> {
    const block = await intended(agent, delegation)
    const lost = choices.find(({ content }) => !block.includes(content.toWellFormed()))
    if (lost) throw new NoBundle(`${lost.item.name} does not survive being copied into one`)
  }
  for (const [agent, choices] of agents) await expect(choices, agent, "")
  for (const [{ name, agent = "general" }, choices] of contracts) await expect(choices, agent, `contract: ${name}`)
}

function leadsNowhere({ item, content }: Choice, { files }: Checkout): boolean {
  return content !== item.body && content !== item.summary && !files.has(item.name)
}

/** Leaving out what was never sent would compare an arm with itself, and seem to show that the item does nothing. */
async function refuseIdleAblations({ arms, problem }: Suite, allInputs: readonly TaskInputs[]): Promise<void> {
  for (const [at, arm] of arms.entries()) {
    const idle = new Set(arm.without)
    for (const inputs of idle.size > 0 ? allInputs : []) {
      const { agents, contracts } = await bundlesOf({ ...arm, without: [] }, inputs)
      const sent = new Set([...agents.values(), ...contracts.values()].flat().map(({ item }) => item.name))
      for (const name of idle)
        if (named(name, inputs.pool, inputs.checkout).some(({ item }) => sent.has(item.name))) idle.delete(name)
    }
    const [name] = idle
    if (name === undefined) continue
    const remedy = "Check it against `waybill list`. For a path rule, give a task `paths` that it matches"
    throw problem(["arms", at, "without"], `names an item that no task is sent: "${name}". ${remedy}`)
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
