import type { Command } from "commander"
import { transferRule } from "../../candidates/transfer.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree } from "../../workspace/worktree.ts"
import { cell } from "../rules/show.ts"
import { printJson } from "../terminal.ts"

export function define(command: Command): void {
  command
    .argument("<file>", "a rule or decision in another project")
    .requiredOption("--reason <text>", "why it belongs here; kept in the copy's header")
    .addHelpText(
      "after",
      '\nExample:\n  waybill transfer ../billing/.waybill/context/money.md --reason "We share its ledger"',
    )
    .action((file: string, options: { reason: string; json?: boolean }) => {
      const reason = options.reason.trim()
      if (!reason) throw new UserError("--reason is empty. Say why the rule belongs in this project.")
      const transfer = transferRule(file, findWorktree(process.cwd()), reason)
      if (options.json) return printJson(transfer)
      console.log(cell(`Copied ${transfer.origin} to ${transfer.path}.`))
      console.log("It is labelled as transferred, and is never required. Delete the copy to revoke it.")
    })
}
