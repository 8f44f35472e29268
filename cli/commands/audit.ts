import type { Command } from "commander"
import { roughTokens } from "../../records/format.ts"
import { Disk, readText } from "../../workspace/disk.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { differenceOf } from "../audit/difference.ts"
import { gatherReport } from "../audit/report.ts"
import { defineSelection, type SelectionFlags, toAuditOptions } from "../audit/selection.ts"
import { describeAudit } from "../audit/summary.ts"
import { ESTIMATED, ROUGH } from "../audit/words.ts"
import { writePrivately } from "../output.ts"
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
      if (withText && !html) throw new Error("--with-text adds text to a page. Name one with --html FILE.")
      const expect = flags.expect === undefined ? undefined : expectedText(flags.expect)
      const options = { ...(await toAuditOptions(session, flags)), expect }
      const page = html
        ? (await import("../audit/page/page.ts")).openPage({ withText, expects: expect !== undefined })
        : undefined
      const [countTokens, estimate] = page ? [await loadTokenizer(), ESTIMATED] : [roughTokens, ROUGH]

      const differences = new Map<string, string>()
      const report = await gatherReport(options, countTokens, (examined, cost) => {
        const { receipt, altered } = examined
        if (altered) differences.set(receipt.id, differenceOf(altered))
        page?.add(examined, cost)
      })
      if (html && page) writePrivately(html, [page.render(report)])
      if (flags.json) printJson({ ...report, cacheBreakTokens: estimate })
      else console.log(describeAudit(report, differences, estimate) + (html ? `\n\nWrote ${plain(html)}.` : ""))
      process.exitCode = EXIT[report.verdict]
    })
}

function expectedText(given: string): string {
  const stamp = new Disk().stamp(given)
  if (!stamp && /^\S+\.(md|mdc|txt)$/i.test(given)) throw new Error(`--expect: there is no file ${given}.`)
  let text = given
  try {
    if (stamp?.kind === "file") text = readText(given, stamp)
  } catch (error) {
    throw new Error(`--expect ${given}: ${(error as Error).message}`)
  }
  if (text.trim() === "") throw new Error("--expect: the text is empty, so there is nothing to look for.")
  return text
}
