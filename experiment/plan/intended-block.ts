import { contractLines } from "../../candidates/contracts/request.ts"
import { toPayload } from "../../transport/payload.ts"
import type { Checkout } from "./checkout.ts"
import type { Scope } from "./scoping.ts"

/** The block that a context folder owes to an agent. `delegation` is a sub-agent's prompt, and absent for the lead. */
export async function blockDue(
  context: string,
  scope: Scope,
  checkout: Checkout,
  agent: string,
  delegation: string | undefined,
): Promise<string> {
  const name = contractLines(delegation ?? "").find(({ isFirst }) => isFirst)?.name
  const contract = scope.contracts(context).length > 0 ? name : undefined
  return toPayload(await scope.view(context, checkout, { agent, isChild: delegation !== undefined }, contract)).bundle
    .block
}
