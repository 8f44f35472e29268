// Finds the writes of many sessions and what checks made of them, without reading the rest of their records.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { namesIn, recordFiles, unlessForeign } from "./folders.ts"
import type { RecordOf } from "./types.ts"

/** `id` is the journal and number of the record. */
export type FoundRecord = RecordOf<"write" | "check"> & { session: string; id: string; at: number }

const LINES = /^\{"n":\d+,"t":[\d.]+,"type":"(?:open|write|check)".*\}$/gm

/** Of a worktree's folder of records. */
export function findWriteRecords(folder: string): FoundRecord[] {
  return namesIn(folder).flatMap((session) =>
    recordFiles(join(folder, session)).flatMap((name) => {
      const [, journal] = /^(injector-\w+)\.jsonl$/.exec(name) ?? []
      const text = journal && unlessForeign(() => readFileSync(join(folder, session, name), "utf8"))
      let clock = 0
      return Array.from((text ?? "").matchAll(LINES), ([line]) => parse(line)).flatMap((record) => {
        if (record?.type === "open") clock = record.at - record.t
        if (!record || record.type === "open") return []
        return { ...record, session, id: `${journal}:${record.n}`, at: record.at ?? clock + record.t }
      })
    }),
  )
}

/** A torn line is the audit's to report. */
function parse(line: string): RecordOf<"open" | "write" | "check"> | undefined {
  try {
    return JSON.parse(line)
  } catch {
    return undefined
  }
}
