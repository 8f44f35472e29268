// What changed outside a child's boundary while it ran. A file does not say who wrote it, so nobody is named as its author.

import { gitOutput } from "../../../workspace/git.ts"
import type { PluginContext } from "../../context.ts"
import { type Listing, listFiles, walk } from "../changes/listing.ts"
import { Snapshot } from "../changes/snapshot.ts"
import type { Session } from "../session.ts"

/** `others` are the agents that could change files meanwhile. `unchecked`: the worktree could not be compared. */
export type Changes = { files: string[]; others: string[]; unchecked: boolean }

interface Watch {
  child: Session
  since: number
  before: Promise<Snapshot | undefined>
  mayWrite(path: string): boolean
  others: Set<string>
  /** Editing tools are stopped at the boundary, so without a shell there is nothing to look for. */
  hasShell?: boolean
  /** Set when it ends. */
  found?: Promise<Changes[]>
}

const MOST_RECORDED = 200
const nameOf = ({ id, binding }: Session): string => (binding ? `${binding.session} (contract ${binding.name})` : id)

/** Only a child waits for this, and not each of its steps. */
const PATIENCE = 30_000

/** Waybill's own folder is watched even where git ignores it. */
async function listWithRules(worktree: string): Promise<Listing> {
  const { commit, files } = await listFiles(worktree, AbortSignal.timeout(PATIENCE))
  return { commit, files: new Map([...walk(worktree, ".waybill/").map((file) => [file, {}] as const), ...files]) }
}

async function takeSnapshot(worktree: string): Promise<Snapshot> {
  const snapshot = new Snapshot(worktree)
  snapshot.cover(await listWithRules(worktree))
  return snapshot
}

/** What git only moved counts here, since a checkout can undo another's work. */
async function changesSince(snapshot: Snapshot): Promise<string[]> {
  const [before, after] = [snapshot.listing?.commit, await listWithRules(snapshot.root)]
  const question = before
    ? ["diff", "--name-only", "--no-renames", "-z", before, `${after.commit}`]
    : ["ls-files", "-z"]
  const signal = AbortSignal.timeout(PATIENCE)
  const moved = !after.commit || after.commit === before ? "" : await gitOutput(snapshot.root, question, { signal })
  return snapshot.changes([...after.files.keys(), ...moved.split("\0").filter(Boolean)]).map(({ file }) => file)
}

export class ChangeWatcher {
  /** The sessions without a contract whose current step can change files. */
  readonly writing = new Set<Session>()
  readonly #context: Pick<PluginContext, "worktree" | "report">
  /** Those that run, and those of which the parent is yet to be told. */
  #watches: Watch[] = []

  constructor(context: Pick<PluginContext, "worktree" | "report">) {
    this.#context = context
  }

  /** Call it at the child's first step, so that the worktree is read while the model thinks. */
  watch(child: Session, mayWrite: Watch["mayWrite"]): Watch {
    const running = this.#watches.filter(({ found }) => !found)
    const known = running.find((each) => each.child === child)
    if (known) return known
    const others = new Set([...this.writing, ...running.map((each) => each.child)].map(nameOf))
    for (const each of running) each.others.add(nameOf(child))
    const before = takeSnapshot(this.#context.worktree).catch((error) => void this.#context.report(error))
    this.#watches.push({ child, since: Date.now(), before, mayWrite, others })
    return this.#watches.at(-1) as Watch
  }

  onWrite(session: Session): void {
    this.writing.add(session)
    for (const { others, found } of this.#watches) if (!found) others.add(nameOf(session))
  }

  async onTurnEnd(session: Session, at: number): Promise<void> {
    this.writing.delete(session)
    for (const watch of this.#watches)
      if (watch.child === session && watch.since <= at) watch.found ??= this.#compare(watch)
  }

  /** Ends the watches of these children, and gives what has not been told of them. */
  async take(isWanted: (child: Session) => boolean): Promise<Changes[]> {
    const taken = this.#watches.filter(({ child }) => isWanted(child))
    this.#watches = this.#watches.filter((watch) => !taken.includes(watch))
    return (await Promise.all(taken.map((watch) => watch.found ?? this.#compare(watch)))).flat()
  }

  async #compare({ child, hasShell, before, mayWrite, others }: Watch): Promise<Changes[]> {
    if (!hasShell) return []
    const [{ report }, snapshot] = [this.#context, await before]
    const all = snapshot && (await changesSince(snapshot).catch((error) => void report(error)))
    const changes = { files: all?.filter((file) => !mayWrite(file)) ?? [], others: [...others], unchecked: !all }
    if (all && changes.files.length === 0) return []
    child.journal.append({ type: "breach", ...changes, files: changes.files.slice(0, MOST_RECORDED) })
    return [changes]
  }
}
