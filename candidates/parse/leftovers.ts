import { ProblemError } from "../../workspace/problem.ts"
import { proseLines } from "./markdown.ts"

const BLOCK = /\[waybill v1 begin [\da-f]{32}\]/
const CONFLICT = /^(?:<{7}|>{7}) \S/

/** Throws for what another program has left in a rule, and no person meant for the model. */
export function refuseLeftovers(text: string): void {
  const lineOf = (isIt: (line: string) => boolean): number => text.split("\n").findIndex(isIt) + 1
  if (BLOCK.test(text))
    throw new ProblemError(
      "It holds a block that Waybill sent, so it was left out. Remove the block, or stop the program that saves it here.",
      lineOf((line) => BLOCK.test(line)),
    )
  // A rule about merging may show the markers in a code fence.
  const marker = text.includes("<<<<<<< ") && proseLines(text).find((line) => CONFLICT.test(line))
  if (marker)
    throw new ProblemError(
      "It holds a merge conflict, so it was left out. Resolve it.",
      lineOf((line) => line === marker),
    )
}
