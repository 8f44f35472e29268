import colors from "picocolors"
import type { WorktreeAudit } from "../../qualification/audit.ts"
import { count, plain } from "../terminal.ts"
import { describeReceipts, PAINT } from "./receipts.ts"

export function describeAudit(audit: WorktreeAudit, differences: ReadonlyMap<string, string>): string {
  const { verdict, calls, gaps, instruments, unseen } = audit
  const tally = new Map<string, number>()
  for (const call of calls) tally.set(call.verdict, (tally.get(call.verdict) ?? 0) + 1)
  const counts = [...tally].map(([name, n]) => `${n.toLocaleString("en")} ${name}`).join(", ")
  const headline = `${colors.bold(PAINT[verdict](verdict.toUpperCase()))}  ${count(calls.length, "call")}${counts && `: ${counts}`}`
  const footer = [
    ...unseen.map((what) => `Not seen: ${what}`),
    ...instruments.map(({ host, plugin, qualified }) => {
      const state = qualified ? "qualified" : "not qualified here; run `waybill qualify`"
      return plain(`OpenCode ${host} with Waybill ${plugin}: ${state}.`)
    }),
  ]
  const advice = [...gaps, ...hints(audit)].map(plain).join("\n")
  const ending = calls.length > 0 ? colors.dim(footer.join("\n")) : ""
  return [headline, describeReceipts(calls, differences), advice, ending].filter(Boolean).join("\n\n")
}

function hints({ verdict, calls, gaps }: WorktreeAudit): string[] {
  if (verdict !== "unproven" || gaps.length > 0) return []
  if (calls.length === 0) return ["No model call was made in this selection."]
  if (calls.every((call) => call.verdict === "exempt" || call.verdict === "unsent")) {
    return ["No call carried a block, so there is nothing to prove. `waybill preview` shows which items are in scope."]
  }
  if (calls.some(({ number }) => number === null))
    return ["Check that the plugin loads with `waybill qualify --project`."]
  return calls.every(({ digest }) => digest === null)
    ? ["If the plugin runs with `inject: false`, name the text to look for with --expect."]
    : []
}
