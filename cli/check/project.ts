import { existsSync } from "node:fs"
import { join } from "node:path"
import { brief } from "../../candidates/contracts/briefs.ts"
import { ContractError, watchContracts, writeMatcher } from "../../candidates/contracts/files.ts"
import { unmatched } from "../../candidates/contracts/narrow.ts"
import { type Inspection, inspect } from "../../candidates/inspection.ts"
import { isRequired } from "../../candidates/parse/item.ts"
import { FileMatches } from "../../candidates/select/file-matches.ts"
import { matcherOf } from "../../candidates/select/path-matches.ts"
import type { Listing } from "../../candidates/types.ts"
import { extend } from "../../transport/additions.ts"
import { toOpening } from "../../transport/payload.ts"
import { askGit } from "../../workspace/git.ts"
import type { Problem } from "../../workspace/problem.ts"
import { UserError } from "../../workspace/problem.ts"
import { USUAL_CALLER } from "./callers.ts"
import { Calls, type Cost } from "./calls.ts"
import type { Finding } from "./finding.ts"
import { checkRule } from "./rules.ts"
import { findSimilar } from "./similar.ts"

export interface CheckedRule extends Pick<Listing, "activation" | "globs" | "tokens"> {
  path: string
  requirement: string
  /** How many tracked files it applies to. Null if it does not go by path. */
  files: number | null
}

/** A project's rules, and what they cost. */
export interface Summary {
  files: number
  budget: number
  rules: CheckedRule[]
  start: Cost
  costliest: Cost
}

export interface Project {
  inspection: Inspection
  summary: Summary
  findings(): Promise<Finding[]>
}

/** Outside git, every file that is not a dependency. */
export async function trackedFiles(worktree: string): Promise<string[]> {
  if (!existsSync(join(worktree, ".git"))) {
    const { globSync } = await import("tinyglobby")
    return globSync("**", {
      cwd: worktree,
      dot: true,
      followSymbolicLinks: false,
      ignore: ["**/node_modules/**", "**/.git/**"],
    }).sort()
  }
  return [...new Set(gitSays(worktree, ["ls-files", "-z"]).split("\0").slice(0, -1))]
}

export function gitSays(...question: Parameters<typeof askGit>): string {
  const { status, stdout, stderr, error } = askGit(...question)
  if (status !== 0) throw new UserError(`git ${question[1][0]} failed: ${error?.message ?? stderr.trim()}`)
  return stdout
}

export async function openProject(worktree: string, files: readonly string[], window: number): Promise<Project> {
  const inspection = await inspect(worktree, files, window)
  const { items, budget } = inspection
  const active = items.filter(({ gate }) => !gate)
  const matches = new FileMatches(files, active)
  const calls = new Calls(inspection, files, matches)
  const rules = items.map((item): CheckedRule => {
    const { name, activation, globs, requirement, tokens } = inspection.listing(item)
    const matched = activation === "paths" ? matches.of(item).length : null
    return { path: name, activation, requirement: requirement.toLowerCase(), globs, tokens, files: matched }
  })
  const inForce = active.filter(({ dialect }) => dialect.name !== "decision")

  async function findings(): Promise<Finding[]> {
    const all = [
      ...inspection.problems.map(toFinding),
      ...(await checkContracts(worktree, inspection, files)),
      ...calls.stopped(),
      ...calls.reduced(),
      ...inForce.flatMap((item) => checkRule(worktree, item, inspection, matches)),
      ...findSimilar(inForce.filter(({ activation }) => activation !== "on-request")),
    ]
    // A file that several rules include is met several times, and a slip in a glob also leaves it without a match.
    const told = new Set<string>()
    const keyOf = ({ path, line, message }: Finding): string =>
      `${path}:${line} ${/matches no file|No tracked file/.test(message) || message}`
    return all
      .filter((finding) => !told.has(keyOf(finding)) && told.add(keyOf(finding)))
      .sort((a, b) => a.severity.localeCompare(b.severity) || a.path.localeCompare(b.path, "en") || a.line - b.line)
  }

  return { inspection, findings, summary: { files: files.length, budget, rules, ...calls.costs() } }
}

function toFinding({ path, line = 1, message, severity }: Problem): Finding {
  return { severity: severity ? "warning" : "error", path, line, message }
}

async function checkContracts(worktree: string, inspection: Inspection, files: readonly string[]): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const file of watchContracts(worktree)()) {
    const { path } = file
    try {
      if ("problem" in file) findings.push(toFinding(file.problem.at(path)))
      else {
        const { contract } = file
        for (const glob of unmatched(contract, inspection.items).filter((each) => each.includes("*")))
          findings.push(
            toFinding({
              path,
              severity: "warning",
              message: `It receives "${glob}", which matches no item. Mend or remove that.`,
            }),
          )
        const written = files.filter(writeMatcher(contract))
        const due = inspection.items.filter((item) => isRequired(item) && written.some(matcherOf(item)))
        const view = await inspection.viewUnder(contract, due, { ...USUAL_CALLER, agent: contract.agent ?? "general" })
        const { refusal } = toOpening(extend(view, brief(contract, true)))
        if (refusal)
          throw new ContractError(`Its sub-agent's calls would be stopped: ${refusal.reason}. ${refusal.remedy}.`)
      }
    } catch (error) {
      if (!(error instanceof ContractError)) throw error
      findings.push(toFinding({ path, message: error.message.replace(path, "It") }))
    }
  }
  return findings
}
