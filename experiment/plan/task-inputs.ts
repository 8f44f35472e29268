import { transferRule } from "../../candidates/transfer.ts"
import { touchedBy } from "../../plugin/injector/signals/paths.ts"
import type { Expectation } from "../exposure.ts"
import { copyTree } from "../files.ts"
import type { Task } from "../schema.ts"
import type { FieldPath } from "../suite.ts"
import type { TaskInputs } from "./arms.ts"
import { type Checkout, rulesIn, type TaskCheckout } from "./checkout.ts"
import { type Member, named, rulesNamed } from "./pool.ts"
import type { Scope } from "./scoping.ts"

const HOW_TO_NAME = "Name it as `waybill list` does, after `REPOSITORY:` if it lies in another task's repository"

function expectationsOf({ task, checkout, problem }: TaskCheckout, pool: readonly Member[]): Expectation[] {
  const find = (field: FieldPath, references: readonly string[]): Member[] =>
    references.flatMap((reference, at) => {
      const members = named(reference, pool, checkout)
      if (members.length === 0) throw problem([...field, at], `names no rule: "${reference}". ${HOW_TO_NAME}`)
      return members
    })
  const resolve = (field: FieldPath, { needs, forbids }: Pick<Task, "needs" | "forbids">): Expectation => ({
    needs: find([...field, "needs"], needs),
    forbids: find([...field, "forbids"], forbids),
  })
  for (const [at, { follows }] of task.checks.entries())
    if (follows && rulesNamed(follows, [...checkout.rules, ...checkout.hostRules]).length === 0)
      throw problem(
        ["checks", at, "follows"],
        `names no rule with checks: "${follows}". Name it as \`waybill list\` does`,
      )
  return [
    resolve([], task),
    ...task.parts.map((part, at) => ({ writes: part.writes, ...resolve(["parts", at], part) })),
  ]
}

const pathsOf = ({ task, checkout: { start } }: TaskCheckout): string[] => [
  ...task.paths,
  ...task.turns.flatMap(({ prompt }) => [...touchedBy({ role: "user", text: prompt }, start, start).keys()]),
]

/** `spare` is a free path, for the project that receives the task's transfers. */
export async function inputsOf(
  own: TaskCheckout,
  all: readonly TaskCheckout[],
  pool: readonly Member[],
  scope: Scope,
  spare: string,
): Promise<TaskInputs> {
  const { task, checkout } = own
  const relatives = all.filter((each) => each.checkout.repository === checkout.repository)
  const lead = task.agent ?? checkout.config.defaultAgent ?? "build"
  const transferred = await transfer(own, pool, spare)
  const paths = new Set(pathsOf(own))
  const truth = await scope.view(transferred, { agent: lead, paths })
  const branches = [...new Set([own, ...relatives].map((each) => each.checkout))]
  const everyPath = new Set([...checkout.files.keys(), ...relatives.flatMap(pathsOf)])
  const expectations = expectationsOf(own, pool)
  return { task, checkout, lead, transferred, branches, pool, paths, everyPath, expectations, truth, scope }
}

async function transfer(
  { task, checkout, problem }: TaskCheckout,
  pool: readonly Member[],
  project: string,
): Promise<Checkout> {
  if (task.transfers.length === 0) return checkout
  await copyTree(checkout.project, project)
  for (const [at, { item: reference, reason }] of task.transfers.entries()) {
    const field = ["transfers", at, "item"]
    const outside = named(reference, pool, checkout).filter((each) => each.checkout.repository !== checkout.repository)
    const [source] = outside
    if (!source || outside.some((each) => each.rule.body !== source.rule.body))
      throw problem(field, `must name one rule of another repository, and "${reference}" does not. ${HOW_TO_NAME}`)
    try {
      transferRule(source.rule.file, project, reason)
    } catch (error) {
      throw problem(field, `cannot be transferred: ${(error as Error).message.replace(source.rule.file, reference)}`)
    }
  }
  return { ...checkout, project, rules: rulesIn(project) }
}
