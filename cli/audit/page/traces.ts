import { hadIn } from "../../../audit/had.ts"
import type { Receipt, RecordedBundle } from "../../../records/types.ts"
import { type Explanation, explainAll, type TraceRow } from "../../../transport/explain.ts"
import { sha256 } from "../../../workspace/digest.ts"
import { type Html, html, sentence } from "../../page/html.ts"
import { outcomeInWords } from "../../rules/show.ts"
import { gateInWords } from "../words.ts"

function shareable(row: TraceRow): TraceRow {
  if (!row.reason.endsWith("_ineligible")) return row
  return { ...row, detail: gateInWords(row.gate) }
}

interface Row {
  rule: string
  outcome: string
  reason: string
  /** The numbers of the traces that hold it. */
  runs: [from: number, to: number][]
}

/** The outcomes that come first, with their colours. */
const TONES: Record<string, string> = {
  lost: "fail",
  blocking: "fail",
  broken: "fail",
  outbid: "fail",
  reduced: "unproven",
  "not proven": "unproven",
  "not read": "neutral",
  included: "pass",
}
const FIRST = Object.keys(TONES)

/** Every distinct row of every trace, once. A page so grows with what changes, and not with calls times rules. */
export class Traces {
  readonly #withText: boolean
  readonly #rows = new Map<string, Row>()
  readonly #numbers = new Map<string, number>()
  #last: { bundle: RecordedBundle; fate: string; number: number } | undefined

  constructor(withText: boolean) {
    this.#withText = withText
  }

  /** The number of this call's trace. */
  add(bundle: RecordedBundle, receipt: Receipt): number {
    const { lost, verdict } = receipt
    const fate = [verdict, ...lost].join("\n")
    if (this.#last?.bundle === bundle && this.#last.fate === fate) return this.#last.number
    const had = hadIn(receipt)
    const outcomeOf = ({ item, outcome, form }: Explanation): string => {
      if (lost.includes(item)) return verdict === "refused" ? "blocking" : "lost"
      if (!form) return outcome
      return !had.has(item) ? "not read" : had.get(item) === "unproven" ? "not proven" : outcome
    }
    const keys = explainAll(this.#withText ? bundle.trace : bundle.trace.map(shareable)).map(
      (each) => [each.item, outcomeOf(each), each.reason] as const,
    )
    const digest = sha256(JSON.stringify(keys))
    const known = this.#numbers.get(digest)
    const number = known ?? this.#numbers.size
    this.#numbers.set(digest, number)
    for (const [rule, outcome, reason] of known === undefined ? keys : []) {
      const key = `${rule}\0${outcome}\0${reason}`
      const row = this.#rows.get(key) ?? { rule, outcome, reason, runs: [] }
      this.#rows.set(key, row)
      const run = row.runs.at(-1)
      if (run?.[1] === number - 1) run[1] = number
      else row.runs.push([number, number])
    }
    this.#last = { bundle, fate, number }
    return number
  }

  render(): Html {
    const rank = ({ outcome }: Row): number => (FIRST.includes(outcome) ? FIRST.indexOf(outcome) : FIRST.length)
    const rows = [...this.#rows.values()]
      .sort((a, b) => rank(a) - rank(b))
      .map((row) => {
        const runs = row.runs.map((run) => run.join("-")).join(" ")
        return html`<tr data-in="${runs}"><td class="name">${row.rule}<td class="badge ${TONES[row.outcome] ?? "neutral"}">${outcomeInWords(row.outcome)}<td>${sentence(row.reason)}`
      })
    return html`<template id="traces"><table><thead><tr><th>Rule<th>Outcome<th>Why<tbody>${rows}</table></template>`
  }
}
