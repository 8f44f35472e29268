import { rulesByPath } from "../../candidates/parse/scope.ts"
import type { LastGood, World } from "../../candidates/types.ts"
import { hasJournal } from "../../records/folders.ts"
import { blocksOf, recordsOf } from "../../records/format.ts"
import { readWholeSession } from "../../records/reader.ts"
import type { Journal, Place, Touch } from "../../records/types.ts"
import { JournalWriter } from "../../records/writer.ts"
import type { Plan } from "../../transport/plan.ts"
import { itemNamesIn } from "../../transport/plan.ts"
import type { PluginContext } from "../context.ts"
import type { Message, SessionFacts, Utterance } from "../host.ts"
import { promptOf } from "../host.ts"
import { CheckState } from "./checks/state.ts"
import { ContractState } from "./contracts/state.ts"
import { HostFiles } from "./host-files.ts"
import { encodeLastGood, readLastGood } from "./last-good.ts"
import { NoteState } from "./notes/state.ts"
import { openedBy, touchedBy } from "./signals/paths.ts"
import type { SessionThreads } from "./threads/session-threads.ts"
import { Touches } from "./touches.ts"
import type { EarlierRecords, HistoryFilter } from "./types.ts"
import { WriteState } from "./writes/state.ts"

/** What the host says of a call. */
export type CallWorld = Pick<World, "agent" | "model" | "window" | "hostLoaded"> & { afterResult: Place }

const LONGEST_PROMPT = 20_000

/** The one owner of what the injector knows about a session. What must outlast a restart is in its journal too. */
export class Session {
  readonly id: string
  readonly facts: SessionFacts
  readonly journal: JournalWriter
  readonly touches: Touches
  /** The start of each prompt, for rules that wait for a keyword. */
  readonly prompts: string[] = []
  /** The items of the last step before a restart or a fork. */
  earlier: ReadonlySet<string> | undefined
  /** The rules of the latest plan that stopped no call. */
  lastGood: LastGood | undefined
  /** The rules whose `fileContains` a call has met. */
  readonly contained = new Set<string>()
  readonly hostFiles = new HostFiles()
  /** The notices already shown. */
  readonly told = new Set<string>()
  /** Whether a turn is running. */
  isBusy = false
  /** The contract that it works under, and the session that this was delegated to: this one, or one above. `message` named it. */
  binding: { name: string; session: string; message?: string } | undefined
  /** Tool calls are let through in the order that the model gave them, though the host starts them all at once. */
  toolQueue: Promise<unknown> = Promise.resolve()
  /** Of the latest call. */
  filter: HistoryFilter | undefined
  /** Of the latest step that was sent. */
  plan: Plan | undefined
  call: CallWorld | undefined
  /** The provider's counts for the last two steps of this turn. A count can come late, so those from before `since` are left out. */
  turnCounts: { latest: number[]; since: number } = { latest: [], since: 0 }
  readonly writes = new WriteState()
  checks = new CheckState()
  readonly contracts = new ContractState()
  readonly notes = new NoteState()
  /** Only under threads. A sub-agent has none: it has one task, and must not read its parent's. */
  threads: SessionThreads | undefined
  /** The provider's count of all the input of a recent step. */
  count: number | undefined
  /** How many steps this process has sent. */
  steps = 0
  /** The ids of the messages that this process has taken in. */
  readonly seen = new Set<string>()
  readonly #context: PluginContext
  /** The latest plan of each thread but the one in use, by its key. */
  #plans = new Map<string, Plan>()
  /** It was restored from the records of the session that it is a fork of. */
  #isFromOrigin = false
  #lost = 0
  /** The text of the latest `rules` record. */
  #recordedRules: number | undefined

  constructor(context: PluginContext, id: string, facts: SessionFacts) {
    this.#context = context
    this.id = id
    this.facts = facts
    this.journal = new JournalWriter(context.author("injector"), id, facts.parent)
    this.touches = new Touches(this.journal)
  }

