// What became of each breach of a rule's checks.
import type { CheckResult } from "../records/types.ts"

/** `dropped`: it went in another way than by a call's mending, as by an undo, a move or a new breach in its place. */
export type BreachState = "broken" | "mended" | "dropped"

export interface FollowedBreach<Result> {
  /** The one that found it. */
  result: Result
  id: string
  line: number
  state: BreachState
}

/** Takes results in the order of time. One session may mend another's breach. */
export function followBreaches<Result extends CheckResult>(results: Iterable<Result>): FollowedBreach<Result>[] {
  const all: FollowedBreach<Result>[] = []
  const open = new Map<string, FollowedBreach<Result>[]>()
  for (const result of results) {
    for (const state of ["mended", "dropped"] as const) {
      for (const id of result[state] ?? []) {
        for (const breach of open.get(id) ?? []) breach.state = state
        open.delete(id)
      }
    }
    for (const { id, line } of result.breaches ?? []) {
      const breach: FollowedBreach<Result> = { result, id, line, state: "broken" }
      all.push(breach)
      open.get(id)?.push(breach) ?? open.set(id, [breach])
    }
  }
  return all
}

/** The results whose breaches still stand. */
export function leftBroken<Result extends CheckResult>(results: Iterable<Result>): Result[] {
  return followBreaches(results).flatMap(({ result, state }) => (state === "broken" ? result : []))
}
