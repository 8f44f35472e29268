// What the model is told of its own changes. Each text stays until a compaction, since taking it back would cost the cache.
import type { Addition } from "../../../candidates/types.ts"
import { recordsOf } from "../../../records/format.ts"
import type { Journal } from "../../../records/types.ts"
import { itemNamesIn } from "../../../transport/plan.ts"
import type { Session } from "../session.ts"

const sentItems = ({ plan }: Session): ReadonlySet<string> => (plan ? itemNamesIn(plan) : new Set())

function toAddition(name: string, text: string): Addition {
  return { name, text, requirement: "PREFERRED", role: "evidence", relevance: 1 }
}

export const hasReview = ({ writes }: Session, text: string): boolean =>
  writes.reviews.some((each) => each.text === text)

export function addReview({ journal, writes }: Session, kind: "review" | "breach" | "rule", text: string): void {
  const item = `waybill:${kind}.${++writes.reviewsMade}`
  writes.reviews.push(toAddition(item, text))
  journal.append({ type: "review", item, text: journal.text("review", Buffer.from(text)) })
}

export function forgetSentReviews(session: Session): void {
  const sent = sentItems(session)
  session.writes.reviews = session.writes.reviews.filter(({ name }) => !sent.has(name))
}

/** Those of the last call, and those that it gave rise to. */
export function restoreReviews(session: Session, journals: readonly Journal[]): void {
  const [sent, all] = [sentItems(session), recordsOf(journals, "review")]
  const last = recordsOf(journals, "dispatch").findLast(({ purpose, refused }) => purpose === "step" && !refused)
  session.writes.reviewsMade = all.length
  session.writes.reviews = all.flatMap(({ item, journal, text, n }) => {
    const isDue = sent.has(item) || (journal.id === last?.journal.id && n > last.n)
    const words = isDue && journal.text(text)?.bytes.toString()
    return words ? toAddition(item, words) : []
  })
}
