import { readFileSync, statSync } from "node:fs"
import type { Command } from "commander"
import { auditWorktree } from "../../qualification/audit.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { differenceOf } from "../audit/difference.ts"
import { defineSelection, type SelectionFlags, toAuditOptions } from "../audit/selection.ts"
import { describeAudit } from "../audit/summary.ts"
import { EXIT, printJson } from "../terminal.ts"

interface Flags extends SelectionFlags {
  expect?: string
  json?: boolean
}

export function define(command: Command): void {
  defineSelection(command)
    .option("--expect <text-or-file>", "prove the delivery of this text, or this file's, instead of Waybill's block")
    .addHelpText(
      "after",
      "\nExamples:\n  waybill audit\n  waybill audit --all --since 7d\n  waybill audit --expect AGENTS.md",
    )
    .action(async (session: string | undefined, flags: Flags) => {
      const differences = new Map<string, string>()
      const onCall = ({ receipt, due, found }: Examined): void => {
        if (due && found !== undefined) differences.set(receipt.id, differenceOf(due.text, found))
      }
      const expect = flags.expect === undefined ? undefined : expectedText(flags.expect)
      const audit = await auditWorktree({ ...(await toAuditOptions(session, flags)), expect, onCall })
      if (flags.json) printJson(audit)
      else console.log(describeAudit(audit, differences))
      process.exitCode = EXIT[audit.verdict]
    })
}

const LARGEST = 2e6

function expectedText(given: string): string {
  const file = given.length < 255 && !given.includes("\n") ? statSync(given, { throwIfNoEntry: false }) : undefined
  if (!file && /^\S+\.(md|mdc|txt)$/i.test(given)) throw new Error(`--expect: there is no file ${given}.`)
  if (file && file.size > LARGEST) throw new Error(`--expect: ${given} is larger than 2 MB.`)
  const text = file?.isFile() ? new TextDecoder().decode(readFileSync(given)) : given
  if (text.trim() === "") throw new Error("--expect: the text is empty, so there is nothing to look for.")
  return text
}
