import {
  type Contract,
  ContractError,
  filesNamed,
  findContract,
  writeMatcher,
} from "../../../candidates/contracts/files.ts"
import { contractLines } from "../../../candidates/contracts/request.ts"
import type { Addition, OpenContract, World } from "../../../candidates/types.ts"
import { once } from "../../../workspace/memo.ts"
import { oneLine } from "../../../workspace/text.ts"
import { Stop } from "../../context.ts"
import type { Delegation, DelegationResult, ToolUse } from "../../host.ts"
import type { Contribution, Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { landings } from "./boundary.ts"
import * as words from "./words.ts"
import { type Breach, WriteTracker } from "./write-tracker.ts"

/** What is kept in memory about one session. Losing it loses no binding, since that is in the records. */
interface ContractState {
  /** Of a contract's child: the contract as its delegation began. The child cannot loosen it by changing the file. */
  contract?: Promise<OpenContract>
  /** Of a parent: the delegations of its current step, by tool call. Null stands for one without a contract. */
  delegations: Map<string, OpenContract | null>
  /** Of a parent: what it is yet to be told about each child. */
  breaches: Map<string, Breach>
  /** The same, for its block, in case a child fails and no return comes. */
  alerts: readonly Addition[]
  /** The alerts that it has been sent. They go when its turn ends. */
  told?: readonly Addition[]
  hostLoaded: World["hostLoaded"]
}

const MOST_RECORDED = 200

const matcherOf = once(writeMatcher)
const stateOf = once(
  (_: Session): ContractState => ({ delegations: new Map(), breaches: new Map(), alerts: [], hostLoaded: [] }),
)

/** Checks delegations under a contract, and holds their sub-agents to it. */
export class ContractEnforcer {
  readonly #core: Core
  readonly #tracker: WriteTracker

  constructor(core: Core) {
    this.#core = core
    this.#tracker = new WriteTracker(core.worktree, core.report, core.host.directory)
  }

  /** The name of the contract that a sub-agent with this first prompt works under. */
  async contractOf(child: Session, prompt: string, isNew: boolean): Promise<string | undefined> {
    const asked = this.#asked(prompt)
    if (asked) return filesNamed(this.#core.catalog.contracts(), asked.name)[0]?.name ?? oneLine(asked.name)
    const open = await this.#delegationsTo(child)
    // Another plugin has rewritten the prompt. It is bound to no file, so it cannot run.
    return isNew && open.length > 0 && !open.includes(null) ? "" : undefined
  }

  onStep(session: Session): Promise<void> {
    stateOf(session).delegations.clear()
    return this.#tracker.onStep(session.id)
  }

  async contribute(session: Session, { agent, hostLoaded }: World): Promise<Contribution> {
    const state = stateOf(session)
    Object.assign(state, { hostLoaded, told: state.alerts })
    if (!session.binding) return { additions: state.alerts }
    const { child, contract } = await this.#bindingOf(session)
    const isDirect = child === session
    if (isDirect && contract.agent && contract.agent.toLowerCase() !== agent.toLowerCase())
      throw new ContractError(`${contract.path} is for the agent ${oneLine(contract.agent)}. Switch back to that one.`)
    return { additions: [], bound: { contract, isDirect } }
  }

  /** Checks a delegation before any child exists. If it has a contract of its own, gives the agent that runs it. */
  async delegate(parent: Session, call: string, { prompt, agent, resumes }: Delegation): Promise<string | undefined> {
    const files = this.#core.catalog.contracts()
    const asked = this.#asked(prompt)
    if (asked && !asked.isFirst)
      throw new ContractError("`contract: NAME` counts only as the prompt's first line. Move it there.")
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
    const contract = terms && (await this.#open(terms, parent))
    if (!resumed) stateOf(parent).delegations.set(call, contract ?? null)
    else if (contract) stateOf(resumed).contract = Promise.resolve(contract)
    return contract && (contract.agent && contract.agent.toLowerCase() !== agent.toLowerCase() ? contract.agent : agent)
  }

  /** Stops an edit outside the boundary, and watches a tool that might make one unseen. */
  async beforeTool(session: Session, use: ToolUse): Promise<void> {
    if (use.kind === "read") return
    const { host, worktree } = this.#core
    const targets = use.writes.map((name) => ({ name, places: landings(name, host.directory, worktree) }))
    const files =
      use.kind === "edit" ? targets.flatMap(({ places }) => places.flatMap((each) => each ?? [])) : undefined
    if (!session.binding) return this.#tracker.begin(use, files)

    const { child, contract } = await this.#bindingOf(session)
    const mayWrite = matcherOf(contract)
    const outside = targets.find(({ places }) => !places.every((place) => place !== undefined && mayWrite(place)))
    if (outside || use.kind === "move" || (files && targets.length === 0)) {
      child.journal.append({ type: "stopped" })
      const action = outside ? `changing ${JSON.stringify(oneLine(outside.name, 200))}` : "this call"
      throw new Stop(words.refusal(action, contract))
    }
    const parent = child.facts.parent ? await this.#core.session(child.facts.parent) : undefined
    await this.#tracker.begin(use, files, {
      session: child.id,
      mayWrite,
      report: (breach) => report(breach, child, parent),
    })
  }

  async afterTool(use: ToolUse): Promise<undefined> {
    await this.#tracker.end(use)
  }

  onTurnEnd(session: Session): Promise<void> {
    const state = stateOf(session)
    if (state.told === state.alerts) Object.assign(state, { breaches: new Map(), alerts: [] })
    return this.#tracker.onTurnEnd(session.id)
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

    await this.#tracker.onTurnEnd(session)
    const missing = words.missingSections(contract, report)
    child.journal.append({ type: "return", missing, characters: report.length, long: report.length > words.PAGE })
    const breach = state.breaches.get(session)
    if (state.breaches.delete(session)) state.alerts = alertsOf(state)
    const flags = [...words.returnFlags(missing, report.length), ...(breach ? words.breachFlags(breach) : [])]
    return words.labelled(text, origin, flags)
  }

  /** A prompt may speak of some other kind of contract. Then the line is a sentence, or is not the first. */
  #asked(prompt: string): { name: string; isFirst: boolean } | undefined {
    const files = this.#core.catalog.contracts()
    return contractLines(prompt).find(
      ({ name, isFirst }) => filesNamed(files, name).length > 0 || (isFirst && (files.length > 0 || !/\s/.test(name))),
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

function report({ files, doubtful, unchecked }: Breach, child: Session, parent: Session | undefined): void {
  const recorded = { files: files.slice(0, MOST_RECORDED), doubtful: doubtful.slice(0, MOST_RECORDED), unchecked }
  child.journal.append({ type: "breach", ...recorded })
  if (!parent) return
  const state = stateOf(parent)
  const sofar = state.breaches.get(child.id)
  state.breaches.set(child.id, {
    files: [...new Set([...(sofar?.files ?? []), ...files])],
    doubtful: [...new Set([...(sofar?.doubtful ?? []), ...doubtful])],
    unchecked: unchecked || Boolean(sofar?.unchecked),
  })
  state.alerts = alertsOf(state)
}

function alertsOf({ breaches }: ContractState): Addition[] {
  const lines = [...breaches.values()].map(
    (each) => `A sub-agent under contract has not returned. ${words.breachFlags(each).join(" ")}`,
  )
  const text = lines.join("\n")
  return text ? [{ name: "waybill:breaches", text, requirement: "PREFERRED", role: "evidence", relevance: 1 }] : []
}
