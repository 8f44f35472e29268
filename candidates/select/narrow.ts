import { oneLine } from "../../workspace/text.ts"
import { type Contract, ContractError, ruleMatcher } from "../contracts/files.ts"
import { gate } from "../parse/gates.ts"
import { withCompanions } from "../parse/links.ts"
import { isRequired, ownerName, type Rule } from "../parse/rule.ts"
import type { RuleSet } from "../types.ts"

type Test = (rule: Rule) => boolean

/** The rules as a child under this contract may be given them. Throws a ContractError if it cannot be kept. */
export function narrow(ruleSet: RuleSet, contract: Contract): RuleSet {
  const [isWithheld, isReceived] = [contract.withholds, contract.receives]
    .map(ruleMatcher)
    .map((matches) => (rule: Rule) => matches(rule.name) || matches(ownerName(rule))) as [Test, Test]
  const wanted = new Set(ruleSet.rules.filter((rule) => isReceived(rule) && !isWithheld(rule)))
  const due = withCompanions([...ruleSet.rules.filter(isRequired), ...wanted], ruleSet.rules)
  const isSentByHost = ({ name }: Rule): boolean =>
    ruleSet.hostFiles.some((file) => file.name === name && !file.sentBefore)
  const clash = ruleSet.rules.find((rule) => isWithheld(rule) && (due.has(rule) || isSentByHost(rule)))
  if (clash) {
    const why = isRequired(clash)
      ? "is required"
      : due.has(clash)
        ? "another of its rules needs"
        : "OpenCode itself sends"
    throw new ContractError(`${contract.path} withholds ${clash.name}, which ${why}. Take it out of \`withholds\`.`)
  }
  const companions = withCompanions([...wanted], ruleSet.rules)
  const rules = ruleSet.rules.map((rule): Rule => {
    if (wanted.has(rule) && !isSentByHost(rule) && rule.gate?.code !== "masked") return handOver(rule)
    if (companions.has(rule)) return { ...rule, handedOver: true }
    if (due.has(rule) || rule.gate) return rule
    return { ...rule, gate: gate(isWithheld(rule) ? "contract_withholds" : "contract_omits", contract.name) }
  })
  return { ...ruleSet, rules }
}

/** A constraint that silently lost its place to the budget would be a broken contract, so each is required. */
function handOver(rule: Rule): Rule {
  const activation = rule.activation === "on-request" ? "always" : rule.activation
  const gate = rule.gate?.code === "disabled_by_user" ? undefined : rule.gate
  return { ...rule, gate, activation, requirement: isRequired(rule) ? rule.requirement : "REQUIRED", handedOver: true }
}

/** A mistyped name would leave the child without a constraint. */
export function refuseUnusable(contract: Contract, rules: readonly Rule[]): void {
  const { path, body } = contract
  if (!body) throw new ContractError(`${path} has no objective. Write it below the header.`)
  const name = unmatched(contract, rules).find((pattern) => !pattern.includes("*"))
  if (name)
    throw new ContractError(
      `${path} receives "${oneLine(name, 200)}", which is no rule. \`waybill list\` has their names.`,
    )
}

/** The entries of `receives` that name no rule. */
export function unmatched({ receives }: Contract, rules: readonly Rule[]): string[] {
  return receives.filter((pattern) => {
    const matches = ruleMatcher([pattern])
    return !pattern.startsWith("!") && !rules.some((rule) => matches(rule.name) || matches(ownerName(rule)))
  })
}
