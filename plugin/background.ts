import { existsSync } from "node:fs"
import { tallyChecks } from "../audit/checks.ts"
import { enforceCap, isRunning, pruneDeleted, pruneText } from "../audit/retention.ts"
import { adviceFor } from "../reconcile/advice.ts"
import type { Examined } from "../reconcile/examine.ts"
import { type Grade, gradeOf, missedRequired, reconcile } from "../reconcile/reconcile.ts"
import { foldersOf, sessionFolder } from "../records/folders.ts"
import { markWorktree } from "../records/moved.ts"
import { readWholeSession } from "../records/reader.ts"
import { removeStatus, writeStatus } from "../records/status.ts"
import type { Receipt, Verdict } from "../records/types.ts"
import { readUserSettings, type Settings } from "../workspace/settings.ts"
import { findProject } from "../workspace/worktree.ts"
import type { PluginContext } from "./context.ts"

export const BACKGROUND_TROUBLE = "Failed deliveries may go unnoticed, and old records may stay."

/** From a session's first step, or a turn's end, to its check. */
const SOON = 400
/** From any other step. A check reads all of a session's records, so a long turn must not pay for one at each step. */
const LATER = 15_000

interface Checked {
  /** The wall time from which the session's calls are yet to be checked. */
  since: number
  /** The ids of its troubled calls so far, and the kinds of trouble that the user was told of. */
  faults: Set<string>
  told: Set<Grade>
  /** The required rules that were late for a write. These and `faults` take in those of its sub-agents. */
  late: Set<string>
  parent?: string | null
}

/** These verdicts are no failures, but the user is told of them, since a setting mends them. */
const MENDABLE: readonly Verdict[] = ["truncated", "relocated"]

/** The work that is done between calls, from the records alone: the notice of a failed delivery, the terminal's status, and retention. */
export class BackgroundChecks {
  readonly #context: PluginContext
  readonly #active = new Set<string>()
  /** The sessions whose turns have ended, until it is settled whether their text goes. */
  readonly #ended = new Set<string>()
  readonly #checked = new Map<string, Checked>()
  readonly #started = Date.now()
  /** The checks that are waiting, by their delay. */
  readonly #timers = new Map<number, NodeJS.Timeout>()
  #work: Promise<unknown> = Promise.resolve()

  constructor(context: PluginContext) {
    this.#context = context
  }

