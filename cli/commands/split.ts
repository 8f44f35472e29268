import { basename, dirname, join, relative } from "node:path"
import type { Command } from "commander"
import { openCatalog } from "../../candidates/catalog.ts"
import { wordsOf } from "../../candidates/contracts/briefs.ts"
import { type Contract, findContract } from "../../candidates/contracts/files.ts"
import { findOverlaps } from "../../candidates/contracts/overlap.ts"
import { watchContracts } from "../../candidates/discover/contracts.ts"
import { hostFiles } from "../../workspace/opencode/instructions.ts"
import { UserError } from "../../workspace/problem.ts"
import { findWorktree, realPath } from "../../workspace/worktree.ts"
import { cell } from "../rules/show.ts"
import { EXIT, printJson } from "../terminal.ts"

/** More sections than this do not fit the page that a return is allowed. */
const MOST_SECTIONS = 6

type Pair = readonly [Contract, Contract]

export function define(command: Command): void {
  command
    .argument("<a>", "a contract's name")
    .argument("<b>", "another")
    .addHelpText("after", "\nExample:\n  waybill split api client")
    .action(async (a: string, b: string, options: { json?: boolean }) => {
      const directory = realPath(process.cwd())
      const worktree = findWorktree(directory)
      const files = watchContracts(worktree)()
      const pair: Pair = [findContract(files, a), findContract(files, b)]
      if (pair[0] === pair[1]) throw new UserError("Both names mean the same contract. Name two.")

      const checks = Object.entries({
        "disjoint write sets": sharedWrites(worktree, pair),
        "a small stated return": pair.flatMap(largeReturn),
        "no open shared decision": sharedDecisions(pair),
        "a complete contract": [...pair.flatMap(omissions), ...(await unkeepable(directory, worktree, pair))],
      }).map(([name, problems]) => ({ name, ok: problems.length === 0, problems }))
      const ok = checks.every((check) => check.ok)
      const commands = ok ? worktreeCommands(directory, worktree, pair) : []
      process.exitCode = ok ? EXIT.pass : EXIT.fail
      if (options.json) return printJson({ ok, checks, commands })

      for (const { name, ok, problems } of checks)
        console.log([`${ok ? "ok    " : "FAILS "} ${name}`, ...problems.map(cell)].join("\n         "))
      const names = cell(`${pair[0].name} and ${pair[1].name}`)
      if (!ok) return console.log(`\n${names} may not run apart. Mend the contracts, or run them as one task.`)
      if (pair.every(({ openDecisions }) => openDecisions.length > 0))
        console.log("\nBoth leave decisions open. Only their wording was compared: check that none is the same one.")
      console.log(`\n${names} may run apart. Commit .waybill/, then:\n\n${commands.map(cell).join("\n")}`)
      console.log("\nStart OpenCode in each, and ask it to delegate under that worktree's contract.")
    })
}

function sharedWrites(worktree: string, [a, b]: Pair): string[] {
  return findOverlaps(worktree, a.writes ?? [], b.writes ?? []).map(
    ([first, second]) => `${a.name} writes ${first} and ${b.name} writes ${second}, which can overlap.`,
  )
}

function largeReturn({ name, returns = [] }: Contract): string[] {
  if (returns.length === 0) return [`${name} states no return. Name its sections in \`returns\`.`]
  return returns.length > MOST_SECTIONS ? [`${name} returns ${returns.length} sections. Keep to ${MOST_SECTIONS}.`] : []
}

function sharedDecisions([a, b]: Pair): string[] {
  const theirs = new Set(b.openDecisions.map((decision) => wordsOf(decision).join()))
  return a.openDecisions
    .filter((decision) => theirs.has(wordsOf(decision).join()))
    .map((decision) => `Both leave "${decision}" open. Close it, and write it in both bodies.`)
}

function omissions({ name, body, agent, writes }: Contract): string[] {
  return Object.entries({ "objective below its header": body, "`agent`": agent, "`writes`": writes }).flatMap(
    ([part, given]) => (given ? [] : `${name} has no ${part}.`),
  )
}

async function unkeepable(directory: string, worktree: string, pair: Pair): Promise<string[]> {
  const catalog = openCatalog({ worktree })
  const hostLoaded = hostFiles(directory, worktree, process.env)
  const opened = await Promise.allSettled(pair.map((contract) => catalog.open(contract, hostLoaded)))
  return opened.flatMap((each) => (each.status === "rejected" ? (each.reason as Error).message : []))
}

function worktreeCommands(directory: string, worktree: string, pair: Pair): string[] {
  const slugs = pair.map(({ name }) => name.replace(/[^\p{L}\p{N}_-]+/gu, "-"))
  return slugs.map((own, at) => {
    const slug = slugs[0]?.toLowerCase() === slugs[1]?.toLowerCase() ? `${own}-${at + 1}` : own
    const folder = relative(directory, join(dirname(worktree), `${basename(worktree)}-${slug}`))
    return `git worktree add -b ${quoted(`contract/${slug}`)} ${quoted(folder)}`
  })
}

function quoted(word: string): string {
  return /^[\p{L}\p{N}_./-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
