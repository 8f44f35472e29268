import { blocksOf, distinctFiles } from "../records/format.ts"
import type { Block, Receipt, SessionRecords } from "../records/types.ts"
import { type Call, pairCalls } from "./calls.ts"
import { type ItemFates, lateRules, lostItems, shortfallOf } from "./items.ts"
import { LeakSearch } from "./leaks.ts"
import { describeReason } from "./reasons.ts"
import { blockTarget, type Due, isRouterCall, textTarget } from "./targets.ts"
import { threadsOf } from "./thread-report.ts"
import { TruncationCheck } from "./truncation.ts"
import { type CallVerdict, judge } from "./verdict.ts"
import { RequestReader, type SentRequest } from "./wire/requests.ts"

export interface ExamineOptions {
  /** Look for this text instead of Waybill's block. */
  expect?: string
  /** Leave out the calls before this wall time. */
  since?: number
  /** Leave out every other call. */
  only?(call: Call): boolean
  /** Whether a block was dispatched to some other session. Without it, such a block counts as altered. */
  sentElsewhere?(block: string, session: string): boolean
}

/** A receipt, with the text behind it where that is still stored. Only the receipt is fit for sharing. */
export interface Examined {
  receipt: Receipt
  call: Call
  due?: Due
  request?: SentRequest
  /** An altered text, and its one copy. */
  altered?: { due: string; found: string }
}

const EARLIER_COUNTS = 20

/** Judges a session's calls in order, one at a time, so that only the current request need be in memory. */
export function* examine(records: SessionRecords, options: ExamineOptions = {}): Generator<Examined> {
  const { session, journals, keptReceipts } = records
  const target = options.expect === undefined ? blockTarget(journals) : textTarget(journals, options.expect)
  const requests = new RequestReader(target.find)
  const leaks = new LeakSearch()
  const truncation = new TruncationCheck()
  const sealed = new Map(keptReceipts.flatMap(({ receipts }) => receipts.map((receipt) => [receipt.id, receipt])))
  const sentElsewhere = (block: string): boolean => options.sentElsewhere?.(block, session) ?? false

  const calls = pairCalls(journals)
  const wanted = calls.map((call) => call.at >= (options.since ?? 0) && (options.only?.(call) ?? true))

  for (const [index, call] of calls.slice(0, wanted.lastIndexOf(true) + 1).entries()) {
    const { request: sent, outcome } = call
    const isLeftOut = !wanted[index]
    const kept = sealed.get(call.id)
    const response = outcome?.type === "answer" ? outcome.id : undefined
    if (kept) {
      if (response && kept.verdict === "delivered" && options.expect === undefined)
        requests.vouch(response, kept.supplements?.map(({ digest }) => digest) ?? [])
      const judgement: CallVerdict = { code: "pruned" }
      const receipt =
        options.expect === undefined || isRouterCall(call)
          ? { ...withLaterRecords(kept, call), ...checksOf(call) }
          : toReceipt(call, index, judgement)
      if (!isLeftOut) yield { call, receipt: { ...receipt, number: index + 1, pruned: true } }
      continue
    }
    // A request that is left out is still read if a later one may continue it, or be compared with its token count.
    if (!response && !wanted.slice(index, index + EARLIER_COUNTS + 1).includes(true)) continue
    const read = sent && requests.read(sent.journal, sent, response)
    const [request, unreadable] = typeof read === "string" ? [undefined, read] : [read]
    const cut = request && truncation.find(call, request)
    if (isLeftOut) continue
    const due = target.due(call)
    const judgement = judge({
      call,
      due,
      request,
      unreadable,
      target,
      leaks,
      sentElsewhere,
      cut,
    })
    const { found, of } = judgement
    const texts = { due, request, altered: found === undefined ? undefined : { due: of?.text ?? "", found } }
    yield { receipt: { ...toReceipt(call, index, judgement, texts), ...(cut && { cut: true }) }, call, ...texts }
  }
}

/** A step's count and its writes come after its answer has begun, and the text may have been pruned in between. */
function withLaterRecords(kept: Receipt, call: Call): Receipt {
  if (kept.verdict !== "delivered") return kept
  // If it has writes already, the rules that apply to any file are in its account.
  const writes = writesOf(call, kept, kept.wrote ? [...kept.lost, ...(kept.absent ?? [])] : [])
  const isKnown = (item: string): boolean => kept.late?.some((rule) => rule.item === item) ?? false
  const late = [...(kept.late ?? []), ...(writes.late ?? []).filter(({ item }) => !isKnown(item))]
  const later = { ...(late.length > 0 && { late }), ...(call.usage && !kept.usage && describeReason("pruned")) }
  return { ...writes, ...kept, ...later }
}

