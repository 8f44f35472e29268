import { join } from "node:path"
import { CONTRACTS } from "../../candidates/contracts/files.ts"
import type { Violation } from "../../compiler/types.ts"
import { sha256 } from "../../workspace/digest.ts"
import { type Expectation, tellingLines } from "../exposure.ts"
import type { RunSource } from "../run/entry.ts"
import type { Arm, Task } from "../schema.ts"
import type { Suite } from "../suite.ts"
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
  /** What no request may hold: these rules, and these lines of them. */
  masked: { names: string[]; lines: string[] }
  violations: Violation[]
}

/** Prepares what the plugin will read under `root`, a free folder. Throws `NoBundle`. */
export async function toCell(arm: Arm, inputs: TaskInputs, suite: Suite, root: string): Promise<Cell> {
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
    budget: isFixed ? BOUNDLESS : budget === BOUNDLESS ? suite.budget : undefined,
  })
  const isOwn = !isFixed && context !== "none"
  if (!isOwn) await writeBundles(arm, inputs, bundles)
  const masks = isOwn ? [...namesIn(without, own), ...(children === "contracts" ? [] : [CONTRACTS])] : []
  const source = {
    worktree: isOwn ? own.project : bundles,
    config,
    masked: masks,
    paths: task.paths,
    tag: sha256(`${suite.seed}`).replace(/\D/g, "").slice(0, 9),
    hostConfig: checkout.config,
  }

  const maskedHere = without.filter((each) => each.checkout === checkout).map(({ rule }) => rule)
  const inCopy = maskedHere.filter(({ name }) => checkout.files.has(name))
  const folder = join(root, "start", checkout.repository)
  const start = inCopy.length > 0 ? await prepareStart(checkout, folder, inCopy) : checkout
  const isWithheld = ({ checkout: where, rule }: Member): boolean =>
    where === checkout && !rule.included && !checkout.files.has(rule.name)
  const masked = context === "none" ? [...without, ...pool.filter(isWithheld)] : without
  const innocent = [...pool.filter((each) => each.checkout === checkout && !masked.includes(each)), ...chosen].map(
    ({ rule }) => rule.body,
  )
  const lines = tellingLines(
    masked.map(({ rule }) => rule.body),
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

/** Writes each agent's fixed bundle as rule files, and reads them back to make sure that no text was lost. */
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
    if (lost) throw new NoBundle(`${lost.rule.name} does not survive being copied into one`)
  }
}
