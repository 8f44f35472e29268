import { transferItem } from "../../candidates/transfer.ts"
import { touchedBy } from "../../plugin/paths.ts"
import type { Situation } from "./arms.ts"
import { type Checkout, itemsIn } from "./checkout.ts"
import type { Evidence } from "./evidence.ts"
import { copyTree } from "./files.ts"
import { type Member, named } from "./pool.ts"
import type { Task } from "./schema.ts"
import type { Scope } from "./scoping.ts"
import type { Field } from "./suite.ts"

/** A task with its checkout. `fault` takes a field of that task. */
export interface Placed {
  task: Task
  checkout: Checkout
  fault(field: Field, cause: string): Error
}

const HOW_TO_NAME = "Name it as `waybill list` does, after `REPOSITORY:` if it lies in another task's repository"

export function evidenceOf({ task, checkout, fault }: Placed, pool: readonly Member[]): Evidence[] {
  const find = (field: Field, references: readonly string[]): Member[] =>
    references.flatMap((reference, at) => {
      const members = named(reference, pool, checkout)
      if (members.length === 0) throw fault([...field, at], `names no item: "${reference}". ${HOW_TO_NAME}`)
      return members
    })
  const resolve = (field: Field, { needs, forbids }: Pick<Task, "needs" | "forbids">): Evidence => ({
    needs: find([...field, "needs"], needs),
    forbids: find([...field, "forbids"], forbids),
  })
  return [
    resolve([], task),
    ...task.parts.map((part, at) => ({ writes: part.writes, ...resolve(["parts", at], part) })),
  ]
}

const pathsOf = ({ task, checkout: { start } }: Placed): string[] => [
  ...task.paths,
  ...touchedBy({ role: "user", text: task.prompt }, start, start),
]

/** `spare` is a free path, for the project that receives the task's transfers. */
export async function situationOf(
  own: Placed,
  all: readonly Placed[],
  pool: readonly Member[],
  scope: Scope,
  spare: string,
): Promise<Situation> {
  const { checkout } = own
  const relatives = all.filter((each) => each.checkout.repository === checkout.repository)
  return {
    checkout,
    transferred: await transfer(own, pool, spare),
    branches: [...new Set([own, ...relatives].map((each) => each.checkout))],
    pool,
    paths: new Set(pathsOf(own)),
    everyPath: new Set([...checkout.files.keys(), ...relatives.flatMap(pathsOf)]),
    needs: evidenceOf(own, pool).flatMap(({ needs }) => needs),
    scope,
  }
}

async function transfer(
  { task, checkout, fault }: Placed,
  pool: readonly Member[],
  project: string,
): Promise<Checkout> {
  if (task.transfers.length === 0) return checkout
  await copyTree(checkout.project, project)
  for (const [at, { item, reason }] of task.transfers.entries()) {
    const field = ["transfers", at, "item"]
    const outside = named(item, pool, checkout).filter((each) => each.checkout.repository !== checkout.repository)
    const [source] = outside
    if (!source || outside.some((each) => each.item.body !== source.item.body))
      throw fault(field, `must name one item of another repository, and "${item}" does not. ${HOW_TO_NAME}`)
    try {
      transferItem(source.item.file, project, reason)
    } catch (error) {
      throw fault(field, `cannot be transferred: ${(error as Error).message.replace(source.item.file, item)}`)
    }
  }
  return { ...checkout, project, items: itemsIn(project) }
}
