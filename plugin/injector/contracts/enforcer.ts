import {
  type Contract,
  ContractError,
  filesNamed,
  findContract,
  writeMatcher,
} from "../../../candidates/contracts/files.ts"
import { askedContract } from "../../../candidates/contracts/request.ts"
import type { Addition, OpenContract, World } from "../../../candidates/types.ts"
import { once } from "../../../workspace/memo.ts"
import { oneLine } from "../../../workspace/text.ts"
import { Stop } from "../../context.ts"
import type { Delegation, DelegationResult, ToolUse } from "../../host.ts"
import type { Contribution, Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { staysInside } from "./boundary.ts"
import { ChangeWatcher } from "./changes.ts"
import * as words from "./words.ts"

/** What is kept in memory about one session. Losing it loses no binding, since that is in the records. */
interface ContractState {
  /** Of a contract's child: the contract as its delegation began. The child cannot loosen it by changing the file. */
  contract?: Promise<OpenContract>
  /** Of a parent: the delegations of its current step, by tool call. Null stands for one without a contract. */
  delegations: Map<string, OpenContract | null>
  /** Of a parent: the children that have not returned, and for its block, what changed while those that failed ran. */
  children: Set<Session>
  alerts: readonly Addition[]
  hostLoaded: World["hostLoaded"]
}

const matcherOf = once(writeMatcher)
const stateOf = once(
  (_: Session): ContractState => ({ delegations: new Map(), children: new Set(), alerts: [], hostLoaded: [] }),
)

/** Checks delegations under a contract, and holds their sub-agents to it. */
export class ContractEnforcer {
  readonly #core: Core
  readonly #watcher: ChangeWatcher

  constructor(core: Core) {
    this.#core = core
    this.#watcher = new ChangeWatcher(core)
  }

  /** The name of the contract that a sub-agent with this first prompt works under. */
  async contractOf(child: Session, prompt: string, isNew: boolean): Promise<string | undefined> {
    stateOf(child).contract = undefined
    const asked = askedContract(prompt, this.#core.catalog.contracts())
    if (asked) return filesNamed(this.#core.catalog.contracts(), asked.name)[0]?.name ?? oneLine(asked.name)
    const open = await this.#delegationsTo(child)
    // Another plugin has rewritten the prompt. It is bound to no file, so it cannot run.
    return isNew && open.length > 0 && !open.includes(null) ? "" : undefined
  }

  /** Children run in the foreground, so any that has not returned by its parent's next step has failed. */
  async onStep(session: Session, isNewTurn: boolean): Promise<void> {
    const state = stateOf(session)
    state.delegations.clear()
    this.#watcher.onRest(session)
    if (isNewTurn && state.alerts.length > 0) state.alerts = []
    for (const child of state.children) {
      state.children.delete(child)
      const flags = (await this.#watcher.take(child)).map(words.changesFlag)
      const text = `A sub-agent under contract has not returned. ${flags.join(" ")}`
      const alert = {
        name: `waybill:changes-${child.id}`,
        text,
        requirement: "PREFERRED",
        role: "evidence",
        relevance: 1,
      } as const
      if (flags.length > 0) state.alerts = [...state.alerts.filter(({ name }) => name !== alert.name), alert]
    }
  }

  async contribute(session: Session, { agent, hostLoaded }: World): Promise<Contribution> {
    const state = stateOf(session)
    state.hostLoaded = hostLoaded
    if (!session.binding && session.facts.parent) await this.#refuseUnbound(agent)
    if (!session.binding) return { additions: state.alerts }
    const { child, contract } = await this.#bindingOf(session)
    const isDirect = child === session
    if (isDirect && contract.agent && contract.agent.toLowerCase() !== agent.toLowerCase())
      throw new ContractError(`${contract.path} is for the agent ${oneLine(contract.agent)}. Switch back to that one.`)
    if (session.isBusy) this.#watcher.watch(child, matcherOf(contract))
    return { additions: [], bound: { contract, isDirect } }
  }

  /** Checks a delegation before any child exists. If it has a contract of its own, gives the agent that runs it. */
  async delegate(parent: Session, call: string, { prompt, agent, resumes }: Delegation): Promise<string | undefined> {
    const files = this.#core.catalog.contracts()
    const asked = askedContract(prompt, files)
    if (asked && !asked.isPlain)
      throw new ContractError(
        `To use that contract, make \`contract: ${asked.name}\` the whole first line of the prompt. If you do not mean it, leave its name out.`,
      )
    const named = asked && findContract(files, asked.name)
    // V1 starts a new child when it does not know the one to resume.
    const resumed = resumes ? await this.#core.session(resumes).catch(() => undefined) : undefined
    if (parent.binding) {
      const isOther = resumed && resumed.binding?.session !== parent.binding.session
      if (isOther || (named && named.name !== parent.binding.name))
        throw new ContractError("Your contract binds your sub-agents too. Start a new one, without naming a contract.")
      return undefined
    }
    if (resumed && named && named.name !== resumed.binding?.name)
      throw new ContractError(
        "A contract binds a sub-agent from its start. Start a new one instead of resuming this one.",
      )
    const own = resumed?.binding?.session === resumes ? resumed?.binding?.name : undefined
    const terms = own === undefined ? named : findContract(files, own)
    if (!terms && !resumed?.binding) await this.#refuseUnbound(agent)
    const contract = terms && (await this.#open(terms, parent))
    if (!resumed) stateOf(parent).delegations.set(call, contract ?? null)
    else if (contract) stateOf(resumed).contract = Promise.resolve(contract)
    return contract && (contract.agent && contract.agent.toLowerCase() !== agent.toLowerCase() ? contract.agent : agent)
  }

  /** Stops an edit outside the boundary, and watches a tool that might make one unseen. */
  async beforeTool(session: Session, use: ToolUse): Promise<void> {
    if (use.kind === "read") return
    if (!session.binding) return this.#watcher.onWrite(session)
    const { host, worktree } = this.#core
    const { child, contract } = await this.#bindingOf(session)
    const outside = use.writes.find((name) => !staysInside(name, host.directory, worktree, matcherOf(contract)))
    if (outside !== undefined || use.kind === "move" || (use.kind === "edit" && use.writes.length === 0)) {
      child.journal.append({ type: "stopped" })
      throw new Stop(
        words.refusal(outside ? `changing ${JSON.stringify(oneLine(outside, 200))}` : "this call", contract),
      )
    }
    if (use.kind === "edit") return
    const parent = child.facts.parent ? await this.#core.session(child.facts.parent) : undefined
    if (parent?.isBusy) stateOf(parent).children.add(child)
    await Object.assign(this.#watcher.watch(child, matcherOf(contract)), { hasShell: true }).before
  }

  onTurnEnd(session: Session, at: number): Promise<void> {
    this.#watcher.onRest(session)
    return this.#watcher.end(session, at)
  }

  /** The text that the parent should read in place of a delegation's own result, if any. */
  async onReturn(parent: Session, call: string, result: DelegationResult): Promise<string | undefined> {
    const { session, text, report } = result
    const child = await this.#core.session(session)
    const state = stateOf(parent)
    if (child.binding?.session !== session) {
      const flag = "A contract was named, but it did not reach this sub-agent, which ran without it."
      return state.delegations.get(call) ? words.labelled(text, `sub-agent ${session}`, [flag]) : undefined
    }
    const { contract } = await this.#bindingOf(child)
    const origin = `sub-agent ${session}, under contract ${JSON.stringify(oneLine(contract.name))}`
    if (report === undefined)
      return words.labelled(text, origin, ["It is still running, so its return will not be checked."])

    state.children.delete(child)
    const changes = await this.#watcher.take(child)
    const missing = words.missingSections(contract, report)
    child.journal.append({ type: "return", missing, characters: report.length, long: report.length > words.PAGE })
    return words.labelled(text, origin, [
      ...words.returnFlags(missing, report.length),
      ...changes.map(words.changesFlag),
    ])
  }

  async #refuseUnbound(agent: string): Promise<void> {
    const { require_contract: agents } = await this.#core.catalog.settings()
    if (!agents.includes("*") && !agents.includes(agent.trim().toLowerCase())) return
    const names =
      oneLine(
        this.#core.catalog
          .contracts()
          .map(({ name }) => name)
          .join(", "),
        1000,
      ) || "none yet"
    throw new ContractError(
      `The agent ${oneLine(agent)} runs only under a contract here (\`require_contract\`). Make \`contract: NAME\` the first line of its prompt. The contracts are: ${names}.`,
    )
  }

  async #open(contract: Contract, session: Session): Promise<OpenContract> {
    if (!contract.body) throw new ContractError(`${contract.path} has no objective. Write it below the header.`)
    return this.#core.catalog.open(contract, stateOf(session).hostLoaded)
  }

  async #delegationsTo({ facts }: Session): Promise<(OpenContract | null)[]> {
    return facts.parent ? [...stateOf(await this.#core.session(facts.parent)).delegations.values()] : []
  }

  /** The contract that binds a session, and the child that it was delegated to. */
  async #bindingOf({ binding }: Session): Promise<{ child: Session; contract: OpenContract }> {
    const { session = "", name = "" } = binding ?? {}
    const child = await this.#core.session(session)
    const state = stateOf(child)
    state.contract ??= this.#delegationsTo(child)
      .then(
        (open) =>
          open.find((each) => each?.name === name) ??
          this.#open(findContract(this.#core.catalog.contracts(), name), child),
      )
      .catch((error) => {
        state.contract = undefined
        throw error
      })
    return { child, contract: await state.contract }
  }
}
