// What changed outside a child's boundary while it ran. A file does not say who wrote it, so nobody is named as its author.
import type { PluginContext } from "../../context.ts"
import type { Session } from "../session.ts"
import { changesSince, type Snapshot, takeSnapshot } from "./snapshot.ts"

export interface Changes {
  files: string[]
  /** The other agents that could change files meanwhile. */
  others: string[]
  /** The worktree could not be compared. */
  unchecked: boolean
}

interface Watch {
  since: number
  before: Promise<Snapshot | undefined>
  mayWrite(path: string): boolean
  others: Set<string>
  /** Editing tools are stopped at the boundary, so without a shell there is nothing to look for. */
  hasShell: boolean
}

const MOST_RECORDED = 200

const nameOf = ({ id, binding }: Session): string => (binding ? `${binding.session} (contract ${binding.name})` : id)

export class ChangeWatcher {
  readonly #context: Pick<PluginContext, "worktree" | "report">
  readonly #watches = new Map<Session, Watch>()
  /** What is yet to be taken of each child's ended watches. */
  readonly #found = new WeakMap<Session, Promise<Changes[]>[]>()
  /** The sessions without a contract whose current step can change files. */
  readonly #writing = new Set<Session>()

  constructor(context: Pick<PluginContext, "worktree" | "report">) {
    this.#context = context
  }

  /** Call it at the child's first step, so that the worktree is read while the model thinks. */
  watch(child: Session, mayWrite: Watch["mayWrite"]): Watch {
    const known = this.#watches.get(child)
    if (known) return known
    const others = new Set([...this.#writing, ...this.#watches.keys()].map(nameOf))
    for (const each of this.#watches.values()) each.others.add(nameOf(child))
    const before = takeSnapshot(this.#context.worktree).catch((error) => void this.#context.report(error))
    const watch = { since: Date.now(), before, mayWrite, others, hasShell: false }
    this.#watches.set(child, watch)
    return watch
  }

  onWrite(session: Session): void {
    this.#writing.add(session)
    for (const { others } of this.#watches.values()) others.add(nameOf(session))
  }

  /** A session's tools have all returned. */
  onRest(session: Session): void {
    this.#writing.delete(session)
  }

  /** Ends a child's watch, unless that began after `at`. */
  async end(child: Session, at = Date.now()): Promise<void> {
    const watch = this.#watches.get(child)
    if (!watch || watch.since > at) return
    this.#watches.delete(child)
    const found = this.#compare(child, watch)
    this.#found.set(child, [...(this.#found.get(child) ?? []), found])
    await found
  }

  /** What the child's parent has not been told yet. */
  async take(child: Session): Promise<Changes[]> {
    await this.end(child)
    const found = this.#found.get(child) ?? []
    this.#found.delete(child)
    return (await Promise.all(found)).flat()
  }

  async #compare(child: Session, watch: Watch): Promise<Changes[]> {
    if (!watch.hasShell) return []
    const [{ worktree, report }, before] = [this.#context, await watch.before]
    const all = before && (await changesSince(worktree, before).catch((error) => void report(error)))
    const changes = {
      files: all?.filter((file) => !watch.mayWrite(file)) ?? [],
      others: [...watch.others],
      unchecked: !all,
    }
    if (all && changes.files.length === 0) return []
    child.journal.append({ type: "breach", ...changes, files: changes.files.slice(0, MOST_RECORDED) })
    return [changes]
  }
}
