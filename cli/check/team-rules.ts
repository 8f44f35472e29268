import { firstWorld } from "../../candidates/catalog.ts"
import { watchDiskFacts } from "../../candidates/discover/disk-facts.ts"
import { Inventory } from "../../candidates/discover/inventory.ts"
import { foldersWithRulesAmong } from "../../candidates/discover/subfolders.ts"
import { isRequired } from "../../candidates/parse/rule.ts"
import type { Facts, RuleSet } from "../../candidates/types.ts"

/** A project's rules as its whole team has them, and the facts that all the calls which `check` tries have in common. */
export interface TeamRules {
  ruleSet: RuleSet
  facts: Facts
}

/** `files` are the project's, by which its subfolders' rules are found. */
export async function readTeamRules(worktree: string, files: readonly string[], window: number): Promise<TeamRules> {
  const reach = { folders: foldersWithRulesAmong(files), isWhole: true }
  const ruleSet = await new Inventory({ worktree, withoutUser: true }).read(reach, [{ path: `${worktree}/AGENTS.md` }])
  const required = ruleSet.rules.filter(isRequired)
  // A session may meet any condition, and OpenCode may leave a subfolder's AGENTS.md to us. Both matter if they can stop it.
  const world = firstWorld({
    window,
    earlier: new Set(required.map(({ name }) => name)),
    tools: required.flatMap(({ conditions }) => conditions?.tools ?? []),
    opened: new Set(["", ...required.map(({ base }) => base)]),
  })
  // Each user names their own audience.
  const settings = { ...ruleSet.settings, audience: ruleSet.settings.audience ?? [] }
  const facts = { ...world, ...watchDiskFacts(worktree)(ruleSet.rules, world), onlyNestedRules: false }
  return { ruleSet: { ...ruleSet, settings }, facts }
}
