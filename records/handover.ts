// A journal that was closed in good order can be continued by the next process, whose texts then build on its own.
import { readFileSync, unlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { recordFiles } from "./folders.ts"

/** What the next writer needs. It holds no text. */
export interface Handover {
  /** All that must be the same for the next writer, such as its versions. */
  author: string
  records: number
  frames: number
  textSize: number
  /** The latest text of each lane. */
  lanes: Record<string, number>
  /** The ids of the messages that are recorded already. */
  recorded: string[]
}

/** `journal` is a path without its ending. */
export function leaveHandover(journal: string, handover: Handover): void {
  writeFileSync(`${journal}.closed`, JSON.stringify(handover), { mode: 0o600 })
}

/** Only one process can delete the note, so only one goes on with the journal. Any trouble means a new journal. */
export function takeHandover(
  folder: string,
  writer: string,
  author: string,
): (Handover & { journal: string }) | undefined {
  try {
    for (const name of recordFiles(folder).filter((each) => each.startsWith(writer) && each.endsWith(".closed"))) {
      const path = join(folder, name)
      const handover: Handover = JSON.parse(readFileSync(path, "utf8"))
      unlinkSync(path)
      if (handover.author === author) return { ...handover, journal: path.slice(0, -".closed".length) }
    }
  } catch {}
  return undefined
}
