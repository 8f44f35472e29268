import type { Command } from "commander"
import { roughTokens } from "../../records/format.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { toLines } from "../audit/export-file.ts"
import { originOf } from "../audit/origin.ts"
import { type CallText, forSharing, gatherReport, textOfCall } from "../audit/report.ts"
import { defineSelection, type SelectionFlags, toAuditOptions } from "../audit/selection.ts"
import { headline } from "../audit/summary.ts"
import { withTodaysRules } from "../audit/today.ts"
import { writePrivately } from "../output.ts"
import { cell } from "../rules/show.ts"
import { count, toJson } from "../terminal.ts"

interface Flags extends SelectionFlags {
  out?: string
  otlp?: string | true
  withFiles?: boolean
  withText?: boolean
  json?: boolean
}

export function define(command: Command): void {
  defineSelection(command)
    .option("--out <file>", "write JSON Lines to this file, or with - to standard output")
    .option("--otlp [url]", "send spans to this OTLP/HTTP collector (default: `export.otlp` in your own config)")
    .option("--with-files", "name the files that the agent read and wrote")
    .option("--with-text", "include the conversation's text")
    .addHelpText(
      "after",
      "\nExamples:\n  waybill export --all --since 7d --out receipts.jsonl\n  waybill export --otlp http://localhost:4318",
    )
    .action(async (session: string | undefined, flags: Flags) => {
      const { out, otlp, withText } = flags
      if (!out && otlp === undefined)
        throw new UserError("Say where the receipts go: --out FILE, --out - or --otlp URL.")
      const options = await toAuditOptions(session, flags)
      const collector = otlp === undefined ? undefined : (await import("../audit/collector.ts")).openCollector(otlp)

      const texts = new Map<string, CallText>()
      const whole = await gatherReport(options, roughTokens, (examined, cost) => {
        if (withText) texts.set(examined.receipt.id, textOfCall(examined, cost))
      })
      if (flags.all && whole.calls.length > 0) whole.rules = await withTodaysRules(whole.rules)
      const [report, origin] = [
        withText ? whole : forSharing(whole, flags.withFiles),
        originOf(findWorktree(process.cwd())),
      ]
      if (out === "-") for (const line of toLines(report, origin, texts)) process.stdout.write(line)
      else if (out) writePrivately(out, toLines(report, origin, texts))
      await collector?.send(report, origin, texts)

      const { verdict, calls, gaps } = report
      const to = [out === "-" ? "standard output" : out, collector?.name].filter((place) => place !== undefined)
      const done = `Exported ${count(calls.length, "receipt")}${withText ? ", with text," : ""} to ${to.join(" and ")}.`
      const say = out === "-" ? console.error : console.log
      if (flags.json) say(toJson({ verdict, receipts: calls.length, gaps, to }, 2))
      else say([headline(report), ...[...gaps, done].map(cell)].join("\n"))
    })
}
