// Which contract binds which session.
import { type Contract, ContractError, filesNamed, findContract } from "../../../candidates/contracts/files.ts"
import { askedContract } from "../../../candidates/contracts/request.ts"
import type { OpenContract } from "../../../candidates/types.ts"
import { oneLine } from "../../../workspace/text.ts"
import { type Delegation, promptOf } from "../../host.ts"
import type { Core, History } from "../feature.ts"
import type { Session } from "../session.ts"
import type { EarlierRecords } from "../types.ts"

/** A session keeps its recorded binding, or its origin's, or else takes its parent's. */
export async function restoreBinding(core: Core, session: Session, earlier?: EarlierRecords): Promise<void> {
  const { parent } = session.facts
  const bound = earlier?.journals.flatMap(({ records }) => records).findLast((each) => each.type === "contract")
  if (!bound) session.binding = parent ? (await core.session(parent)).binding : undefined
  else if (bound.child)
    session.binding = earlier?.isOwn ? { ...bound, session: bound.child } : { name: bound.name, session: session.id }
  if (session.binding) session.recordBinding()
}

/** A sub-agent is bound by its own first prompt, so that siblings which start at once cannot be mixed up. */
export async function bindByPrompt(core: Core, child: Session, { messages, fresh }: History): Promise<void> {
  const { id, facts, binding } = child
  const [first, second] = facts.parent ? messages.filter((message) => message.id) : []
  if (!facts.parent || first?.kind !== "prompt" || !fresh.includes(first)) return
  const isUndone = binding?.session === id && !second && (binding.message ?? first.id) !== first.id
  if (binding && !isUndone) return
  const files = core.catalog.contracts()
  const open = [...(await core.session(facts.parent)).contracts.delegations.values()]
  const asked = askedContract(promptOf(first), files)?.name
  // If another plugin has rewritten the prompt, it is bound to no file, and cannot run.
  const isRewritten = !second && open.length > 0 && !open.includes(undefined)
  const name = asked ? (filesNamed(files, asked)[0]?.name ?? oneLine(asked)) : isRewritten ? "" : undefined
  child.contracts.contract = open.find((each) => each?.name === name)
  child.binding = name === undefined ? undefined : { name, session: id, message: first.id }
  if (child.binding || isUndone) child.recordBinding()
}

/** The contract that binds a session, and the child that it was delegated to. */
export async function contractOf(core: Core, { binding }: Session): Promise<[OpenContract, child: Session]> {
  const child = await core.session(binding?.session ?? "")
  const state = child.contracts
  state.contract ??= await core.catalog.open(
    findContract(core.catalog.contracts(), binding?.name ?? ""),
    state.hostLoaded,
  )
  return [state.contract, child]
}

/** Checks a delegation before any child exists. Gives its contract, if it has one of its own. */
export async function delegate(
  core: Core,
  parent: Session,
  call: string,
  asking: Delegation,
): Promise<Contract | undefined> {
  const { prompt, agent, resumes } = asking
  const files = core.catalog.contracts()
  const asked = askedContract(prompt, files)
  if (asked && !asked.isPlain)
    throw new ContractError(`To use it, make \`contract: ${asked.name}\` the whole first line.`)
  const named = asked && findContract(files, asked.name)
  // V1 starts a new child when it does not know the one to resume.
  const resumed = resumes ? await core.session(resumes).catch(() => undefined) : undefined
  const earlier = resumed?.binding
  if (parent.binding) {
    if ((resumed && earlier?.session !== parent.binding.session) || (named && named.name !== parent.binding.name))
      throw new ContractError("Your contract binds your sub-agents too. Start a new one, without naming a contract.")
    return undefined
  }
  if (resumed && named && named.name !== earlier?.name)
    throw new ContractError("A contract binds a sub-agent from its start. Start a new one instead of resuming this.")
  if (!named && !earlier) await refuseUnbound(core, agent)
  const terms = earlier && earlier.session === resumes ? findContract(files, earlier.name) : named
  const contract = terms && (await core.catalog.open(terms, parent.contracts.hostLoaded))
  if (resumed) resumed.contracts.contract = contract
  else parent.contracts.delegations.set(call, contract)
  return contract
}

export async function refuseUnbound({ catalog }: Core, agent: string): Promise<void> {
  const { require_contract: agents } = catalog.settings()
  if (!agents.includes("*") && !agents.includes(agent.trim().toLowerCase())) return
  const names = oneLine(Array.from(catalog.contracts(), ({ name }) => name).join(", "), 1000) || "none yet"
  const remedy = `Make \`contract: NAME\` the first line of its prompt. The contracts are: ${names}.`
  throw new ContractError(`The agent ${oneLine(agent)} runs only under a contract here. ${remedy}`)
}
