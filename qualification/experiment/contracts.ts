import { ContractCatalog } from "../../candidates/contract-view.ts"
import { type Contract, findContract, watchContracts } from "../../candidates/contracts.ts"
import type { View } from "../../candidates/types.ts"
import { withAdditions } from "../../plugin/additions.ts"
import { contractLines } from "../../plugin/contracts/request.ts"
import { brief, offer } from "../../plugin/contracts/words.ts"
import { toLoad } from "../../plugin/load.ts"
import type { Checkout } from "./checkout.ts"
import type { Scope } from "./scoping.ts"

export function contractsIn(folder: string): Contract[] {
  const files = watchContracts(folder)()
  return files.map(({ name }) => findContract(files, name))
}

/** What a contract gives its child, by Waybill's own narrowing. */
export async function shareOf(
  contract: Contract,
  folder: string,
  scope: Scope,
  checkout: Checkout,
  agent: string,
): Promise<View> {
  const world = scope.world(checkout, { agent })
  const narrow = await new ContractCatalog(folder, scope.env).open(contract, world.hostLoaded)
  return narrow(world, await scope.view(folder, checkout, { agent }))
}

/** The block that a context folder owes to an agent. `delegation` is a sub-agent's prompt, and absent for the lead. */
export async function blockDue(
  context: string,
  scope: Scope,
  checkout: Checkout,
  agent: string,
  delegation: string | undefined,
): Promise<string> {
  const files = watchContracts(context)()
  const name = contractLines(delegation ?? "").find(({ isFirst }) => isFirst)?.name
  if (name === undefined || files.length === 0) {
    const view = await scope.view(context, checkout, { agent })
    return toLoad(withAdditions(view, delegation === undefined ? offer(files) : [])).block
  }
  const contract = findContract(files, name)
  return toLoad(withAdditions(await shareOf(contract, context, scope, checkout, agent), brief(contract, true))).block
}
