import { join } from "node:path"
import { CONTRACTS } from "../../candidates/contracts/files.ts"
import type { View } from "../../candidates/types.ts"
import type { Violation } from "../../compiler/types.ts"
import { type Expectation, tellingLines } from "../exposure.ts"
import type { RunSource } from "../run/entry.ts"
import type { Arm, Task } from "../schema.ts"
import { type Choice, choose, isLive, maskedBy, NoBundle, namesIn, type TaskInputs } from "./arms.ts"
import { type Checkout, prepareStart, type Start } from "./checkout.ts"
import { writeContext } from "./context-folder.ts"
import { violationsOf } from "./legality.ts"
import type { Member } from "./pool.ts"
import { BOUNDLESS, writeSettings } from "./scoping.ts"

/** One task under one arm. */
export interface Cell extends Start {
  task: Task
  arm: string
  checkout: Checkout
  lead: string
  threads: Arm["threads"]
  expectations: readonly Expectation[]
  source: RunSource
  /** The lead's bundle. If it `isFixed`, every call of the lead must hold it. */
  chosen: readonly Choice[]
  isFixed: boolean
  /** What no request may hold: these items, and these lines of them. */
  masked: { names: string[]; lines: string[] }
  violations: Violation[]
}

export interface CellInputs extends TaskInputs {
  task: Task
  expectations: readonly Expectation[]
  /** What is really due to the lead. */
  truth: View
  budget: number | undefined
  tag: string
}

/** Prepares what the plugin will read under `root`, a free folder. Throws `NoBundle`. */
export async function toCell(arm: Arm, inputs: CellInputs, root: string): Promise<Cell> {
  const { task, checkout, transferred, lead, scope, pool, truth } = inputs
  const { threads, late_rules, context, children } = arm
  const [isFixed, without, chosen] = [!isLive(arm), maskedBy(arm, inputs), await choose(arm, lead, inputs)]
  const own = context === "scoped-with-transfer" ? transferred : checkout
  if (children === "contracts" && scope.catalog(own.project).contracts().length === 0)
    throw new NoBundle(`${checkout.repository} has no contract in .waybill/contracts`)

  const [config, bundles] = [join(root, "config"), join(root, "rules")]
  const budget = scope.catalog(own.project).settings().budget
  writeSettings(config, {
    threads,
    late_rules,
    budget: isFixed ? BOUNDLESS : budget === BOUNDLESS ? inputs.budget : undefined,
  })
  const isOwn = !isFixed && context !== "none"
  if (!isOwn) await writeBundles(arm, inputs, bundles)
  const masks = isOwn ? [...namesIn(without, own), ...(children === "contracts" ? [] : [CONTRACTS])] : []
  const { agents, instructions, plain: hostConfig } = checkout.config
  const source = {
    worktree: isOwn ? own.project : bundles,
    config,
    masked: masks,
    paths: task.paths,
    tag: inputs.tag,
    agents,
    hostConfig,
    instructions,
  }

  const inCopy = without.filter((each) => each.checkout === checkout && checkout.files.has(each.item.name))
  const start =
    inCopy.length > 0
      ? await prepareStart(
          checkout,
          join(root, "start", checkout.repository),
          inCopy.map(({ item }) => item),
        )
      : checkout
  const isWithheld = ({ checkout: where, item }: Member): boolean =>
    where === checkout && !item.included && !checkout.files.has(item.name)
  const masked = context === "none" ? [...without, ...pool.filter(isWithheld)] : without
  const innocent = [...pool.filter((each) => each.checkout === checkout && !masked.includes(each)), ...chosen].map(
    ({ item }) => item.body,
  )
  const lines = tellingLines(
    masked.map(({ item }) => item.body),
    [...innocent, ...task.turns.map(({ prompt }) => prompt)],
  )
  return {
    ...{ task, arm: arm.name, checkout, lead, threads, expectations: inputs.expectations, source, chosen, isFixed },
    start: start.start,
    files: start.files,
    masked: { names: isOwn ? namesIn(without, own) : [], lines },
    violations: violationsOf(chosen, truth, checkout.repository),
  }
}

/** Reads the folder back, since what it yields is what runs are held against. */
async function writeBundles(arm: Arm, inputs: TaskInputs, folder: string): Promise<void> {
  const { lead, checkout, scope } = inputs
  const agents = new Map<string, Choice[]>()
  for (const agent of new Set([lead, "general", "explore", ...checkout.config.agents]))
    agents.set(agent, agent === lead || arm.children !== "objective" ? await choose(arm, agent, inputs) : [])
  writeContext(folder, agents)
  for (const [agent, choices] of agents) {
    const { candidates } = await scope.catalog(folder).view(scope.world(checkout, { agent }))
    const lost = choices.find(
      ({ content }) => !candidates.some((each) => each.content.includes(content.toWellFormed())),
    )
    if (lost) throw new NoBundle(`${lost.item.name} does not survive being copied into one`)
  }
}
