import { existsSync } from "node:fs"
import { enforceCap, pruneDeleted, pruneText } from "../audit/retention.ts"
import { foldersOf, sessionFolder } from "../records/folders.ts"
import type { Receipt } from "../records/types.ts"
import { readUserSettings } from "../workspace/settings.ts"
import type { PluginContext } from "./context.ts"

const PAUSE = 400
/** Checking takes at most this share of the host's time, however long its sessions grow. */
const SHARE = 1 / 200
/** A call is checked again until its records are complete, but not for ever. */
const PATIENCE = 600_000

/** The work that is done between calls, from the records alone: the notice of a failed delivery, and retention. */
export class BackgroundChecks {
  readonly #context: PluginContext
  readonly #active = new Set<string>()
  /** For each session, the wall time from which its calls are yet to be checked. Never, once it has had its notice. */
  readonly #since = new Map<string, number>()
  readonly #started = Date.now()
  #timer: NodeJS.Timeout | undefined
  #pause = PAUSE
  #work: Promise<void> = Promise.resolve()

  constructor(context: PluginContext) {
    this.#context = context
  }

  /** A step or a turn has ended. */
  onStepEnd(session: string): void {
    this.#active.add(session)
    this.#timer ??= setTimeout(() => this.#queue(() => this.#check()), this.#pause).unref()
  }

  onSessionDeleted(session: string): void {
    this.#active.delete(session)
    this.#since.delete(session)
    if (!existsSync(sessionFolder(this.#context.folder, session))) return
    for (const folder of foldersOf(this.#context.state, session))
      this.#queue(() => pruneText(folder, session, "deleted"))
  }

  /** A short run ends before any timer, so the cap is enforced here too. */
  async close(): Promise<void> {
    clearTimeout(this.#timer)
    if (this.#active.size > 0) this.#queue(() => this.#retain())
    await this.#work
  }

  #queue(job: () => Promise<void>): void {
    this.#work = this.#work.then(job).catch(this.#context.log)
  }

  async #check(): Promise<void> {
    const [{ readWholeSession }, { reconcile, COUNTS_AS }] = await Promise.all([
      import("../records/reader.ts"),
      import("../reconcile/reconcile.ts"),
    ])
    const sessions = [...this.#active]
    this.#active.clear()
    this.#timer = undefined
    const start = performance.now()
    for (const session of sessions) {
      const since = this.#since.get(session) ?? this.#started
      if (since === Number.POSITIVE_INFINITY) continue
      const { calls } = reconcile([readWholeSession(this.#context.state, session)], { since })
      // A refusal has spoken for itself.
      const failed = calls.find(({ verdict }) => COUNTS_AS[verdict] === "fail" && verdict !== "refused")
      this.#since.set(session, failed ? Number.POSITIVE_INFINITY : (firstUnfinished(calls) ?? since))
      if (failed) this.#context.host.notify(noticeOf(failed), session).catch(this.#context.log)
    }
    this.#pause = Math.max(PAUSE, Math.min((performance.now() - start) / SHARE, 30_000))
    await this.#retain()
    const { folder, store, host } = this.#context
    await pruneDeleted(folder, store, host.lacks)
  }

  async #retain(): Promise<void> {
    await enforceCap(this.#context.state, (await readUserSettings()).settings.retention_mb)
  }
}

function firstUnfinished(calls: readonly Receipt[]): number | undefined {
  return (calls.find(({ duration, at }) => duration === null && at > Date.now() - PATIENCE) ?? calls.at(-1))?.at
}

function noticeOf({ number, verdict, reason, session }: Receipt): string {
  return `Your context was not delivered in call ${number}: ${verdict}. ${reason}\nRun \`waybill audit ${session}\`.`
}
