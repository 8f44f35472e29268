import type { Receipt, SessionRecords } from "../records/types.ts"
import { type Call, pairCalls } from "./calls.ts"
import { type Finding, judge } from "./judge.ts"
import { RequestReader, type SentRequest } from "./requests.ts"
import { blockTarget, type Due, isRouterCall, textTarget } from "./targets.ts"
import { LeakSearch, threadsOf } from "./threads.ts"

export interface ExamineOptions {
  /** Look for this text instead of Waybill's block. */
  expect?: string
  /** Leave out the calls before this wall time. */
  since?: number
  /** Whether a block was dispatched to some other session. Without it, such a block counts as altered. */
  sentElsewhere?(block: string, session: string): boolean
}

/** A receipt, with the text behind it where that is still stored. Only the receipt is fit for sharing. */
export interface Examined {
  receipt: Receipt
  call: Call
  due?: Due
  request?: SentRequest
  /** The one copy of an altered text. */
  found?: string
}

/** Judges a session's calls in order, one at a time, so that only the current request need be in memory. */
export function* examine(records: SessionRecords, options: ExamineOptions = {}): Generator<Examined> {
  const { session, journals, seals } = records
  const target = options.expect === undefined ? blockTarget(journals) : textTarget(journals, options.expect)
  const requests = new RequestReader(target.find)
  const leaks = new LeakSearch()
  const sealed = new Map(seals.flatMap(({ receipts }) => receipts.map((receipt) => [receipt.id, receipt])))
  const sentElsewhere = (block: string): boolean => options.sentElsewhere?.(block, session) ?? false

  for (const [index, call] of pairCalls(journals).entries()) {
    const { request: sent, outcome } = call
    const isEarly = call.at < (options.since ?? 0)
    const kept = sealed.get(call.id)
    const response = outcome?.type === "answer" ? outcome.id : undefined
    if (kept) {
      const finding: Finding = { verdict: "unproven", reason: "The text of this call has been pruned." }
      const receipt = options.expect === undefined || isRouterCall(call) ? kept : toReceipt(call, index, finding)
      if (!isEarly) yield { call, receipt: { ...receipt, number: index + 1, pruned: true } }
      continue
    }
    // An early request is still read if a later one may continue it.
    if (isEarly && !response) continue
    const request = sent && requests.read(sent.journal, sent, response)
    if (isEarly) continue
    const due = target.due(call)
    const known = {
      due: typeof due === "string" ? undefined : due,
      request: typeof request === "string" ? undefined : request,
    }
    const finding = leaks.judge(judge({ call, due, request, target, sentElsewhere }), call, known.request)
    const found = finding.verdict === "altered" ? finding.copies?.find(({ kind }) => kind !== "echo")?.text : undefined
    yield { receipt: toReceipt(call, index, finding, { ...known, found }), call, ...known, found }
  }
}

type Texts = Pick<Examined, "due" | "request" | "found">

function toReceipt(call: Call, index: number, finding: Finding, { due, request, found }: Texts = {}): Receipt {
  const { header } = call.journal
  const identity = call.hook ?? call.dispatch
  const threads = threadsOf(call, request, finding.isAbsent ?? false)
  return {
    id: call.id,
    session: header.session,
    parent: header.parent ?? null,
    number: index + 1,
    at: call.at,
    duration: call.duration ?? null,
    purpose: isRouterCall(call) ? "router" : (identity?.purpose ?? "unknown"),
    agent: identity?.agent ?? "",
    model: identity?.model ?? "",
    verdict: finding.verdict,
    reason: finding.reason,
    broke: finding.broke ?? null,
    digest: due?.digest ?? null,
    tokens: due?.bundle?.tokens ?? 0,
    items: due?.bundle?.items.map(({ name }) => name) ?? [],
    lost: lostItems(finding, due, request),
    copies: (finding.copies ?? []).map(({ place, offset, claimed, kind }) => ({
      place,
      offset,
      digest: claimed,
      kind,
    })),
    difference: due && found !== undefined ? firstDifference(due.text, found) : null,
    notes: notesOn(request),
    format: request?.format.name ?? null,
    status: call.outcome?.type === "answer" ? call.outcome.status : null,
    bytes: request?.bytes ?? null,
    usage: call.usage ?? null,
    pruned: false,
    ...(threads && { threads }),
  }
}

/** The items whose text the system slot does not hold. On a refusal, those that caused it. */
function lostItems({ verdict, copies = [] }: Finding, due?: Due, request?: SentRequest): string[] {
  const bundle = due?.bundle
  if (!bundle) return []
  if (verdict === "refused") return bundle.blocking
  if (verdict !== "missing" && verdict !== "altered" && verdict !== "misrouted") return []
  const parts = request ? request.elements.flatMap(({ content }) => content.parts) : copies
  const system = parts.filter(({ role }) => role === "system")
  const arrived = (item: string): boolean => system.some(({ text }) => text.includes(item))
  return bundle.items
    .filter(({ start, end }) => !arrived(bundle.block.slice(start, end).trim()))
    .map(({ name }) => name)
}

function firstDifference(a: string, b: string): number {
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  return at
}

function notesOn(request?: SentRequest): string[] {
  if (request?.format.name !== "openai-chat") return []
  const messages = request.elements.filter(({ content }) => content.parts.some(({ role }) => role === "system")).length
  return messages > 1
    ? [`The request has ${messages} system messages. Waybill adds none; strict backends reject a second.`]
    : []
}
