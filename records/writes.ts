// Finds the writes of many sessions, without reading the rest of their records.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { namesIn, recordFiles, unlessForeign } from "./folders.ts"
import type { RecordOf } from "./types.ts"

/** One file of a `write` record. */
export interface StoredWrite {
  file: string
  /** Absent if the write was only predicted. */
  digest: string | undefined
  session: string
  /** The journal and number of the record. */
  id: string
  at: number
}

const LINES = /^\{"n":\d+,"t":[\d.]+,"type":"(?:open|write)".*\}$/gm

/** Of a worktree's folder of records. A name that was pruned is left out. */
export function findWrites(folder: string, isWanted: (file: string) => boolean): StoredWrite[] {
  return namesIn(folder).flatMap((session) =>
    recordFiles(join(folder, session)).flatMap((name) => {
      const [, journal] = /^(injector-\w+)\.jsonl$/.exec(name) ?? []
      const text = journal && unlessForeign(() => readFileSync(join(folder, session, name), "utf8"))
      let clock = 0
      return Array.from((text ?? "").matchAll(LINES), ([line]) => parse(line)).flatMap((record) => {
        if (record?.type === "open") clock = record.at - record.t
        if (record?.type !== "write") return []
        const { files, digests, n, t, at = clock + t } = record
        const id = `${journal}:${n}`
        return files.flatMap((file, index) =>
          file && isWanted(file) ? { file, digest: digests?.[index], session, id, at } : [],
        )
      })
    }),
  )
}

/** A torn line is the audit's to report. */
function parse(line: string): RecordOf<"open" | "write"> | undefined {
  try {
    return JSON.parse(line)
  } catch {
    return undefined
  }
}
