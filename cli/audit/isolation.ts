import type { ContractReport } from "../../reconcile/contracts.ts"
import type { Audit } from "../../reconcile/reconcile.ts"
import { cell } from "../items/show.ts"
import { count } from "../terminal.ts"

const MOST_NAMED = 10

/** What an audit found about contracts, for the terminal. Empty when none was in play. */
export function describeIsolation({ contracts = [] }: Audit): string {
  return contracts.map(describeContract).join("\n\n")
}

function named(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : ""
  return cell(names.slice(0, MOST_NAMED).join(", ")) + more
}

function describeContract({
  session,
  contract,
  stopped,
  breaches,
  doubtful,
  unchecked,
  returns,
}: ContractReport): string {
  const findings = [
    stopped > 0 && `Stopped at the boundary: ${count(stopped, "tool call")}.`,
    breaches.length > 0 && `Changed by shell outside \`writes\`: ${named(breaches)}`,
    doubtful.length > 0 && `Changed outside \`writes\` while its shell and another ran at once: ${named(doubtful)}`,
    unchecked && "What its shell changed could not be checked.",
    returns.length === 0 && "No return of its was checked: it failed, or is still running.",
    ...returns.flatMap(({ missing, long, characters }) => [
      missing.length > 0 && `Its return was missing sections: ${named(missing)}`,
      long && `Its return was longer than a page: ${count(characters, "character")}.`,
    ]),
  ].filter((finding) => finding !== false)
  const heading = `Contract ${cell(contract)}, ${cell(session)}:`
  return findings.length === 0 ? `${heading} nothing to flag.` : [heading, ...findings].join("\n  ")
}
