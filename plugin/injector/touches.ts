import type { World } from "../../candidates/types.ts"
import type { AnyRecord, RecordOf, Touch } from "../../records/types.ts"
import type { JournalWriter } from "../../records/writer.ts"
import { groupBy } from "../../workspace/lists.ts"
import { FEW_FILES } from "./signals/paths.ts"

type Boundary = Pick<RecordOf<"boundary">, "message" | "kind">

/** A path outlasts a compaction if it was touched in so many of the last turns. */
const KEPT_TURNS = 2

/** The paths that a session has come upon, how, and how long ago. Its records replay to the same state, but for the hints. */
export class Touches {
  /** They are offered to one step. */
  readonly hints = new Set<string>()
  readonly #journal: Pick<JournalWriter, "append">
  /** The latest last. */
  readonly #paths = new Map<string, { how: Touch; turn: number }>()
  /** Each with the turn that it was last touched in. */
  readonly #rules = new Map<string, number>()
  readonly #retired = { paths: new Set<string>(), rules: new Set<string>() }
  readonly #boundaries = new Set<string>()
  #turn = 0
  #writing = { step: 0, paths: new Set<string>() }

  constructor(journal: Pick<JournalWriter, "append">) {
    this.#journal = journal
  }

  /** `more` count as being written. */
  inWorld(more: readonly string[] = []): Pick<World, "paths" | "writing" | "hints" | "retired" | "touchedRules"> {
    const [paths, writing] = [new Set([...this.#paths.keys(), ...more]), new Set([...this.#writing.paths, ...more])]
    return { paths, writing, hints: this.hints, retired: this.#retired, touchedRules: new Set(this.#rules.keys()) }
  }

  /** The paths that could have brought a rule into the next step, the likeliest first. */
  causes(): [path: string, Touch][] {
    const touched = Array.from(this.#paths, ([path, { how }]): [string, Touch] => [path, how])
    return [...touched.reverse(), ...Array.from(this.hints, (path): [string, Touch] => [path, "hint"])]
  }

  add(touched: Iterable<readonly [path: string, Touch]>): void {
    for (const [how, own] of groupBy(touched, ([, how]) => how)) {
      const all = own.map(([path]) => path)
      const paths = how === "hint" ? [] : all.filter((path) => (this.#paths.get(path)?.turn ?? -1) < this.#turn)
      for (const path of all) this.#set(path, how)
      if (paths.length > 0) this.#journal.append({ type: "paths", paths, how })
    }
  }

  /** These stand in for files whose names were pruned before a restart, or that were too many to count as touched. */
  addRules(names: Iterable<string>): void {
    for (const name of names) this.#rules.set(name, this.#turn)
  }

  /** A tool of this step changes these files. Gives whether they are few enough to count as touched. */
  write(paths: readonly string[], step: number, count = paths.length): boolean {
    const isFew = count <= FEW_FILES
    this.add(paths.map((path) => [path, isFew ? "written" : "hint"]))
    if (isFew && step !== this.#writing.step) this.#writing = { step, paths: new Set() }
    for (const path of isFew ? paths : []) this.#writing.paths.add(path)
    return isFew
  }

  /** Whether a turn or a compaction with this message has been counted, in this process or an earlier one. */
  hasPassed(message: string): boolean {
    return this.#boundaries.has(message)
  }

  pass(boundary: Boundary): void {
    if (this.hasPassed(boundary.message)) return
    this.#pass(boundary)
    this.#journal.append({ type: "boundary", ...boundary })
  }

  replay(records: readonly AnyRecord[]): void {
    for (const record of records) {
      if (record.type === "boundary") this.#pass(record)
      if (record.type !== "paths") continue
      for (const path of record.paths.filter(Boolean))
        record.retired ? this.#retire(path) : this.#set(path, record.how ?? "read")
    }
  }

  /** For a fork's journal, and for one that has lost records. */
  recordAll(): void {
    const retired = [...this.#retired.paths]
    if (retired.length > 0) this.#journal.append({ type: "paths", paths: retired, retired: true })
    for (const [how, own] of groupBy(this.#paths, ([, { how }]) => how))
      this.#journal.append({ type: "paths", paths: own.map(([path]) => path), how })
  }

  #set(path: string, how: Touch): void {
    if (how === "hint") return void this.hints.add(path)
    this.#retired.paths.delete(path)
    this.#paths.delete(path)
    this.#paths.set(path, { how, turn: how === "start" ? Number.POSITIVE_INFINITY : this.#turn })
  }

  #retire(path: string): void {
    this.#paths.delete(path)
    this.#writing.paths.delete(path)
    this.#retired.paths.add(path)
  }

  #pass({ message, kind }: Boundary): void {
    this.#boundaries.add(message)
    if (kind === "prompt") return void this.#turn++
    const isOld = (turn: number): boolean => turn <= this.#turn - KEPT_TURNS
    for (const [path, { turn }] of this.#paths) if (isOld(turn)) this.#retire(path)
    for (const [rule, turn] of this.#rules) if (isOld(turn) && this.#rules.delete(rule)) this.#retired.rules.add(rule)
    this.hints.clear()
  }
}
