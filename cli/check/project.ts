import { faultsOf } from "../../candidates/checks/patterns.ts"
import { contractTexts } from "../../candidates/contracts/briefs.ts"
import { type Contract, ContractError, writeMatcher } from "../../candidates/contracts/files.ts"
import { watchContracts } from "../../candidates/discover/contracts.ts"
import { findLinks } from "../../candidates/parse/links.ts"
import { isRequired } from "../../candidates/parse/rule.ts"
import { matcherOf } from "../../candidates/parse/scope.ts"
import { listingOf } from "../../candidates/select/candidates.ts"
import { judge } from "../../candidates/select/judge.ts"
import { refuseUnusable, unmatched } from "../../candidates/select/narrow.ts"
import type { Listing, RuleSet } from "../../candidates/types.ts"
import { toOpening } from "../../transport/payload.ts"
import { USUAL_CALLER } from "./callers.ts"
import { Calls, type Cost } from "./calls.ts"
import { Names } from "./dead-names.ts"
import { FileMatches } from "./file-matches.ts"
import { type Finding, toFinding } from "./finding.ts"
import { countMatches, type PatternCount } from "./patterns.ts"
import { checkRule } from "./rules.ts"
import { findSimilar } from "./similar.ts"
import { readTeamRules, type TeamRules } from "./team-rules.ts"

export interface CheckedRule extends Pick<Listing, "activation" | "globs" | "tokens"> {
  path: string
  requirement: string
  /** How many tracked files it applies to. Null if it does not go by path. */
  files: number | null
}

/** A project's rules, and what they cost. */
export interface RuleCosts {
  files: number
  budget: number
  rules: CheckedRule[]
  start: Cost
  costliest: Cost
}

export interface Project {
  ruleSet: RuleSet
  costs: RuleCosts
  team: TeamRules
  findings(): Finding[]
  patterns(): PatternCount[]
}

export async function openProject(worktree: string, files: readonly string[], window: number): Promise<Project> {
  const team = await readTeamRules(worktree, files, window)
  const { ruleSet } = team
  const { rules } = ruleSet
  const active = rules.filter(({ gate }) => !gate)
  const matches = new FileMatches(files, active)
  const calls = new Calls(team, files, matches)
  const checked = rules.map((rule): CheckedRule => {
    const { name, activation, globs, requirement, tokens } = listingOf(rule, ruleSet)
    const matched = activation === "paths" ? matches.of(rule).length : null
    return { path: name, activation, requirement: requirement.toLowerCase(), globs, tokens, files: matched }
  })
  const inForce = active.filter(({ dialect }) => dialect.name !== "decision")

  function findings(): Finding[] {
    const all = [
      ...[...ruleSet.problems, ...findLinks(rules).problems].map(toFinding),
      ...watchContracts(worktree)().flatMap((file) =>
        "problem" in file ? toFinding(file.problem.at(file.path)) : checkContract(file.contract, team, files),
      ),
      ...active.flatMap((rule) => faultsOf(rule)).map(toFinding),
      ...calls.stopped(),
      ...calls.reduced(),
      ...inForce.flatMap((rule) => checkRule(worktree, rule, team, matches)),
      ...new Names(worktree, files).findDead(inForce),
      ...findSimilar(inForce.filter(({ activation }) => activation !== "on-request")),
    ]
    // A file that several rules include is met several times.
    return [...new Map(all.map((each) => [`${each.path}:${each.line} ${each.message}`, each])).values()].sort(
      (a, b) => a.severity.localeCompare(b.severity) || a.path.localeCompare(b.path, "en") || a.line - b.line,
    )
  }

  const patterns = (): PatternCount[] => countMatches(worktree, files, active, matches)
  return {
    ruleSet,
    team,
    findings,
    patterns,
    costs: { files: files.length, budget: calls.budget, rules: checked, ...calls.costs() },
  }
}

function checkContract(contract: Contract, { ruleSet, facts }: TeamRules, files: readonly string[]): Finding[] {
  const { path, agent = "general" } = contract
  const warnings = unmatched(contract, ruleSet.rules)
    .filter((glob) => glob.includes("*"))
    .map((glob) =>
      toFinding({
        path,
        severity: "warning",
        message: `It receives "${glob}", which matches no rule. Mend or remove that.`,
      }),
    )
  const written = files.filter(writeMatcher(contract))
  const paths = new Set(ruleSet.rules.filter(isRequired).flatMap((rule) => written.find(matcherOf(rule)) ?? []))
  const bound = { contract: { ...contract, folders: [] }, isDirect: true }
  try {
    const child = { ...facts, ...USUAL_CALLER, agent, paths, bound, additions: contractTexts([], { bound }) }
    const { refusal } = toOpening(judge({ ...ruleSet, brokenSettings: [] }, child))
    refuseUnusable(contract, ruleSet.rules)
    if (refusal)
      throw new ContractError(`Its sub-agent's calls would be stopped: ${refusal.reason}. ${refusal.remedy}.`)
    return warnings
  } catch (error) {
    if (!(error instanceof ContractError)) throw error
    return [...warnings, toFinding({ path, message: error.message.replace(path, "It") })]
  }
}
