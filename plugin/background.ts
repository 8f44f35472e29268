import { existsSync } from "node:fs"
import { enforceCap, isRunning, pruneDeleted, pruneText } from "../audit/retention.ts"
import type { Grade } from "../reconcile/reconcile.ts"
import { foldersOf, sessionFolder } from "../records/folders.ts"
import { markWorktree } from "../records/moved.ts"
import { removeStatus, writeStatus } from "../records/status.ts"
import type { Receipt, Verdict } from "../records/types.ts"
import { readUserSettings } from "../workspace/settings.ts"
import type { PluginContext } from "./context.ts"

export const BACKGROUND_TROUBLE = "Failed deliveries may go unnoticed, and old records may stay."

const PAUSE = 400
/** Checking takes at most this share of the host's time, however long its sessions grow. */
const SHARE = 1 / 200

interface Checked {
  /** The wall time from which the session's calls are yet to be checked. */
  since: number
  /** The ids of its troubled calls so far, and the kinds of trouble that the user was told of. */
  faults: Set<string>
  told: Set<Grade>
}

/** These prove nothing, and the user can mend them at once. */
const MENDABLE: readonly Verdict[] = ["truncated", "relocated"]

/** The work that is done between calls, from the records alone: the notice of a failed delivery, the terminal's status, and retention. */
export class BackgroundChecks {
  readonly #context: PluginContext
  readonly #active = new Set<string>()
  /** The sessions whose turns have ended, until it is settled whether their text goes. */
  readonly #ended = new Set<string>()
  #isMarked = false
  readonly #checked = new Map<string, Checked>()
  readonly #started = Date.now()
  #timer: NodeJS.Timeout | undefined
  #pause = PAUSE
  #work: Promise<unknown> = Promise.resolve()

  constructor(context: PluginContext) {
    this.#context = context
  }

  /** Shows that the plugin is alive before its first verdict, and not in the way of the call. */
  onCall(session: string): void {
    this.#ended.delete(session)
    if (this.#checked.has(session)) return
    this.#checkedOf(session)
    const show = async (): Promise<void> => {
      if (this.#checked.get(session)?.since === this.#started) writeStatus(this.#context.folder, session)
    }
    setTimeout(() => this.#queue(show), PAUSE).unref()
  }

  onStepEnd(session: string): void {
    this.#active.add(session)
    this.#timer ??= setTimeout(() => this.#queue(() => this.#check().then(() => this.#sweep())), this.#pause).unref()
  }

  onTurnEnd(session: string): void {
    this.#ended.add(session)
    this.onStepEnd(session)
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
    this.#queue(async () => {
      for (const session of this.#checked.keys()) removeStatus(this.#context.folder, session)
      this.#checked.clear()
    })
    await this.#work
    clearTimeout(this.#timer)
  }

  #checkedOf(session: string): Checked {
    const checked = this.#checked.get(session) ?? { since: this.#started, faults: new Set(), told: new Set() }
    this.#checked.set(session, checked)
    return checked
  }

  #queue(job: () => Promise<unknown>): void {
    this.#work = this.#work.then(job).catch((error) => this.#context.report(error, BACKGROUND_TROUBLE))
  }

  async #check(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const [{ readWholeSession }, { reconcile, gradeOf, missedRequired }, { adviceFor }, { settings }] =
      await Promise.all([
        import("../records/reader.ts"),
        import("../reconcile/reconcile.ts"),
        import("../reconcile/advice.ts"),
        readUserSettings(),
      ])
    const sessions = [...this.#active]
    this.#active.clear()
    const start = performance.now()
    for (const session of sessions) {
      const checked = this.#checkedOf(session)
      const { calls } = reconcile([readWholeSession(this.#context.state, session)], checked)
      checked.since = (calls.find(isRunning) ?? calls.at(-1))?.at ?? checked.since
      for (const call of calls) {
        const grade = gradeOf(call, settings.accept)
        const isFault = grade === "fail" || (grade !== "pass" && MENDABLE.includes(call.verdict))
        if (isFault || missedRequired(call)) checked.faults.add(call.id)
        // A refusal has spoken for itself.
        if (!isFault || call.verdict === "refused" || checked.told.has(grade)) continue
        checked.told.add(grade)
        this.#context.tell(noticeOf(call, adviceFor(call)), session)
      }
      const [before, latest] = [-2, -1].map((at) => calls.filter(({ purpose }) => purpose === "step").at(at))
      const last = latest && isRunning(latest) && !this.#ended.has(session) ? before : latest
      if (!last) continue
      const status = { grade: gradeOf(last, settings.accept), advice: adviceFor(last), faults: checked.faults.size }
      writeStatus(this.#context.folder, session, { ...last, ...status })
    }
    this.#pause = Math.max(PAUSE, Math.min((performance.now() - start) / SHARE, 30_000))
    await this.#retain()
  }

  #sweep(): Promise<void> {
    const { folder, store, host } = this.#context
    return pruneDeleted(folder, store, host.lacks)
  }

  async #retain(): Promise<void> {
    const { state, folder, worktree } = this.#context
    if (!this.#isMarked) markWorktree(folder, worktree)
    this.#isMarked = true
    const cap = (await readUserSettings()).settings.retention_mb
    for (const session of [...this.#ended]) {
      const folders = cap === 0 ? foldersOf(state, session) : []
      const pruned = await Promise.all(folders.map((each) => pruneText(each, session, "cap", true)))
      if (pruned.every(Boolean)) this.#ended.delete(session)
      else this.onStepEnd(session)
    }
    if (cap !== "unknown") await enforceCap(state, cap)
  }
}

function noticeOf({ number, verdict, reason, session }: Receipt, advice = ""): string {
  return `Your rules did not arrive as they should in call ${number}: ${verdict}. ${reason} ${advice}\nRun \`waybill audit ${session}\`.`
}
