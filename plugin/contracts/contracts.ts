import { ContractCatalog, type Narrow } from "../../candidates/contract-view.ts"
import {
  type Contract,
  ContractError,
  type ContractFile,
  filesNamed,
  findContract,
  watchContracts,
  writeMatcher,
} from "../../candidates/contracts.ts"
import { oneLine } from "../../candidates/fault.ts"
import { once, Recent } from "../../candidates/recent.ts"
import type { View, World } from "../../candidates/types.ts"
import { type Addition, withAdditions } from "../additions.ts"
import type { Conversation } from "../conversation.ts"
import type { Delegation, Return, ToolUse } from "../host.ts"
import { type Setting, Stop } from "../start.ts"
import { isHostEditor, landings, targetsOf } from "./boundary.ts"
import { contractLines } from "./request.ts"
import { type Suspect, WriteWatch } from "./watch.ts"
import * as words from "./words.ts"

/** A contract as it stood when its delegation began. The child cannot loosen it by changing the file. */
interface Terms {
  contract: Contract
  narrow: Narrow
}

/** What is kept in memory about one session. Losing it loses no binding, since that is in the records. */
interface Desk {
  /** Of a contract's child. */
  terms?: Promise<Terms>
  /** Of a parent: the delegations of its current step, by tool call. Null stands for one without a contract. */
  delegations: Map<string, Terms | null>
  /** Of a parent: what it is yet to be told about each child. */
  trespasses: Map<string, words.Trespass>
  /** The same, for its block, in case a child fails and no return comes. */
  alerts: readonly Addition[]
  /** The alerts that it has been sent. They go when its turn ends. */
  told?: readonly Addition[]
  hostLoaded: readonly string[]
}

const READERS = /^(?:read|glob|grep|list|lsp|skill|question|invalid|todo\w+|web(?:fetch|search)|waybill_\w+)$/
/** V2's code mode offers these. Each would take the child, or its changes, out of this worktree. */
const ESCAPES = /^opencode_(?:session_move|worktree_(?:create|remove))$/
const MOST_RECORDED = 200

const offerOf = once(words.offer)
const matcherOf = once(writeMatcher)
const briefsOf = once((contract: Contract) => ({
  child: words.brief(contract, true),
  below: words.brief(contract, false),
}))

/** Binds sub-agents to contracts, and holds them to those. It is loaded only where a contract exists or is named. */
export class Contracts {
  readonly #setting: Setting
  readonly #conversation: (session: string) => Promise<Conversation>
  readonly #files: () => readonly ContractFile[]
  readonly #catalog: ContractCatalog
  readonly #watch: WriteWatch
  readonly #desks = new Recent<string, Desk>(256)

  constructor(setting: Setting, conversation: (session: string) => Promise<Conversation>) {
    this.#setting = setting
    this.#conversation = conversation
    this.#files = watchContracts(setting.worktree)
    this.#catalog = new ContractCatalog(setting.worktree)
    this.#watch = new WriteWatch(setting.worktree, setting.log)
  }