  /** Shows that the plugin is alive before its first verdict, and not in the way of the call. */
  onCall(session: string): void {
    this.#ended.delete(session)
    if (this.#checked.has(session)) return
    this.#checkedOf(session)
    const show = (): void => {
      if (this.#checked.get(session)?.since === this.#started) writeStatus(this.#context.folder, session)
    }
    setTimeout(() => this.#queue(show), SOON).unref()
  }

  /** Events come from other projects and instances too. Only a session that has been through our hooks is ours to check. */
  onStepEnd(session: string): void {
    const checked = this.#checked.get(session)
    if (checked) this.#checkAfter(checked.since === this.#started ? SOON : LATER, session)
  }

  onTurnEnd(session: string): void {
    if (!this.#checked.has(session)) return
    this.#ended.add(session)
    this.#checkAfter(SOON, session)
  }

  onSessionDeleted(session: string): void {
    this.#active.delete(session)
    this.#checked.delete(session)
    if (!existsSync(sessionFolder(this.#context.folder, session))) return
    for (const folder of foldersOf(this.#context.state, session))
      this.#queue(() => pruneText(folder, session, "deleted"))
  }

  /** A short run ends before any timer, so its checks are made here. */
  async close(): Promise<void> {
    for (const session of this.#active) this.#ended.add(session)
    if (this.#active.size > 0) this.#queue(() => this.#check())
    this.#queue(() => {
      for (const session of this.#checked.keys()) removeStatus(this.#context.folder, session)
      this.#checked.clear()
    })
    await this.#work
    this.#stopTimers()
  }

  #checkAfter(delay: number, session: string): void {
    const { folder, store, host } = this.#context
    const job = (): Promise<void> => {
      this.#check()
      return pruneDeleted(folder, store, host.lacks)
    }
    this.#active.add(session)
    if (!this.#timers.has(delay)) this.#timers.set(delay, setTimeout(() => this.#queue(job), delay).unref())
  }

  #stopTimers(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer)
    this.#timers.clear()
  }

  #checkedOf(session: string): Checked {
    const checked = this.#checked.get(session) ?? {
      since: this.#started,
      faults: new Set(),
      told: new Set(),
      late: new Set(),
    }
    this.#checked.set(session, checked)
    return checked
  }

  /** A session, and those above it that this process has checked. */
  #withLeads(session: string): Map<string, Checked> {
    const line = new Map([[session, this.#checkedOf(session)]])
    for (const { parent } of line.values())
      if (parent && this.#checked.has(parent)) line.set(parent, this.#checkedOf(parent))
    return line
  }

  #queue(job: () => unknown): void {
    this.#work = this.#work.then(job).catch((error) => this.#context.report(error, BACKGROUND_TROUBLE))
  }

  #check(): void {
    this.#stopTimers()
    const { settings } = readUserSettings()
    const active = [...this.#active]
    this.#active.clear()
    for (const session of active) this.#checkSession(session, settings)
    // A lead shows what its sub-agents have done.
    const leads = active.flatMap((session) => [...this.#withLeads(session).keys()].slice(1))
    for (const lead of new Set(leads)) this.#checkSession(lead, settings)
    this.#retain()
  }

  #checkSession(session: string, settings: Settings): void {
    const checked = this.#checkedOf(session)
    const records = readWholeSession(this.#context.state, session)
    const stops = new Map<string, string[] | undefined>()
    const onCall = ({ receipt, due }: Examined): unknown => stops.set(receipt.id, due?.bundle?.stops)
    const { calls } = reconcile([records], { since: checked.since, onCall })
    checked.since = (calls.find(isRunning) ?? calls.at(-1))?.at ?? checked.since
    checked.parent ??= calls[0]?.parent
    const line = this.#withLeads(session)
    for (const call of calls) {
      const grade = gradeOf(call, settings.accept)
      const isFault = grade === "fail" || (grade !== "pass" && MENDABLE.includes(call.verdict))
      for (const { faults, late } of line.values()) {
        if (isFault || missedRequired(call)) faults.add(call.id)
        for (const { item, required } of call.late ?? []) if (required) late.add(item)
      }
      // The injector has told the user of a refusal already.
      if (!isFault || call.verdict === "refused" || checked.told.has(grade)) continue
      checked.told.add(grade)
      this.#context.tell(noticeOf(call, adviceFor(call)), session)
    }
    const [before, latest] = [-2, -1].map((at) => calls.filter(({ purpose }) => purpose === "step").at(at))
    const last = latest && isRunning(latest) && !this.#ended.has(session) ? before : latest
    if (!last) return
    const status = { grade: gradeOf(last, settings.accept), advice: adviceFor(last), faults: checked.faults.size }
    const ofRules = { lateRequired: [...checked.late], checked: tallyChecks(this.#context.state, records) }
    writeStatus(this.#context.folder, session, { ...last, ...status, ...ofRules, stops: stops.get(last.id) })
  }

  #retain(): void {
    const { state, folder, worktree } = this.#context
    markWorktree(folder, worktree, findProject(worktree))
    const cap = readUserSettings().settings.retention_mb
    for (const session of [...this.#ended]) {
      const folders = cap === 0 ? foldersOf(state, session) : []
      const pruned = folders.map((each) => pruneText(each, session, "cap", true))
      if (pruned.every(Boolean)) this.#ended.delete(session)
      else this.#checkAfter(LATER, session)
    }
    if (cap !== "unknown") enforceCap(state, cap)
  }
}

function noticeOf({ number, verdict, reason, session }: Receipt, advice = ""): string {
  return `Your rules did not arrive as they should in call ${number}: ${verdict}. ${reason} ${advice}\nRun \`waybill audit ${session}\`.`
}
