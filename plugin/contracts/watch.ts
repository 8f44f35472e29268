import { join } from "node:path"
import type { ToolUse } from "../host.ts"
import { blame, type Spell } from "./blame.ts"
import { statOf } from "./boundary.ts"
import { changesSince, type Snapshot, takeSnapshot } from "./snapshot.ts"

/** What one shell changed outside its boundary. */
export interface Breach {
  files: string[]
  /** Changed while another agent's shell ran too. */
  doubtful: string[]
}

/** The child that a watched tool call answers to. */
export interface Suspect {
  session: string
  mayWrite(path: string): boolean
  /** Given nothing when the worktree could not be compared. */
  report(breach: Breach | undefined): void
}

interface Watched extends Spell {
  session: string
  id: string
  /** It may go on writing after its tool call has returned. */
  detached: boolean
  suspect?: Suspect
  before?: Snapshot
  checked?: Promise<void>
}

/** Finds out afterwards what a shell, or any tool that names no file, has changed. */
export class WriteWatch {
  readonly #worktree: string
  readonly #log: (error: unknown) => void
  /** The spells that run, and those that overlap one that is yet to be checked. */
  #spells: Watched[] = []

  constructor(worktree: string, log: (error: unknown) => void) {
    this.#worktree = worktree
    this.#log = log
  }

  async begin(
    { session, id, input }: ToolUse,
    files: string[] | undefined,
    suspect: Suspect | undefined,
  ): Promise<void> {
    const command = typeof input.command === "string" ? input.command : ""
    const detached = input.background === true || /(?<![&>|<])&(?![&>])/.test(command)
    const task = suspect?.session ?? session
    const spell: Watched = {
      session,
      id,
      task,
      start: Date.now(),
      files,
      command,
      detached,
      mayWrite: suspect?.mayWrite,
    }
    this.#spells.push(spell)
    if (!suspect || files) return
    spell.suspect = suspect
    spell.before = await takeSnapshot(this.#worktree).catch((error) => void this.#log(error))
  }

  end({ session, id }: ToolUse): Promise<void> {
    return this.#close((spell) => spell.session === session && spell.id === id && !spell.detached)
  }

  /** A session's next step has begun. V1 does not tell of a tool call that failed, so such a one ends here. */
  stepped(session: string): Promise<void> {
    return this.#close((spell) => spell.session === session && !spell.detached)
  }

  /** A session's turn is over. */
  finished(session: string): Promise<void> {
    return this.#close((spell) => spell.session === session)
  }

  async #close(isOver: (spell: Watched) => boolean): Promise<void> {
    const over = this.#spells.filter(isOver)
    for (const spell of over) {
      spell.end ??= Date.now()
      spell.checked ??= this.#check(spell)
    }
    await Promise.all(over.map(({ checked }) => checked))
    const horizon = Math.min(...this.#spells.flatMap(({ suspect, start }) => (suspect ? start : [])))
    this.#spells = this.#spells.filter(({ end }) => end === undefined || end >= horizon)
  }

  async #check(spell: Watched): Promise<void> {
    const { suspect, before } = spell
    if (!suspect) return
    const changes = before && (await changesSince(this.#worktree, before).catch((error) => void this.#log(error)))
    const breach: Breach = { files: [], doubtful: [] }
    for (const file of changes?.filter((each) => !suspect.mayWrite(each)) ?? []) {
      const answer = blame(file, statOf(join(this.#worktree, file))?.ctimeMs, spell, this.#spells)
      if (answer !== "no") breach[answer === "yes" ? "files" : "doubtful"].push(file)
    }
    spell.suspect = spell.before = undefined
    if (!changes || breach.files.length + breach.doubtful.length > 0) suspect.report(changes && breach)
  }
}
