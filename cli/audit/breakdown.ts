import type { Layout } from "../../audit/cost/layout.ts"
import { SOURCES, type Source } from "../../audit/cost/sources.ts"
import type { SentRequest } from "../../reconcile/wire/requests.ts"

export interface SourceRow {
  source: Source | "structure"
  /** The rule or instruction file. */
  name: string | null
  /** An estimate. Null for what is not text. */
  tokens: number | null
  bytes: number
}

/** A request by source. The rows' bytes add up to the body's, with those of the history that it inherits. */
export function breakDown({ head, history }: Layout, request: SentRequest): SourceRow[] {
  const rows = new Map<string, SourceRow>()
  for (const { source, name, text, tokens } of [...head, ...history].flatMap(({ spans }) => spans)) {
    const key = `${source} ${name}`
    const row = rows.get(key) ?? { source, name, tokens: source === "data" ? null : 0, bytes: 0 }
    rows.set(key, row)
    row.bytes += Buffer.byteLength(text)
    if (row.tokens !== null) row.tokens += tokens
  }
  const order: SourceRow["source"][] = [...SOURCES, "data"]
  const known = [...rows.values()].sort((a, b) => order.indexOf(a.source) - order.indexOf(b.source))
  const rest = known.reduce((left, { bytes }) => left - bytes, request.bytes + inheritedBytes(request))
  return [...known, { source: "structure", name: null, tokens: null, bytes: rest }]
}

export function inheritedBytes({ inherited }: SentRequest): number {
  return inherited.reduce((sum, { start, end }) => sum + end - start, 0)
}
