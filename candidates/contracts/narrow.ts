import { oneLine } from "../../workspace/text.ts"
import { gate } from "../parse/gates.ts"
import { type Item, isRequired, ruleName } from "../parse/item.ts"
import { findLinks, groupOf } from "../select/links.ts"
import type { ItemSet } from "../select/view.ts"
import { type Contract, ContractError, itemMatcher } from "./files.ts"

type Test = (item: Item) => boolean

/** The items as a child under this contract may be given them. Throws a ContractError if it cannot be kept. */
export function narrow(itemSet: ItemSet, contract: Contract): ItemSet {
  const [isWithheld, isReceived] = [contract.withholds, contract.receives]
    .map(itemMatcher)
    .map((matches) => (item: Item) => matches(item.name) || matches(ruleName(item))) as [Test, Test]
  const wanted = new Set(itemSet.items.filter((item) => isReceived(item) && !isWithheld(item)))
  const due = withCompanions([...itemSet.items.filter(isRequired), ...wanted], itemSet)
  const isSentByHost = ({ name }: Item): boolean => itemSet.hostFiles.some((file) => file.name === name && !file.isLate)
  const clash = itemSet.items.find((item) => isWithheld(item) && (due.has(item) || isSentByHost(item)))
  if (clash) {
    const why = isRequired(clash)
      ? "is required"
      : due.has(clash)
        ? "another of its items needs"
        : "OpenCode itself sends"
    throw new ContractError(`${contract.path} withholds ${clash.name}, which ${why}. Take it out of \`withholds\`.`)
  }
  const companions = withCompanions([...wanted], itemSet)
  const items = itemSet.items.map((item): Item => {
    if (wanted.has(item) && !isSentByHost(item) && item.gate?.code !== "masked") return handOver(item)
    if (companions.has(item)) return { ...item, handedOver: true }
    if (due.has(item) || item.gate) return item
    return { ...item, gate: gate(isWithheld(item) ? "contract_withholds" : "contract_omits", contract.name) }
  })
  return { ...itemSet, items, links: findLinks(items) }
}

/** A constraint that silently lost its place to the budget would be a broken contract, so each is required. */
function handOver(item: Item): Item {
  const activation = item.activation === "on-request" ? "always" : item.activation
  return { ...item, activation, requirement: isRequired(item) ? item.requirement : "REQUIRED", handedOver: true }
}

/** These items, with all that they depend on and the other members of their groups. */
function withCompanions(items: readonly Item[], { items: all, links }: ItemSet): Set<Item> {
  const due = new Set(items)
  const groups = new Set<string>()
  for (const item of due) {
    for (const needed of links.dependencies.get(item) ?? []) due.add(needed)
    const group = groupOf(item)
    if (!group || groups.has(group)) continue
    groups.add(group)
    for (const member of all) if (groupOf(member) === group) due.add(member)
  }
  return due
}

/** A mistyped name would leave the child without a constraint. */
export function refuseUnusable(contract: Contract, items: readonly Item[]): void {
  const { path, body } = contract
  if (!body) throw new ContractError(`${path} has no objective. Write it below the header.`)
  const name = unmatched(contract, items).find((pattern) => !pattern.includes("*"))
  if (name)
    throw new ContractError(
      `${path} receives "${oneLine(name, 200)}", which is no item. \`waybill list\` has their names.`,
    )
}

/** The entries of `receives` that name no item. */
export function unmatched({ receives }: Contract, items: readonly Item[]): string[] {
  return receives.filter((pattern) => {
    const matches = itemMatcher([pattern])
    return !pattern.startsWith("!") && !items.some((item) => matches(item.name) || matches(ruleName(item)))
  })
}
