import { type Command, Option } from "commander"
import { roughTokens } from "../../records/format.ts"
import { UserError } from "../../workspace/problem.ts"
import { plain } from "../../workspace/text.ts"
import { loadTokenizer } from "../../workspace/tokenizer.ts"
import { rulesToMend } from "../audit/concerns.ts"
import { differenceOf } from "../audit/difference.ts"
import { readExpected } from "../audit/expected.ts"
import { reportFromExports } from "../audit/from-exports.ts"
import { openPage } from "../audit/page/page.ts"
import { gatherReport } from "../audit/report.ts"
import { defineSelection, type SelectionFlags, toAuditOptions } from "../audit/selection.ts"
import { describeAudit } from "../audit/summary.ts"
import { withTodaysRules } from "../audit/today.ts"
import type { AuditReport } from "../audit/types.ts"
import { ESTIMATED, ROUGH } from "../audit/words.ts"
import { refuseForeignFile, writePrivately } from "../output.ts"
import { EXIT, printJson } from "../terminal.ts"

interface Flags extends SelectionFlags {
  from?: string[]
  calls?: boolean
  expect?: string
  html?: string
  withFiles?: boolean
  withText?: boolean
  json?: boolean
}

const EXAMPLES = ["", "--all --since 7d --html week.html", "--from exports/*.jsonl", "--expect AGENTS.md"]

export function define(command: Command): void {
  const fromRecords = ["expect", "withFiles", "withText", "host", "recordsOnly"]
  defineSelection(command)
    .addOption(
      new Option("--from <files...>", "judge these exports together, instead of this machine's records").conflicts(
        fromRecords,
      ),
    )
    .option("--calls", "with --all or --from, list every call too")
    .option("--expect <text-or-file>", "prove the delivery of this text, or this file's, instead of Waybill's block")
    .option("--html <file>", "also write the audit as one page, which is fit for sharing")
    .option("--with-files", "name in that page the files that the agent read and wrote")
    .option("--with-text", "put those names and the conversation's text into that page")
    .addHelpText("after", `\nExamples:${EXAMPLES.map((flags) => `\n  waybill audit ${flags}`.trimEnd()).join("")}`)
    .action(async (session: string | undefined, flags: Flags) => {
      const { html, from, withText = false, withFiles = withText } = flags
      if (withFiles && !html)
        throw new UserError(`--with-${withText ? "text" : "files"} adds to a page. Name one with --html FILE.`)
      if (from && session) throw new UserError("Give a session or --from, not both.")
      if (html) refuseForeignFile(html)
      const page = html ? openPage({ withFiles, withText, expects: flags.expect !== undefined }) : undefined
      const differences = new Map<string, string>()
      const report = from
        ? await reportFromExports(from, await toAuditOptions(undefined, flags))
        : await reportFromRecords(session, flags, differences, page)
      const estimate = page && !from ? ESTIMATED : ROUGH
      if (html && page) writePrivately(html, [page.render(report)])
      const isWide = flags.all === true || from !== undefined
      const wrote = html ? `\n\nWrote ${plain(html)}.` : ""
      if (flags.json) printJson({ ...report, mend: rulesToMend(report), cacheBreakTokens: estimate })
      else
        console.log(
          describeAudit(report, { differences, estimate, isWide, listsCalls: flags.calls ?? !isWide }) + wrote,
        )
      process.exitCode = EXIT[report.verdict]
    })
}

/** Puts the diff of each altered block into `differences`. */
async function reportFromRecords(
  session: string | undefined,
  flags: Flags,
  differences: Map<string, string>,
  page: ReturnType<typeof openPage> | undefined,
): Promise<AuditReport> {
  const expect = flags.expect === undefined ? undefined : await readExpected(flags.expect)
  const options = { ...(await toAuditOptions(session, flags)), expect: expect?.text }
  const report = await gatherReport(options, page ? await loadTokenizer() : roughTokens, (examined, cost) => {
    const { receipt, altered } = examined
    if (altered) differences.set(receipt.id, differenceOf(altered))
    if (expect) Object.assign(receipt, { advice: expect.advise(examined) })
    page?.add(examined, cost)
  })
  const looksAtFiles = !expect && (flags.all || page) && report.calls.length > 0
  return looksAtFiles ? { ...report, rules: await withTodaysRules(report.rules) } : report
}
