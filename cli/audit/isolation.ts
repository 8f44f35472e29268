import type { ContractReport } from "../../reconcile/contract-report.ts"
import type { Audit } from "../../reconcile/reconcile.ts"
import type { ThreadReport } from "../../reconcile/thread-report.ts"
import { listFew, sumOf } from "../../workspace/lists.ts"
import { cell } from "../rules/show.ts"
import { count } from "../terminal.ts"
import { countEach, figure, someFiles } from "./words.ts"

/** What an audit found about contracts and threads, for the terminal. Empty when neither was in play. */
export function describeIsolation({ contracts = [], threads, calls }: Audit): string {
  return [...contracts.map(describeContract), ...(threads ? [describeThreads(threads, calls)] : [])].join("\n\n")
}

function describeThreads(
  { calls, proven, raw, missed, net, share, routers }: ThreadReport,
  receipts: Audit["calls"],
): string {
  const whole = (why: string): number => receipts.filter(({ threads }) => threads?.whole === why).length
  const outcomes = countEach(routers.map(({ outcome }) => outcome))
  const models = cell(listFew([...new Set(routers.map(({ model }) => model))], 10))
  const asked = sumOf(routers, ({ tokens }) => tokens)
  return [
    calls === 0
      ? "Threads: no call had another thread to leave out."
      : `Threads: other threads were proven absent from ${proven} of ${count(calls, "call")} that left them out.`,
    whole("unassigned") > 0 &&
      `The whole history went in ${count(whole("unassigned"), "call")} whose turn had no thread.`,
    whole("crowded") > 0 &&
      `The whole history went in ${count(whole("crowded"), "call")} near the size that is compacted.`,
    calls > 0 && `Tokens saved, raw: ~${figure(raw)}. Switches kept a cache from serving ~${figure(missed)}.`,
    calls > 0 &&
      `Saved after cache misses: ~${figure(net)} tokens at full price, or ${Math.round(100 * share)}% of the input's cost.`,
    routers.length > 0 &&
      `Router: ${count(routers.length, "call")} to ${models} (${outcomes}), ~${count(asked, "token")} asked.`,
  ]
    .filter((line) => line !== false)
    .join("\n  ")
}

function describeContract(report: ContractReport): string {
  const findings = contractFindings(report).map(cell)
  const heading = `Contract ${cell(report.contract)}, ${cell(report.session)}:`
  return findings.length === 0 ? `${heading} nothing to flag.` : [heading, ...findings].join("\n  ")
}

export function contractFindings({ stopped, breaches, others, unchecked, returns }: ContractReport): string[] {
  return [
    stopped > 0 && `Stopped at the boundary: ${count(stopped, "tool call")}.`,
    breaches.length > 0 && `Changed while it ran, outside \`writes\`: ${someFiles(breaches, 10)}`,
    breaches.length > 0 && (others.length > 0 ? `Also running: ${listFew(others, 10)}` : "No other agent was running."),
    unchecked && "What its shell changed could not be checked.",
    returns.length === 0 && "No return of its was checked: it failed, or is still running.",
    ...returns.flatMap(({ missing, long, characters }) => [
      missing.length > 0 && `Its return was missing sections: ${listFew(missing, 10)}`,
      long && `Its return was longer than a page: ${count(characters, "character")}.`,
    ]),
  ].filter((finding) => finding !== false)
}