function writesOf(
  call: Call,
  had: ItemFates,
  byPath?: string[],
): Pick<Receipt, "wrote" | "wroteUnder" | "late" | "unseen"> {
  const late = lateRules(call, had, byPath).map((rule) => ({ ...rule, files: rule.files.length }))
  const wrote = distinctFiles(call.writes.flatMap(({ files, shared }) => (shared ? [] : files))).length
  const unseen = [
    ...new Set([...call.unseen, ...call.writes.flatMap(({ shared }) => (shared ? ("shared" as const) : []))]),
  ]
  const wroteUnder = [...new Set(call.writes.flatMap(({ items, hints = [] }) => [...items, ...hints]))]
  return {
    ...(wrote > 0 && { wrote, wroteUnder }),
    ...(late.length > 0 && { late }),
    ...(unseen.length > 0 && { unseen }),
  }
}

function usesOf(
  call: Call,
  blocks: readonly Block[],
): Pick<Receipt, "itemTokens" | "references" | "opened" | "brought"> {
  const items = blocks.flatMap((block) => block.items)
  const lists = {
    itemTokens: items.map(({ tokens = 0 }) => tokens),
    references: items.flatMap(({ name, form }) => (form === "reference" ? name : [])),
    opened: [...new Set(call.opened)],
    brought: call.brought.flatMap(({ items, how }) => items.map((item) => ({ item, how }))),
  }
  return Object.fromEntries(Object.entries(lists).filter(([, { length }]) => length > 0))
}

function checksOf(call: Call): Pick<Receipt, "checks"> {
  const checks = call.checks.flatMap(({ files, results }) => results.map((each) => ({ ...each, files: files.length })))
  return checks.length > 0 ? { checks } : {}
}

type Texts = Pick<Examined, "due" | "request" | "altered">

function toReceipt(call: Call, index: number, judgement: CallVerdict, { due, request, altered }: Texts = {}): Receipt {
  const { header } = call.journal
  const { copies = [], mismatch } = judgement
  const identity = call.hook ?? call.dispatch
  const outcome = describeReason(judgement.code, ...(mismatch ?? judgement.facts ?? []))
  const threads = threadsOf(call, request, outcome.verdict)
  const blocks = due?.bundle ? blocksOf(due.bundle) : []
  const supplements = supplementsOf(judgement, due)
  const { fold } = call.dispatch ?? {}
  const had = {
    items: blocks.flatMap(namesIn),
    lost: lostItems(outcome.verdict, judgement, due?.bundle, request),
    ...(due?.bundle?.additions && { additions: due.bundle.additions }),
    ...(due?.bundle && shortfallOf(due.bundle)),
  }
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
    ...outcome,
    reason: subjectOf(judgement, due) + outcome.reason,
    ...(mismatch && { mismatch }),
    broke: judgement.broke ?? null,
    digest: due?.texts[0]?.digest ?? null,
    tokens: blocks.reduce((sum, { tokens }) => sum + tokens, 0),
    ...had,
    ...usesOf(call, blocks),
    ...(due?.bundle && writesOf(call, had, due.bundle.byPath)),
    ...(due?.bundle && checksOf(call)),
    ...(supplements.length > 0 && { supplements }),
    ...(fold && { fold }),
    ...(call.holds.length > 0 && { held: [...new Set(call.holds.flatMap(({ items }) => items))] }),
    copies: copies.map(({ place, offset, claimed, kind }) => ({ place, offset, digest: claimed, kind })),
    difference: altered ? firstDifference(altered.due, altered.found) : null,
    notes: notesOn(request),
    format: request?.format.name ?? null,
    status: call.outcome?.type === "answer" ? call.outcome.status : null,
    bytes: request?.bytes ?? null,
    usage: call.usage ?? null,
    ...(call.cost && { cost: call.cost, price: call.price }),
    pruned: false,
    ...(threads && { threads }),
  }
}

const namesIn = ({ items }: Block): string[] => items.map(({ name }) => name)

/** The start of a reason that is about a supplement. A reason without it is about the opening. */
function subjectOf({ of }: CallVerdict, due?: Due): string {
  if (!of?.supplement) return ""
  const number = (due?.bundle?.supplements?.indexOf(of.supplement) ?? 0) + 1
  const names = namesIn(of.supplement)
  return `Supplement ${number} (${names.slice(0, 5).join(", ")}${names.length > 5 ? ", …" : ""}): `
}

function supplementsOf({ code, faults }: CallVerdict, due?: Due): NonNullable<Receipt["supplements"]> {
  return (due?.texts ?? []).flatMap((text) => {
    const { digest, supplement } = text
    if (!supplement) return []
    // Another block's fault cuts the checks short, so this one is known to be right, but not to have been answered.
    const own = faults ? (faults.find(({ of }) => of === text)?.code ?? "intact") : code
    return { digest, place: supplement.anchor.place, tokens: supplement.tokens, items: namesIn(supplement), code: own }
  })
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
