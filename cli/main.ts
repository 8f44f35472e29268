#!/usr/bin/env node
import { Command, CommanderError } from "commander"
import manifest from "../package.json" with { type: "json" }
import { explainDiskError } from "../workspace/disk-errors.ts"
import { UserError } from "../workspace/problem.ts"
import { plain } from "../workspace/text.ts"
import { EXIT } from "./terminal.ts"

type Loader = () => Promise<{ define(command: Command): void }>

// Only the command that was asked for is loaded.
const groups: Record<string, Record<string, [summary: string, load: Loader]>> = {
  "Every day": {
    init: ["Add the plugin to your OpenCode config", () => import("./commands/init.ts")],
    audit: ["Prove that the rules arrived, and say which to mend", () => import("./commands/audit.ts")],
    blame: ["Say which rules the agent had when it wrote a file", () => import("./commands/blame.ts")],
    check: ["Judge a project's rules, with no host or model", () => import("./commands/check.ts")],
  },
  "Looking closer": {
    list: ["List every rule found, with its problems", () => import("./commands/list.ts")],
    preview: ["Show what a call would receive, and its cost", () => import("./commands/preview.ts")],
    why: ["Say why a rule is in or out", () => import("./commands/why.ts")],
    show: ["Count one recorded request by source", () => import("./commands/show.ts")],
  },
  Records: {
    export: ["Send receipts to a file or an OTLP collector", () => import("./commands/export.ts")],
    prune: ["Delete recorded text, keeping the receipts", () => import("./commands/prune.ts")],
    qualify: ["Prove on a real OpenCode that the instrument is alive", () => import("./commands/qualify.ts")],
  },
  "Rules from elsewhere, and sub-agents": {
    transfer: ["Carry a rule in from another project", () => import("./commands/transfer.ts")],
    promote: ["Raise a task's note to a project rule", () => import("./commands/promote.ts")],
    split: ["Check whether two contracts may run apart", () => import("./commands/split.ts")],
  },
  Research: {
    experiment: ["Measure in matched runs whether context helps", () => import("./commands/experiment.ts")],
    compile: ["Run the compiler on one input document", () => import("./commands/compile.ts")],
  },
}

const program = new Command("waybill")
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError("Add --help to see the usage and an example.")
  .addHelpText(
    "after",
    "\nExample:\n  waybill init && opencode && waybill audit\n\nExit codes: 0 pass, 1 fail or refusal, 2 bad usage or input, 3 unproven, 4 a fault of Waybill's own.",
  )
  .exitOverride()

const [first, second] = process.argv.slice(2)
for (const [group, commands] of Object.entries(groups)) {
  program.commandsGroup(`${group}:`)
  for (const [name, [summary, load]] of Object.entries(commands)) {
    const command = program.command(name).description(summary).option("--json", "print the result as JSON")
    if (name === (first === "help" ? second : first)) (await load()).define(command)
  }
}
program.commandsGroup("Help:").helpCommand(true)

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error
})

try {
  await program.parseAsync()
} catch (thrown) {
  const error = explainDiskError(thrown)
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.pass : EXIT.usage
  else if (error instanceof UserError) {
    console.error(`waybill: ${plain(error.message)}`)
    process.exitCode = EXIT.usage
  } else throw error
}
