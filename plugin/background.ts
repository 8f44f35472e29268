import { existsSync } from "node:fs"
import { enforceCap, isRunning, pruneDeleted, pruneText } from "../audit/retention.ts"
import { foldersOf, sessionFolder } from "../records/folders.ts"
import { markWorktree } from "../records/moved.ts"
import type { Receipt } from "../records/types.ts"
import { readUserSettings } from "../workspace/settings.ts"
import type { PluginContext } from "./context.ts"

export const BACKGROUND_TROUBLE = "Failed deliveries may go unnoticed, and old records may stay."

const PAUSE = 400
/** Checking takes at most this share of the host's time, however long its sessions grow. */
const SHARE = 1 / 200

/** The work that is done between calls, from the records alone: the notice of a failed delivery, and retention. */
export class BackgroundChecks {
  readonly #context: PluginContext
  readonly #active = new Set<string>()
  /** The sessions whose turns have ended, until it is settled whether their text goes. */
  readonly #ended = new Set<string>()
  #isMarked = false
  /** For each session, the wall time from which its calls are yet to be checked. Never, once it has had its notice. */
  readonly #since = new Map<string, number>()
  readonly #started = Date.now()
  #timer: NodeJS.Timeout | undefined
  #pause = PAUSE
  #work: Promise<unknown> = Promise.resolve()

  constructor(context: PluginContext) {
    this.#context = context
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
    this.#since.delete(session)
    if (!existsSync(sessionFolder(this.#context.folder, session))) return
    for (const folder of foldersOf(this.#context.state, session))
      this.#queue(() => pruneText(folder, session, "deleted"))
  }

  /** A short run ends before any timer, so its checks are made here. */
  async close(): Promise<void> {
    for (const session of this.#active) this.#ended.add(session)
    if (this.#active.size > 0) this.#queue(() => this.#check())
    await this.#work
    clearTimeout(this.#timer)
  }

  #queue(job: () => Promise<unknown>): void {
    this.#work = this.#work.then(job).catch((error) => this.#context.report(error, BACKGROUND_TROUBLE))
  }

  async #check(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const [{ readWholeSession }, { reconcile, COUNTS_AS }] = await Promise.all([
      import("../records/reader.ts"),
      import("../reconcile/reconcile.ts"),
    ])
    const sessions = [...this.#active]
    this.#active.clear()
    const start = performance.now()
    for (const session of sessions) {
      const since = this.#since.get(session) ?? this.#started
      if (since === Number.POSITIVE_INFINITY) continue
      const { calls } = reconcile([readWholeSession(this.#context.state, session)], { since })
      // A refusal has spoken for itself.
      const failed = calls.find(({ verdict }) => COUNTS_AS[verdict] === "fail" && verdict !== "refused")
      this.#since.set(
        session,
        failed ? Number.POSITIVE_INFINITY : ((calls.find(isRunning) ?? calls.at(-1))?.at ?? since),
      )
      if (failed) this.#context.tell(noticeOf(failed), session)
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
      const pruned = await Promise.all(folders.map((each) => pruneText(each, session, "cap")))
      if (pruned.every(Boolean)) this.#ended.delete(session)
      else this.onStepEnd(session)
    }
    if (cap !== "unknown") await enforceCap(state, cap)
  }
}

function noticeOf({ number, verdict, reason, session }: Receipt): string {
  return `Your context was not delivered in call ${number}: ${verdict}. ${reason}\nRun \`waybill audit ${session}\`.`
}