  /** Binds a new sub-agent by its own first prompt, so that siblings which start at once cannot be mixed up. */
  bind(conversation: Conversation, prompt: string, isNew: boolean): void {
    const asked = this.#asked(prompt)
    const open = [...this.#desk(conversation.facts.parent ?? "").delegations.values()]
    if (asked) conversation.bind(filesNamed(this.#files(), asked.name)[0]?.name ?? oneLine(asked.name))
    // Another plugin has rewritten the prompt. It is bound to no file, so it cannot run.
    else if (isNew && open.length > 0 && !open.includes(null)) conversation.bind("")
  }

  /** What contracts make of a step's view: a child's share, or the lead's list. */
  async view(conversation: Conversation, world: World, whole: View, isStep: boolean): Promise<View> {
    const { session, binding, facts } = conversation
    const desk = this.#desk(session)
    desk.hostLoaded = world.hostLoaded
    desk.told = desk.alerts
    if (isStep) {
      desk.delegations.clear()
      await this.#watch.stepped(session)
    }
    if (!binding) return withAdditions(facts.parent ? whole : withAdditions(whole, offerOf(this.#files())), desk.alerts)

    const { contract, narrow } = await this.#terms(conversation)
    const isChild = binding.session === session
    if (isChild && contract.agent && contract.agent.toLowerCase() !== world.agent.toLowerCase())
      throw new ContractError(`${contract.path} is for the agent ${oneLine(contract.agent)}. Switch back to that one.`)
    return withAdditions(await narrow(world, whole), briefsOf(contract)[isChild ? "child" : "below"])
  }

  /** Checks a delegation before any child exists. Gives the contract that it runs under, if it has one of its own. */
  async delegate(
    parent: Conversation,
    { id }: ToolUse,
    { prompt, resumes }: Delegation,
  ): Promise<Contract | undefined> {
    const asked = this.#asked(prompt)
    if (asked && !asked.isFirst)
      throw new ContractError("`contract: NAME` counts only as the prompt's first line. Move it there.")
    const named = asked && findContract(this.#files(), asked.name)
    // V1 starts a new child when it does not know the one to resume.
    const resumed = resumes ? await this.#conversation(resumes).catch(() => undefined) : undefined
    const desk = this.#desk(parent.session)
    if (parent.binding) {
      if (
        (named && named.name !== parent.binding.name) ||
        (resumed && resumed.binding?.session !== parent.binding.session)
      )
        throw new ContractError("Your contract binds your sub-agents too. Start a new one, without naming a contract.")
      return undefined
    }
    if (resumed && named && named.name !== resumed.binding?.name)
      throw new ContractError(
        "A contract binds a sub-agent from its start. Start a new one instead of resuming this one.",
      )
    const own = resumed?.binding?.session === resumes ? resumed?.binding?.name : undefined
    const contract = own === undefined ? named : findContract(this.#files(), own)
    const terms = contract && (await this.#open(contract, desk.hostLoaded))
    if (!resumed) desk.delegations.set(id, terms ?? null)
    else if (terms) this.#desk(resumed.session).terms = Promise.resolve(terms)
    return contract
  }

  /** Stops an edit outside the boundary, and watches a tool that might make one unseen. */
  async before(conversation: Conversation, use: ToolUse): Promise<void> {
    if (READERS.test(use.tool)) return
    const { host, worktree } = this.#setting
    const targets = targetsOf(use).map((name) => ({ name, places: landings(name, host.directory, worktree) }))
    const files = isHostEditor(use.tool)
      ? targets.flatMap(({ places }) => places.flatMap((each) => each ?? []))
      : undefined
    if (!conversation.binding) return this.#watch.begin(use, files, undefined)

    const { contract } = await this.#terms(conversation)
    const child = await this.#conversation(conversation.binding.session)
    const mayWrite = matcherOf(contract)
    const outside = targets.find(({ places }) => !places.every((place) => place !== undefined && mayWrite(place)))
    if (outside || ESCAPES.test(use.tool) || (files && targets.length === 0)) {
      child.journal.append({ type: "stopped" })
      throw new Stop(
        words.refusal(outside ? `changing ${JSON.stringify(oneLine(outside.name, 200))}` : "this call", contract),
      )
    }
    await this.#watch.begin(use, files, this.#suspect(child, mayWrite))
  }

  after(use: ToolUse): Promise<void> {
    return this.#watch.end(use)
  }

  finished(session: string): Promise<void> {
    const desk = this.#desk(session)
    if (desk.told === desk.alerts) {
      desk.trespasses.clear()
      desk.alerts = []
    }
    return this.#watch.finished(session)
  }

  /** The text that the parent should read in place of a delegation's own result, if any. */
  async returned(
    parent: Conversation,
    { id }: ToolUse,
    { session, text, report }: Return,
  ): Promise<string | undefined> {
    const child = await this.#conversation(session)
    const desk = this.#desk(parent.session)
    if (child.binding?.session !== session) {
      const flag = "A contract was named, but it did not reach this sub-agent, which ran without it."
      return desk.delegations.get(id) ? words.labelled(text, `sub-agent ${session}`, [flag]) : undefined
    }
    const { contract } = await this.#terms(child)
    const origin = `sub-agent ${session}, under contract ${JSON.stringify(oneLine(contract.name))}`
    if (report === undefined)
      return words.labelled(text, origin, ["It is still running, so its return will not be checked."])

    await this.#watch.finished(session)
    const missing = words.missingSections(contract, report)
    child.journal.append({ type: "return", missing, characters: report.length, long: report.length > words.PAGE })
    const trespass = desk.trespasses.get(session)
    desk.trespasses.delete(session)
    desk.alerts = alertsOf(desk)
    const flags = [...words.returnFlags(missing, report.length), ...(trespass ? words.trespassFlags(trespass) : [])]
    return words.labelled(text, origin, flags)
  }

  #desk(session: string): Desk {
    return this.#desks.get(session, () => ({
      delegations: new Map(),
      trespasses: new Map(),
      alerts: [],
      hostLoaded: [],
    }))
  }

  /** A prompt may speak of some other kind of contract. Then the line is a sentence, or is not the first. */
  #asked(prompt: string): { name: string; isFirst: boolean } | undefined {
    return contractLines(prompt).find(
      ({ name, isFirst }) =>
        filesNamed(this.#files(), name).length > 0 || (isFirst && (this.#files().length > 0 || !/\s/.test(name))),
    )
  }

  async #open(contract: Contract, hostLoaded: readonly string[]): Promise<Terms> {
    if (!contract.body) throw new ContractError(`${contract.path} has no objective. Write it below the header.`)
    return { contract, narrow: await this.#catalog.open(contract, hostLoaded) }
  }

  #terms({ binding, facts }: Conversation): Promise<Terms> {
    const { session = "", name = "" } = binding ?? {}
    const desk = this.#desk(session)
    const agreed = async (): Promise<Terms> =>
      [...this.#desk(facts.parent ?? "").delegations.values()].find((terms) => terms?.contract.name === name) ??
      this.#open(findContract(this.#files(), name), desk.hostLoaded)
    desk.terms ??= agreed().catch((error) => {
      desk.terms = undefined
      throw error
    })
    return desk.terms
  }

  #suspect(child: Conversation, mayWrite: Suspect["mayWrite"]): Suspect {
    const { session, facts, journal } = child
    const report: Suspect["report"] = (breach) => {
      const { files = [], doubtful = [] } = breach ?? {}
      const recorded = { files: files.slice(0, MOST_RECORDED), doubtful: doubtful.slice(0, MOST_RECORDED) }
      journal.append({ type: "breach", ...recorded, unchecked: !breach })
      const desk = this.#desk(facts.parent ?? "")
      const trespass = desk.trespasses.get(session) ?? { files: new Set(), doubtful: new Set(), unchecked: false }
      for (const file of files) trespass.files.add(file)
      for (const file of doubtful) trespass.doubtful.add(file)
      trespass.unchecked ||= !breach
      desk.trespasses.set(session, trespass)
      desk.alerts = alertsOf(desk)
    }
    return { session, mayWrite, report }
  }
}

function alertsOf({ trespasses }: Desk): Addition[] {
  if (trespasses.size === 0) return []
  const lines = [...trespasses.values()].map(
    (each) => `A sub-agent under contract has not returned. ${words.trespassFlags(each).join(" ")}`,
  )
  return [
    { name: "waybill:breaches", text: lines.join("\n"), requirement: "PREFERRED", role: "evidence", relevance: 1 },
  ]
}
