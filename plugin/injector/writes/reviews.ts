// What the model is told of its own changes. Taking a text back would cost the cache, so it stays as long as its turn.
import type { Addition } from "../../../candidates/types.ts"
import { recordsOf } from "../../../records/format.ts"
import type { Journal } from "../../../records/types.ts"
import { itemNamesIn } from "../../../transport/plan.ts"
import type { Message } from "../../host.ts"
import type { Session } from "../session.ts"

export const hasReview = (session: Session, text: string): boolean =>
  reviewsOf(session).some((each) => each.text === text)

/** Under threads, those of the turns that go. */
export function reviewsOf({ writes, filter }: Session): Addition[] {
  return writes.reviews.flatMap(({ item: name, text, turn }) =>
    filter?.absent.has(turn) ? [] : { name, text, requirement: "PREFERRED" as const, role: "evidence", relevance: 1 },
  )
}

export function addReview({ journal, writes, steps }: Session, kind: "review" | "breach" | "rule", text: string): void {
  const [item, { turn }] = [`waybill:${kind}.${++writes.reviewsMade}`, writes]
  writes.reviews.push({ item, text, turn, step: steps })
  journal.append({ type: "review", item, turn, text: journal.text("review", Buffer.from(text)) })
}

/** Forgets those whose turns were undone or compacted. One that is yet to be sent goes with the latest turn. */
export function followTurns({ writes, steps }: Session, messages: readonly Message[]): void {
  writes.turn = messages.findLast(({ kind }) => kind === "prompt" || kind === "summary")?.id ?? ""
  const ids = new Set(writes.reviews.length > 0 ? ["", ...messages.map(({ id }) => id)] : [])
  writes.reviews = writes.reviews.flatMap((review) =>
    ids.has(review.turn) ? review : review.step === steps ? { ...review, turn: writes.turn } : [],
  )
}

/** Those of the last call, and those that it gave rise to. */
export function restoreReviews({ writes, plan }: Session, journals: readonly Journal[]): void {
  const [sent, all] = [plan && itemNamesIn(plan), recordsOf(journals, "review")]
  const last = recordsOf(journals, "dispatch").findLast(({ purpose, refused }) => purpose === "step" && !refused)
  writes.reviewsMade = all.length
  writes.reviews = all.flatMap(({ item, turn, journal, text: ref, n }) => {
    const isDue = sent?.has(item) || (journal.id === last?.journal.id && n > last.n)
    const text = isDue && journal.text(ref)?.bytes.toString()
    return text ? { item, text, turn } : []
  })
}
