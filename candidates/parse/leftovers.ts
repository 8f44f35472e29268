import { ProblemError } from "../../workspace/problem.ts"
import { proseLines } from "./markdown.ts"

const BLOCK = /\[waybill v1 begin [\da-f]{12,32}\]/
const CONFLICT = /^(?:<{7}|>{7}) \S/

/** What another program has left in a rule, and no person meant for the model. */
export function findLeftover(text: string): ProblemError | undefined {
  const lineOf = (isIt: (line: string) => boolean): number => text.split("\n").findIndex(isIt) + 1
  if (BLOCK.test(text))
    return new ProblemError(
      "It holds a block that Waybill sent. Remove the block, or stop the program that saves it here.",
      lineOf((line) => BLOCK.test(line)),
    )
  // A rule about merging may show the markers in a code fence.
  const marker = text.includes("<<<<<<< ") && proseLines(text).find((line) => CONFLICT.test(line))
  if (marker)
    return new ProblemError(
      "It holds a merge conflict. Resolve it.",
      lineOf((line) => line === marker),
    )
  return undefined
}

export function refuseLeftovers(text: string): void {
  const leftover = findLeftover(text)
  if (leftover) throw leftover
}
