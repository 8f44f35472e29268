// Turns what earlier formats stored into today's, in memory, so that no other code knows of them.
import { blocksOf, itemOf } from "./format.ts"
import type { Echo, Journal, KeptReceipts, Receipt, RecordedBundle } from "./types.ts"

/** Format 1 recorded a gate by its words alone. These are the words of that release. */
const GATES: [words: RegExp, code: string][] = [
  [/^paths:/, "paths"],
  [/^agents:/, "agents"],
  [/^models:/, "models"],
  [/^branches:/, "branches"],
  [/^audience:/, "outsiders"],
  [/^verified:/, "unverified"],
  [/^it expired/, "expired"],
  [/^the host loads/, "host_loads"],
  [/^it mirrors/, "duplicate"],
  [/superseded/, "superseded"],
]

/** Before format 3 only its name told an addition. A rule of a layer with such a name ends in a file's extension. */
const ADDITION = /^(?:note|thread|waybill):[\w-]+(?:\.\d+)?$/
/** Before format 3 a receipt named the two models in its reason alone. */
const MISMATCH = /^It was (?:meant for the model|compiled for) (.*), but the (?:request names|call is) (.*)\.$/s

const additionsAmong = (names: string[]): string[] => [...new Set(names)].filter((name) => ADDITION.test(name))

export function migrateBundle(bundle: RecordedBundle, format: number): RecordedBundle {
  if (format < 3) bundle.additions = additionsAmong(bundle.trace.map(({ id }) => itemOf(id)))
  const costs = new Map(format < 4 ? bundle.trace.map(({ id, cost }) => [id, cost]) : [])
  for (const item of blocksOf(bundle).flatMap(({ items }) => items))
    item.tokens ??= costs.get(`${item.name}#${item.form}`)
  for (const entry of bundle.trace) {
    if (format === 1 && entry.reason.endsWith("_ineligible"))
      entry.gate = GATES.find(([words]) => words.test(entry.detail ?? ""))?.[1]
  }
  return bundle
}

export function migrateReceipts(kept: KeptReceipts): KeptReceipts {
  return kept.format < 3 ? { ...kept, receipts: kept.receipts.map(migrateReceipt) } : kept
}

function migrateReceipt(receipt: Receipt): Receipt {
  const { verdict, code, status, items, lost, absent = [] } = receipt
  const [, meant, actual] = MISMATCH.exec(receipt.reason) ?? []
  if (code && meant && actual) receipt.mismatch = [meant, actual]
  receipt.additions = additionsAmong([...items, ...lost, ...absent])
  if (verdict !== "delivered" || (status ?? 0) < 300) return receipt
  // Format 1 took any answer for a delivery.
  const reason = `It was right as sent, but the provider answered ${status}, so no model read it.`
  return { ...receipt, verdict: "rejected", code: "rejected", reason }
}

/** Changes the records of a session's journals in place. */
export function migrateRecords(journals: readonly Journal[]): void {
  for (const record of journals.flatMap(({ records }) => records)) {
    if (record.type === "dispatch" && record.threads) record.threads.samples ??= record.threads.marks
    if (record.type === "breach" && record.doubtful?.length) {
      record.files.push(...record.doubtful)
      record.others = ["another shell"]
    }
  }
  const oldest = journals.filter(({ header }) => header.format === 1)
  for (const process of new Set(oldest.map(({ header }) => header.process)))
    moveEchoesToHooks(oldest.filter(({ header }) => header.process === process))
}

/** In format 1 the injector told what the conversation held. A hook takes what it told at that call's dispatch. */
function moveEchoesToHooks(ofOneProcess: readonly Journal[]): void {
  let echoes: Echo[] = []
  let latest = { echoes, quoted: 0 }
  const byPurpose = new Map<string, typeof latest>()
  for (const record of ofOneProcess.flatMap(({ records }) => records).sort((a, b) => a.t - b.t)) {
    if (record.type === "echoes") echoes = record.echoes
    if (record.type === "quoted") latest.quoted = record.count
    if (record.type === "hook") Object.assign(record, byPurpose.get(record.purpose) ?? { echoes, quoted: 0 })
    if (record.type === "dispatch") {
      latest = { echoes, quoted: 0 }
      byPurpose.set(record.purpose, latest)
    }
  }
}
