import { randomBytes } from "node:crypto"
import { closeSync, constants, mkdirSync, openSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { sessionFolder } from "./folders.ts"
import { FORMAT } from "./format.ts"
import { type Base, encodeFrame, TextReader } from "./frames.ts"
import { leaveHandover, takeHandover } from "./handover.ts"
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

/** Appends to a pair of files that nobody else writes meanwhile, so that processes need no lock. */
export class JournalWriter {
  readonly #folder: string
  #path: string
  readonly #author: string
  readonly #onError: Author["onError"]
  readonly #began = clock()
  readonly #header: Unnumbered<Header>
  /** The latest text of each lane, on which the next is based. */
  readonly #lanes = new Map<string, Base>()
  /** The numbers of the previous process's latest texts, until the first new text needs them as bases. */
  readonly #inherited = new Map<string, number>()
  readonly #recorded: Set<string>
  /** How many records could not be written. */
  lost = 0
  #records = 1
  #frames = 0
  #textSize = 0
  /** The number of the header, until it is written. */
  #opening: number | undefined = 0
  #torn = false

  constructor({ folder, onError, ...author }: Author, session: string, parent?: string) {
    this.#folder = sessionFolder(folder, session)
    this.#onError = onError
    this.#header = { type: "open", format: FORMAT, process: PROCESS, at: Date.now(), session, parent, ...author }
    this.#author = JSON.stringify([FORMAT, author])
    const earlier = takeHandover(this.#folder, author.writer, this.#author)
    this.#path = earlier?.journal ?? this.#newPath()
    this.#recorded = new Set(earlier?.recorded)
    if (!earlier) return
    this.#opening = earlier.records
    this.#records = earlier.records + 1
    this.#frames = earlier.frames
    this.#textSize = earlier.textSize
    for (const [lane, ref] of Object.entries(earlier.lanes)) this.#inherited.set(lane, ref)
  }

  /** Lets the next process go on with this journal. Whatever is written after this goes into a new one. */
  close(): void {
    if (this.#opening === 0 || this.#torn) return
    const lanes = Object.fromEntries([...this.#inherited, ...Array.from(this.#lanes, ([lane, { ref }]) => [lane, ref])])
    const state = { records: this.#opening ?? this.#records, frames: this.#frames, textSize: this.#textSize, lanes }
    try {
      leaveHandover(this.#path, {
        author: this.#author,
        ...state,
        recorded: [...this.#recorded],
      })
    } catch {
      // The next process begins a journal of its own.
    }
    this.#path = this.#newPath()
    this.#opening = 0
  }

  /** The ids of the messages whose text is stored, to which the caller adds. Pruning empties it. */
  recorded(): Set<string> {
    try {
      this.#checkTextFile()
    } catch (error) {
      this.#onError(error)
    }
    return this.#recorded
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
      this.#inherit()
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

  #newPath(): string {
    return join(this.#folder, `${this.#header.writer}-${randomBytes(6).toString("hex")}`)
  }

  #inherit(): void {
    if (this.#inherited.size === 0) return
    const texts = new TextReader(readFileSync(`${this.#path}.text`))
    for (const [lane, ref] of this.#inherited) {
      const bytes = texts.read(ref)?.bytes
      if (bytes) this.#lanes.set(lane, { ref, bytes })
    }
    this.#inherited.clear()
  }

  #checkTextFile(): void {
    const size = statSync(`${this.#path}.text`, { throwIfNoEntry: false })?.size ?? 0
    if (size === this.#textSize) return
    // Longer: the start of a frame that did not fit on the disk. Shorter: pruned, and the bases went with it.
    if (size < this.#textSize) {
      this.#textSize = 0
      this.#lanes.clear()
      this.#recorded.clear()
      this.#inherited.clear()
    }
    if (size > 0) truncateSync(`${this.#path}.text`, this.#textSize)
  }

  #writeRecord(n: number, record: string): void {
    // A write that failed half-way must not take the next record with it.
    const lead = this.#torn ? "\n" : ""
    const header = (own: number, next?: number): string => line(own, { ...this.#header, next }, this.#began)
    try {
      if (this.#opening === 0)
        this.#write("jsonl", lead + header(0, n > 1 && !this.#torn ? n : undefined) + record, true)
      else this.#write("jsonl", lead + (this.#opening === undefined ? "" : header(this.#opening)) + record, false)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT" || this.#opening === 0) throw error
      // The journal was deleted. Its numbers go on, since an answer still to come may name a deleted request by number.
      this.#write("jsonl", header(0, n) + record, true)
    }
    this.#opening = undefined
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
