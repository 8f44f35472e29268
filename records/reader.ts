import { readFileSync } from "node:fs"
import { join } from "node:path"
import { gunzipSync } from "node:zlib"
import * as z from "zod/mini"
import { foldersOf, recordFiles, sessionFolder, unlessForeign } from "./folders.ts"
import { FORMAT } from "./format.ts"
import { TextReader } from "./frames.ts"
import { migrateBundle, migrateReceipts, migrateRecords } from "./migrations.ts"
import * as receiptSchema from "./receipt-schema.ts"
import * as schema from "./schema.ts"
import type { StoredSession } from "./sessions.ts"
import type { AnyRecord, Header, Journal, KeptReceipts, RecordedBundle, SessionRecords } from "./types.ts"

/** Everything stored about one session, or what one kind of writer stored. Damage is reported, never thrown. */
export function readSession(
  worktreeFolder: string,
  session: string,
  writer?: Header["writer"] | "receipts",
): SessionRecords {
  return readFolders([worktreeFolder], session, writer)
}

/** The same, from every worktree that the session has been in. */
export function readWholeSession(
  state: string,
  session: string,
  writer?: Header["writer"] | "receipts",
): SessionRecords {
  return readFolders(foldersOf(state, session), session, writer)
}

function readFolders(worktreeFolders: readonly string[], session: string, writer = ""): SessionRecords {
  const journals: Journal[] = []
  const keptReceipts: KeptReceipts[] = []
  const damage: string[] = []
  for (const folder of worktreeFolders.map((each) => sessionFolder(each, session))) {
    const names = recordFiles(folder).filter((name) => name.startsWith(writer))
    for (const name of names.sort()) {
      const [id = "", extension] = name.split(".")
      if (extension === "jsonl") {
        journals.push(...readJournal(folder, id, damage))
      } else if (extension === "gz") {
        const kept = parse(receiptSchema.keptReceipts, () => gunzipSync(readFileSync(join(folder, name))).toString())
        if (kept && kept.format <= FORMAT) keptReceipts.push(migrateReceipts(kept))
        else damage.push(`The receipts in ${name} cannot be read.`)
      } else if (extension === "text" && !names.includes(`${id}.jsonl`)) {
        damage.push(`The records of ${id} are gone.`)
      }
    }
  }
  migrateRecords(journals)
  return { session, journals: journals.sort((a, b) => a.header.at - b.header.at), keptReceipts, damage }
}

/** Whether the records say that the host has deleted the session, and it has no text since. */
export function isDeleted({ folder, id, textBytes }: StoredSession): boolean {
  return textBytes === 0 && readSession(folder, id, "receipts").keptReceipts.some(({ cause }) => cause === "deleted")
}

function readJournal(folder: string, id: string, damage: string[]): Journal[] {
  // Text is written before the record that names it, so reading it first finds no text that is ahead of its record.
  const read = (name: string): Buffer => unlessForeign(() => readFileSync(join(folder, name))) ?? Buffer.alloc(0)
  const texts = new TextReader(read(`${id}.text`))
  const lines = read(`${id}.jsonl`).toString().split("\n")
  const records: AnyRecord[] = []
  for (const [at, line] of lines.entries()) {
    const record = line ? parse(schema.record, () => line) : undefined
    if (record) records.push(record)
    else if (line) damage.push(`Line ${at + 1} of ${id} is torn.`)
  }
  const [header] = records
  if (header?.type !== "open" || header.format > FORMAT) {
    if (header?.type === "open") damage.push(`${id} was written by a newer Waybill. Upgrade to read it.`)
    else damage.push(`The start of ${id} is gone, or cannot be read.`)
    return []
  }
  const migrate = z.transform((bundle: RecordedBundle) => migrateBundle(bundle, header.format))
  const shared: Omit<Journal, "header" | "records"> = {
    id,
    lastText: texts.last,
    text: (ref) => texts.read(ref),
    bundle: documents(texts, z.pipe(schema.bundle, migrate)),
    system: documents(texts, z.array(z.string())),
    quotes: documents(texts, schema.quotes),
    versions: documents(texts, schema.versions),
  }
  // Each process has a clock of its own, so its records stand apart.
  const parts: (Journal & { records: AnyRecord[] })[] = []
  for (const record of records) {
    if (record.type === "open") parts.push({ ...shared, header: record, records: [] })
    parts.at(-1)?.records.push(record)
  }
  return parts
}

/** Reads JSON texts. Calls in a row mostly name the same one, and then get the same object. */
function documents<Shape>(texts: TextReader, shape: z.ZodMiniType<Shape>): (ref: number) => Shape | undefined {
  let last: { ref: number; value: Shape | undefined } | undefined
  return (ref) => {
    if (last?.ref !== ref) last = { ref, value: parse(shape, () => texts.read(ref)?.bytes.toString() ?? "") }
    return last.value
  }
}

function parse<Shape>(shape: z.ZodMiniType<Shape>, json: () => string): Shape | undefined {
  try {
    return shape.parse(JSON.parse(json()))
  } catch {
    return undefined
  }
}
