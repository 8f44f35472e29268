import type { Command } from "commander"
import { neverDue, type RuleAccount } from "../../audit/rules.ts"
import { isRule, roughTokens } from "../../records/format.ts"
import { explainAll } from "../../transport/explain.ts"
import { toOpening } from "../../transport/payload.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { differenceOf } from "../audit/difference.ts"
import { readExpected } from "../audit/expected.ts"
import { openPage } from "../audit/page/page.ts"
import { type AuditReport, gatherReport } from "../audit/report.ts"
import { defineSelection, type SelectionFlags, toAuditOptions } from "../audit/selection.ts"
import { describeAudit } from "../audit/summary.ts"
import { ESTIMATED, ROUGH } from "../audit/words.ts"
import { writePrivately } from "../output.ts"
import { openPreview } from "../rules/world.ts"
import { EXIT, printJson } from "../terminal.ts"

interface Flags extends SelectionFlags {
  expect?: string
  html?: string
  withText?: boolean
  json?: boolean
}

export function define(command: Command): void {
  defineSelection(command)
    .option("--expect <text-or-file>", "prove the delivery of this text, or this file's, instead of Waybill's block")
    .option("--html <file>", "also write the audit as one page, which is fit for sharing")
    .option("--with-text", "put the conversation's text into that page")
    .addHelpText(
      "after",
      "\nExamples:\n  waybill audit\n  waybill audit --all --since 7d\n  waybill audit --expect AGENTS.md\n  waybill audit --html audit.html",
    )
    .action(async (session: string | undefined, flags: Flags) => {
      const { html, withText = false } = flags
      if (withText && !html) throw new UserError("--with-text adds text to a page. Name one with --html FILE.")
      const expect = flags.expect === undefined ? undefined : await readExpected(flags.expect)
      const options = { ...(await toAuditOptions(session, flags)), expect: expect?.text }
      const page = html ? openPage({ withText, expects: expect !== undefined }) : undefined
      const [countTokens, estimate] = page ? [await loadTokenizer(), ESTIMATED] : [roughTokens, ROUGH]

      const differences = new Map<string, string>()
      const advice = new Map<string, string | undefined>()
      const report = await gatherReport(options, countTokens, (examined, cost) => {
        const { receipt, altered } = examined
        if (altered) differences.set(receipt.id, differenceOf(altered))
        if (expect) advice.set(receipt.id, expect.advise(examined))
        page?.add(examined, cost)
      })
      if (expect) for (const call of report.calls) call.advice = advice.get(call.id)
      else if (flags.all && report.calls.length > 0) report.rules.push(...(await rulesNeverSeen(report)))
      if (html && page) writePrivately(html, [page.render(report)])
      if (flags.json) printJson({ ...report, cacheBreakTokens: estimate })
      else
        console.log(
          describeAudit(report, { differences, estimate, all: flags.all === true }) +
            (html ? `\n\nWrote ${plain(html)}.` : ""),
        )
      process.exitCode = EXIT[report.verdict]
    })
}

/** A rule in a folder that no session has touched is in none of their records. */
async function rulesNeverSeen({ rules }: AuditReport): Promise<RuleAccount[]> {
  const { view } = await openPreview({}, "survey")
  const seen = new Set(rules.map(({ item }) => item))
  return explainAll(toOpening(view, "").bundle.trace).flatMap(({ item, outcome }) =>
    seen.has(item) || !isRule(item, view) || outcome === "host-loaded" || outcome === "duplicate" ? [] : neverDue(item),
  )
}
