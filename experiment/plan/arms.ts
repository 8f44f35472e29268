import type { Contract } from "../../candidates/contracts/files.ts"
import { watchHostFile } from "../../candidates/select/duplicates.ts"
import type { View } from "../../candidates/types.ts"
import { labelTokens } from "../../compiler/label.ts"
import type { Candidate } from "../../compiler/types.ts"
import { compileView, toInput } from "../../transport/payload.ts"
import type { Arm } from "../schema.ts"
import type { Checkout } from "./checkout.ts"
import { CONTEXT_FOLDER, distinct, type Member, named, shortName } from "./pool.ts"
import { AGENTS, LEAD, type Scope } from "./scoping.ts"

/** One item of an arm's bundle, in the form that it has there. */
export interface Choice extends Member {
  content: string
  /** What the block calls it. Null leaves it without a label of its own. */
  label: string | null
}

/** All that an arm may choose from, for one task. */
export interface TaskInputs {
  checkout: Checkout
  /** The same checkout, after the task's transfers. */
  transferred: Checkout
  /** Every checkout of the task's repository, its own first. */
  branches: readonly Checkout[]
  pool: readonly Member[]
  paths: ReadonlySet<string>
  /** The repository's files, and the paths of all tasks in it. */
  everyPath: ReadonlySet<string>
  needs: readonly Member[]
  scope: Scope
}

/** What one arm gives each agent in one task, and each child under a contract. */
export interface Bundles {
  agents: Map<string, Choice[]>
  contracts: Map<Contract, Choice[]>
}

/** Why an arm has no bundle for a task. */
export class NoBundle extends Error {}

export async function bundlesOf(arm: Arm, inputs: TaskInputs): Promise<Bundles> {
  const { checkout, pool, scope } = inputs
  const without = arm.without.flatMap((reference) => named(reference, pool, checkout))
  const bundles: Bundles = { agents: new Map(), contracts: new Map() }
  for (const agent of AGENTS) {
    const isServed = agent === LEAD || arm.children !== "objective"
    bundles.agents.set(agent, isServed ? await choose(arm.context, agent, inputs, without) : [])
  }
  if (arm.children !== "contracts") return bundles

  for (const contract of scope.contracts(checkout.project)) {
    const share = await scope.view(checkout.project, checkout, { agent: contract.agent ?? "general" }, contract.name)
    bundles.contracts.set(contract, admit(share, checkout, without))
  }
  if (bundles.contracts.size === 0) throw new NoBundle(`${checkout.repository} has no contract in .waybill/contracts`)
  return bundles
}

async function choose(
  context: Arm["context"],
  agent: string,
  inputs: TaskInputs,
  without: Member[],
): Promise<Choice[]> {
  const { checkout, transferred, branches, paths, everyPath, needs, scope } = inputs
  const scoped = async (where: Checkout, paths: ReadonlySet<string>, select = compiled): Promise<Choice[]> =>
    admit(await scope.view(where.project, where, { agent, paths }), where, without, select)
  const whole = (members: readonly Member[], label: (member: Member) => string | null): Choice[] =>
    notSentByHost(members, inputs)
      .filter((member) => !isAmong(without, member.checkout, member.item.name))
      .map((member) => ({ ...member, content: member.item.body, label: label(member) }))

  switch (context) {
    case "none":
      return []
    case "pooled":
      return whole(await pooled(inputs), () => null)
    case "pooled-with-labels":
      return whole(await pooled(inputs), sourceLabel)
    case "oracle":
      if (needs.length === 0) throw new NoBundle("the oracle sends a task's `needs`, and it has none")
      return whole(needs, (member) => (member.checkout === checkout ? member.item.name : sourceLabel(member)))
    case "project": {
      const bundles = await Promise.all(branches.map((branch) => scoped(branch, everyPath)))
      return distinct(bundles.flat(), ({ content }) => content)
    }
    case "project-and-branch":
      return scoped(checkout, everyPath)
    case "greedy":
      return scoped(checkout, paths, greedy)
    case "compiled":
    case "project-branch-and-task":
      return scoped(checkout, paths)
    case "scoped-with-transfer":
      return scoped(transferred, paths)
  }
}

const isAmong = (members: readonly Member[], { repository }: Checkout, name: string): boolean =>
  members.some(({ checkout, item }) => item.name === name && checkout.repository === repository)

/** An item that is left out is gated, so that its room goes to others and what depends on it stays out too. */
function admit(view: View, checkout: Checkout, without: readonly Member[], select = compiled): Choice[] {
  const candidates = view.candidates.map(
    (each): Candidate =>
      isAmong(without, checkout, each.source_ref) ? { ...each, scope_eligible: false, requirement: "PREFERRED" } : each,
  )
  const items = new Map(checkout.items.map((item) => [item.name, item]))
  return select({ ...view, candidates }).flatMap(({ source_ref: label, content }) => {
    const item = items.get(label)
    return item ? [{ checkout, item, content, label }] : []
  })
}

const sourceLabel = ({ checkout, item }: Member): string =>
  `${CONTEXT_FOLDER}${checkout.repository}/${shortName(item.name)}`

function notSentByHost(members: readonly Member[], { checkout, scope }: TaskInputs): Member[] {
  const hostFiles = scope.world(checkout).hostLoaded.map(({ path }) => watchHostFile(checkout.start, path)())
  return distinct(members, ({ item }) => item.body).filter(({ item }) => !hostFiles.some((file) => file.holds(item)))
}

/** Pooling ignores every gate but one: not even an experiment shows an item to readers that it excludes. */
async function pooled({ pool, checkout, everyPath, scope }: TaskInputs): Promise<Member[]> {
  const { candidates } = await scope.view(checkout.project, checkout, { paths: everyPath })
  const allowed = new Set(candidates.filter(isEligible).map(({ source_ref }) => source_ref))
  return pool.filter((each) => !each.item.readers || (each.checkout === checkout && allowed.has(each.item.name)))
}

export const isEligible = (each: Candidate): boolean =>
  each.scope_eligible && each.freshness_eligible && each.authority_eligible

function compiled(view: View): Candidate[] {
  const result = compileView(view)
  if (!result.ok) throw new NoBundle(`the compiler refuses with ${result.reason}, over ${result.blocking.join(", ")}`)
  const admitted = new Set(result.admitted)
  return view.candidates.filter(({ candidate_id }) => admitted.has(candidate_id))
}

/** The same gates, then the richest forms by relevance while they fit. It knows no requirement or dependency. */
function greedy(view: View): Candidate[] {
  let room = toInput(view).request.usable_token_budget
  return distinct(view.candidates.filter(isEligible), ({ content_identity }) => content_identity)
    .sort((a, b) => b.relevance - a.relevance)
    .filter((each) => {
      const cost = each.token_count + labelTokens(each)
      if (cost > room) return false
      room -= cost
      return true
    })
}