  /** Compaction takes things out of the history, so a restarted host, and a fork, find them in the records. */
  restore(): EarlierRecords | undefined {
    const { state } = this.#context
    const hasRecords = (id = ""): boolean => id !== "" && hasJournal(state, id, "injector")
    const session = [this.id, this.facts.origin].find(hasRecords)
    if (!session) return undefined
    const { journals } = readWholeSession(state, session, "injector")
    this.touches.replay(journals.flatMap(({ records }) => records))
    const isPruned = recordsOf(journals, "paths").some(({ paths }) => paths.includes(""))
    const pruned = isPruned ? rulesAtPruning(state, session) : []
    this.touches.addRules(pruned)
    this.#isFromOrigin = session !== this.id
    if (this.#isFromOrigin) this.touches.recordAll()
    this.lastGood = readLastGood(journals)
    // A fork's messages have other ids, so it cannot go on from its origin's plan.
    const plans = lastPlans(journals)
    this.earlier = new Set([...pruned, ...plans.slice(-1).flatMap((plan) => [...itemNamesIn(plan)])])
    for (const plan of session === this.id ? plans : []) this.#usePlan(plan)
    return { session, journals, isOwn: session === this.id }
  }

  /** Each thread goes on from its own blocks, so that a return to it finds its cache. */
  switchPlan(key: string): void {
    if (this.plan && this.plan.bundle.basis?.thread !== key) this.#usePlan(this.#plans.get(key) ?? this.plan)
  }

  #usePlan(plan: Plan): void {
    if (this.plan) this.#plans.set(this.plan.bundle.basis?.thread ?? "", withoutTrace(this.plan))
    this.plan = plan
  }

  /** The messages that are new in the history that the host is about to send. */
  async findFresh(history: readonly Message[]): Promise<{ fresh: Message[]; isFirst: boolean }> {
    const isFirst = this.seen.size === 0
    // A V1 fork names no origin, but its store holds the messages from before a compaction.
    const whole =
      isFirst && history[0]?.kind === "summary" ? await this.#context.host.wholeHistory?.(this.id) : undefined
    const fresh = (whole ?? history).filter(({ id }) => id && !this.seen.has(id))
    return { fresh, isFirst }
  }

  /** Learns what these new messages, and the files attached to them, bring into scope. Gives the paths that their tools came upon. */
  takeIn({ fresh, isFirst }: { fresh: readonly Message[]; isFirst: boolean }, attached: readonly string[]): string[] {
    const { host, worktree } = this.#context
    const touched = (said: Utterance): Map<string, Touch> => touchedBy(said, host.directory, worktree)
    // After a restart, the records tell of all that came before the last turn that they know.
    const firstNew = fresh.findLastIndex(({ id }) => this.touches.hasPassed(id))
    // A fork's summary has a new id, and its origin may have counted it already.
    const isInherited = isFirst && this.#isFromOrigin
    const byTools = fresh.flatMap((message, at) => {
      const { id, kind } = message
      const said = message.read()
      const all = said.map((each) => ({ each, paths: touched(each) }))
      if (kind === "summary") this.hostFiles.opened.clear()
      if (kind === "prompt") this.prompts.push(promptOf(message).slice(0, LONGEST_PROMPT))
      this.hostFiles.open(all.flatMap(({ each, paths }) => openedBy(each, paths)))
      this.hostFiles.learn(id, said, () => (this.plan ? itemNamesIn(this.plan) : new Set()))
      if (at < firstNew) return []
      if (kind === "prompt" || (kind === "summary" && !isInherited)) this.touches.pass({ message: id, kind })
      this.touches.add(all.flatMap(({ paths }) => [...paths]))
      return all.flatMap(({ each, paths }) => (each.call ? [...paths.keys()] : []))
    })
    if (!isFirst) this.#noteOpened(byTools)
    this.touches.add(attached.flatMap((file) => [...touched({ role: "user", text: "", file })]))
    // The folder that OpenCode was started in is in scope from the first call.
    const start = isFirst ? [...touched({ role: "user", text: "", file: host.directory }).keys()] : []
    this.hostFiles.open(start)
    this.touches.add(start.map((path) => [path, "start"]))
    return byTools
  }

