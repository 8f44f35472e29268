import { randomBytes } from "node:crypto"
import { closeSync, constants, mkdirSync, openSync, statSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { sessionFolder } from "./folders.ts"
import { FORMAT } from "./format.ts"
import { type Base, encodeFrame } from "./frames.ts"
import type { AnyRecord, Header } from "./types.ts"

type Unnumbered<Record> = Record extends unknown ? Omit<Record, "n" | "t"> : never

/** A record before the journal numbers it. */
export type NewRecord = Unnumbered<AnyRecord>

/** What every journal of one writer has in common. */
export interface Author extends Pick<Header, "writer" | "worktree" | "host" | "store" | "plugin"> {
  /** The worktree's folder of records. */
  folder: string
  /** Told of every failed write. Writing itself never throws: the gap it leaves is the evidence. */
  onError(error: unknown): void
}

const PROCESS = `${process.pid}-${Math.floor(performance.timeOrigin)}`

/** Appends to a pair of files that nobody else writes, so that processes need no lock. */
export class JournalWriter {
  readonly #folder: string
  readonly #path: string
  readonly #onError: Author["onError"]
  readonly #began = clock()
  readonly #header: Unnumbered<Header>
  /** The latest text of each lane, on which the next is based. */
  readonly #lanes = new Map<string, Base>()
  /** How many records could not be written. */
  lost = 0
  #records = 1
  #frames = 0
  #textSize = 0
  #opened = false
  #torn = false

  constructor({ folder, onError, ...author }: Author, session: string, parent?: string) {
    this.#folder = sessionFolder(folder, session)
    this.#path = join(this.#folder, `${author.writer}-${randomBytes(6).toString("hex")}`)
    this.#onError = onError
    const opening = { format: FORMAT, process: PROCESS, at: Date.now(), session, parent }
    this.#header = { type: "open", ...opening, ...author }
  }

  /** The bytes held for the next differences. */
  get held(): number {
    let sum = 0
    for (const { bytes } of this.#lanes.values()) sum += bytes.length
    return sum
  }

  /** Returns the record's number. */
  append(entry: NewRecord): number {
    const n = this.#records++
    try {
      this.#writeRecord(n, line(n, entry))
      this.#torn = false
    } catch (error) {
      this.#torn = true
      this.lost++
      this.#onError(error)
    }
    return n
  }

  /** Stores a text as its difference from the last one in its lane, and returns its ref. `bytes` must not change. */
  text(lane: string, bytes: Buffer): number {
    try {
      this.#checkTextFile()
      const base = this.#lanes.get(lane)
      if (base && (base.bytes === bytes || base.bytes.equals(bytes))) return base.ref
      const frame = encodeFrame(this.#frames, bytes, base)
      this.#write("text", frame, this.#textSize === 0)
      this.#textSize += frame.length
      this.#lanes.set(lane, { ref: this.#frames, bytes })
    } catch (error) {
      this.#onError(error)
    }
    return this.#frames++
  }

  #checkTextFile(): void {
    const size = statSync(`${this.#path}.text`, { throwIfNoEntry: false })?.size ?? 0
    if (size === this.#textSize) return
    // Longer: the start of a frame that did not fit on the disk. Shorter: pruned, and the bases went with it.
    if (size < this.#textSize) {
      this.#textSize = 0
      this.#lanes.clear()
    }
    if (size > 0) truncateSync(`${this.#path}.text`, this.#textSize)
  }

  #writeRecord(n: number, record: string): void {
    // A write that failed half-way must not take the next record with it.
    const lead = this.#torn ? "\n" : ""
    let next: number | undefined
    if (this.#opened) {
      try {
        this.#write("jsonl", lead + record, false)
        return
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error
        // The journal was deleted. Its numbers go on, so that no new record can be taken for one that a later one names.
        next = n
      }
    }
    this.#write("jsonl", lead + line(0, { ...this.#header, next }, this.#began) + record, true)
    this.#opened = true
  }

  #write(extension: string, data: string | Buffer, mayCreate: boolean): void {
    if (mayCreate) mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
    const flag = constants.O_WRONLY | constants.O_APPEND | (mayCreate ? constants.O_CREAT : 0)
    const file = openSync(`${this.#path}.${extension}`, flag, 0o600)
    try {
      writeFileSync(file, data)
    } finally {
      closeSync(file)
    }
  }
}

function clock(): number {
  return Math.round(performance.now() * 1000) / 1000
}

function line(n: number, entry: NewRecord, t = clock()): string {
  return `${JSON.stringify({ n, t, ...entry })}\n`
}
