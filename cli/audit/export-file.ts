// The lines of an export, as they are written and read.
import { closeSync, createReadStream, openSync, readSync, statSync } from "node:fs"
import { createInterface } from "node:readline"
import * as z from "zod/mini"
import { SOURCES } from "../../audit/cost/sources.ts"
import { receipt } from "../../records/receipt-schema.ts"
import { UserError } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"
import { toJson } from "../terminal.ts"
import type { Origin } from "./origin.ts"
import type { CallText } from "./report.ts"
import type { AuditReport, ReportedCall } from "./types.ts"
import { ROUGH } from "./words.ts"

/** The version of the lines' shape. */
const FORMAT = 1

/** The audit's own line comes last, so a file that lacks it was cut short. */
export function* toLines(
  { calls, ...audit }: AuditReport,
  origin: Origin,
  texts: ReadonlyMap<string, CallText>,
): Generator<string> {
  const { repository } = origin
  for (const call of calls) yield `${toJson({ type: "receipt", ...call, repository, text: texts.get(call.id) })}\n`
  const own = { type: "audit", format: FORMAT, ...origin, at: Date.now() }
  yield `${toJson({ ...own, ...audit, receipts: calls.length, cacheBreakTokens: ROUGH })}\n`
}

const names = z.array(z.string())
const optionalText = z.optional(z.string())

const receiptLine = z.extend(receipt, {
  type: z.literal("receipt"),
  repository: optionalText,
  cacheBreak: z.optional(
    z.object({
      against: z.number(),
      source: z.enum([...SOURCES, "data", "structure", "model"]),
      name: z.nullable(z.string()),
      place: z.string(),
      offset: z.number(),
      tokens: z.number(),
      items: z.optional(z.object({ added: names, removed: names, changed: names })),
      fold: receipt.shape.fold,
      cost: z.optional(z.number()),
    }),
  ),
})

const auditLine = z.object({
  type: z.literal("audit"),
  format: z.literal(FORMAT),
  verdict: z.enum(["pass", "fail", "unproven"]),
  receipts: z.int(),
  repository: optionalText,
  commit: z.nullish(z.string()),
  gaps: names,
  unseen: names,
  instruments: z.array(z.object({ host: z.string(), plugin: z.string(), qualified: z.boolean() })),
  rules: z.array(z.object({ item: z.string(), gate: optionalText, line: z.optional(z.int()) })),
})

export type AuditLine = z.infer<typeof auditLine>

const AGAIN = "Export it again."
const NEWER = "If a newer Waybill wrote it, update this one."

/** Hands over each line as it is read. Throws a UserError that names the file and the line if the export is not whole. */
export async function readExport(
  path: string,
  onCall: (call: ReportedCall) => void,
  onAudit: (audit: AuditLine) => void,
): Promise<void> {
  let [number, unclaimed, isWhole] = [0, 0, false]
  const refuse = (cause: string): never => {
    throw new UserError(`${path}:${Math.max(1, number)}: ${cause}`)
  }
  const parse = <Line>(schema: z.ZodMiniType<Line>, json: unknown): Line => {
    const { data, error } = z.safeParse(schema, json)
    return (
      data ??
      refuse(
        `\`${oneLine(error?.issues[0]?.path.join(".") ?? "")}\` is not what an export holds there. ${NEWER} If not, export it again.`,
      )
    )
  }
  for await (const text of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
    number++
    if (text.trim() === "") continue
    const json =
      toObject(text) ?? refuse(`This is no line of an export. It may be cut short, or not saved as UTF-8. ${AGAIN}`)
    isWhole = json.type === "audit"
    if (!isWhole) {
      const { type: _, ...call } = parse(receiptLine, json)
      onCall(call)
      unclaimed++
      continue
    }
    if (Number(json.format) > FORMAT)
      refuse(`It is in format ${Number(json.format)}, and this Waybill reads format ${FORMAT}. Update Waybill.`)
    const audit = parse(auditLine, json)
    if (audit.receipts !== unclaimed)
      refuse(`It counts ${audit.receipts} receipts, but ${unclaimed} stand above it. ${AGAIN}`)
    onAudit(audit)
    unclaimed = 0
  }
  if (!isWhole) refuse(`The export ends here without its audit's line, so it was cut short. ${AGAIN}`)
}

function toObject(line: string): Record<string, unknown> | undefined {
  try {
    return { ...JSON.parse(line.replace(/^\uFEFF/, "")) }
  } catch {
    return undefined
  }
}

/** No audit's line is longer, unless it has tens of thousands of rules. */
const TAIL = 4 * 2 ** 20

/** When an export was made, by its last line or else by the file's date. */
export function timeOfExport(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile())
    throw new UserError(`${path} is not a file. Name the files that \`waybill export --out\` wrote.`)
  const file = openSync(path, "r")
  try {
    const tail = Buffer.alloc(Math.min(stats.size, TAIL))
    readSync(file, tail, 0, tail.length, stats.size - tail.length)
    const text = tail.toString().trimEnd()
    return Number(toObject(text.slice(text.lastIndexOf("\n") + 1))?.at) || stats.mtimeMs
  } finally {
    closeSync(file)
  }
}
