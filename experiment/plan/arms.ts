import { watchHostFile } from "../../candidates/discover/host-files.ts"
import { holds } from "../../candidates/select/duplicates.ts"
import type { View } from "../../candidates/types.ts"
import { labelTokens } from "../../compiler/label.ts"
import type { Candidate } from "../../compiler/types.ts"
import { compileView, toInput } from "../../transport/payload.ts"
import type { Expectation } from "../exposure.ts"
import type { Arm, Task } from "../schema.ts"
import type { Checkout } from "./checkout.ts"
import { CONTEXT_FOLDER, distinct, type Member, named, shortName } from "./pool.ts"
import type { Scope } from "./scoping.ts"

/** One rule of an arm's bundle, in the form that it has there. */
export interface Choice extends Member {
  content: string
  /** What the block calls it. Null leaves it without a label of its own. */
  label: string | null
}

/** All that an arm may choose from, for one task. */
export interface TaskInputs {
  task: Task
  checkout: Checkout
  /** The agent that is prompted. */
  lead: string
  /** The same checkout, after the task's transfers. */
  transferred: Checkout
  /** Every checkout of the task's repository, its own first. */
  branches: readonly Checkout[]
  pool: readonly Member[]
  paths: ReadonlySet<string>
  /** The repository's files, and the paths of all tasks in it. */
  everyPath: ReadonlySet<string>
  expectations: readonly Expectation[]
  /** What is really due to the lead. */
  truth: View
  scope: Scope
}

/** Why an arm has no bundle for a task. */
export class NoBundle extends Error {}

/** The arms that are the plugin's own work, with rules masked. Any other gets a bundle that is fixed beforehand. */
export function isLive({ context, children }: Arm): boolean {
  return children !== "objective" && /^(?:none|compiled|project-branch-and-task|scoped-with-transfer)$/.test(context)
}

/** The rules that an arm names in `without`, with the copies of their texts that a repository keeps for other tools. */
export function maskedBy({ without }: Arm, { pool, checkout }: TaskInputs): Member[] {
  const given = without.flatMap((reference) => named(reference, pool, checkout))
  return pool.filter((each) =>
    given.some(({ checkout, rule }) => checkout === each.checkout && rule.body === each.rule.body),
  )
}

export const namesIn = (members: readonly Member[], { repository }: Checkout): string[] =>
  members.flatMap(({ checkout, rule }) => (checkout.repository === repository ? rule.name : []))

/** What an arm gives an agent. For a live arm, that is what would be due for the prompts' paths. */
export async function choose(arm: Arm, agent: string, inputs: TaskInputs): Promise<Choice[]> {
  const { checkout, transferred, branches, paths, everyPath, expectations, scope } = inputs
  const needs = expectations.flatMap(({ needs }) => needs)
  const without = maskedBy(arm, inputs)
  const scoped = async (where: Checkout, paths: ReadonlySet<string>, select = compiled): Promise<Choice[]> =>
    select(await scope.view(where, { agent, paths }, namesIn(without, where))).flatMap(
      ({ source_ref: label, content }) => {
        const rule = where.rules.find(({ name }) => name === label)
        return rule ? [{ checkout: where, rule, content, label }] : []
      },
    )
  const whole = (members: readonly Member[], label: (member: Member) => string | null): Choice[] =>
    notSentByHost(members, inputs)
      .filter((member) => !namesIn(without, member.checkout).includes(member.rule.name))
      .map((member) => ({ ...member, content: member.rule.body, label: label(member) }))

  switch (arm.context) {
    case "none":
      return []
    case "pooled":
      return whole(await pooled(inputs), () => null)
    case "pooled-with-labels":
      return whole(await pooled(inputs), sourceLabel)
    case "oracle":
      if (needs.length === 0) throw new NoBundle("the oracle sends a task's `needs`, and it has none")
      return whole(needs, (member) => (member.checkout === checkout ? member.rule.name : sourceLabel(member)))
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

const sourceLabel = ({ checkout, rule }: Member): string =>
  `${CONTEXT_FOLDER}${checkout.repository}/${shortName(rule.name)}`

function notSentByHost(members: readonly Member[], { checkout, scope }: TaskInputs): Member[] {
  const hostFiles = scope.world(checkout).hostLoaded.map(({ path }) => watchHostFile(checkout.start, path)())
  return distinct(members, ({ rule }) => rule.body).filter(({ rule }) => !hostFiles.some((file) => holds(file, rule)))
}

/** Pooling ignores every gate but one: not even an experiment shows a rule to readers that it excludes. */
async function pooled({ pool, checkout, everyPath, scope }: TaskInputs): Promise<Member[]> {
  const { candidates } = await scope.view(checkout, { paths: everyPath })
  const allowed = new Set(candidates.filter(isEligible).map(({ source_ref }) => source_ref))
  const isAllowed = (each: Member): boolean =>
    !each.rule.readers || (each.checkout === checkout && allowed.has(each.rule.name))
  return pool.filter((each) => isAllowed(each) && !each.checkout.hostRules.includes(each.rule))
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