  /** Records what has brought each path rule that is new in this plan. */
  recordDue(plan: Plan): void {
    const { view, bundle } = plan
    if (!view || plan === this.plan) return
    const [had, has] = [this.plan && itemNamesIn(this.plan), itemNamesIn(plan)]
    const left = new Set(bundle.byPath?.filter((name) => has.has(name) && !had?.has(name)))
    for (const [path, how] of left.size > 0 ? this.touches.causes() : []) {
      const items = rulesByPath(view.ruleSet.rules)(path).flatMap(({ name }) => (left.delete(name) ? name : []))
      if (items.length > 0) this.journal.append({ type: "due", items, how, files: [path] })
    }
  }

  /** Records which references the agent has followed. */
  #noteOpened(paths: readonly string[]): void {
    const items = paths.length > 0 && this.plan ? blocksOf(this.plan.bundle).flatMap((block) => block.items) : []
    for (const { name, form } of items) {
      const isOpened = form !== "full" && paths.some((path) => name === path || name.endsWith(`@${path}`))
      if (isOpened) this.journal.append({ type: "opened", item: name })
    }
  }

  /** If a record was lost, as on a full disk, it may have been one that a restarted host needs. */
  recordAgain(): void {
    const { journal, touches, binding } = this
    if (journal.lost === this.#lost) return
    this.#lost = journal.lost
    touches.recordAll()
    if (binding) this.recordBinding()
  }

  recordLastGood(): void {
    const bytes = this.lastGood && encodeLastGood(this.lastGood)
    const text = bytes && this.journal.text("rules", bytes)
    if (text !== undefined && text !== this.#recordedRules) this.journal.append({ type: "rules", text })
    this.#recordedRules = text
  }

  /** The next request may be smaller for reasons of its own. */
  forgetCounts(): void {
    this.turnCounts = { latest: [], since: Date.now() }
  }

  recordBinding(): void {
    const { name = "", session: child = "", message } = this.binding ?? {}
    this.journal.append({ type: "contract", name, child, message })
  }
}

/** The view and the trace grow with the rules, and the next call can make them again. */
export function withoutTrace({ bundle, hasDropped }: Plan): Plan {
  return { bundle: { ...bundle, trace: [] }, notices: [], hasDropped }
}

/** What has been due since the last compaction, in the calls whose text is pruned. Receipts name no file, but they do name the rules. */
function rulesAtPruning(state: string, session: string): Set<string> {
  const all = readWholeSession(state, session, "receipts").keptReceipts.flatMap((kept) => kept.receipts)
  const compacted = all.reduce((latest, { at, fold }) => (fold === "compaction" ? Math.max(latest, at) : latest), 0)
  return new Set(all.flatMap(({ at, items, absent = [] }) => (at >= compacted ? [...items, ...absent] : [])))
}

/** The last of each thread, in order. */
function lastPlans(journals: readonly Journal[]): Plan[] {
  const steps = journals.flatMap((journal) =>
    journal.records.flatMap((each) =>
      each.type === "dispatch" && each.purpose === "step" && !each.refused ? { ...each, journal } : [],
    ),
  )
  const latest = new Map(
    steps.sort((a, b) => a.at - b.at).map((step) => [step.threads?.whole ?? step.threads?.active, step]),
  )
  return [...latest.values()]
    .sort((a, b) => a.at - b.at)
    .flatMap(({ journal, bundle: ref }) => {
      const bundle = journal.bundle(ref)
      return bundle ? { bundle, notices: [] } : []
    })
}
