import type { Addition, OpenContract, World } from "../../../candidates/types.ts"

/** What contracts know of one session. Its binding is in the records, so losing this loses no binding. */
export class ContractState {
  /** Of a child: the contract as its delegation began. The child cannot loosen it by changing the file. */
  contract: OpenContract | undefined
  /** Of a parent: the delegations of its current step, by tool call, each with its contract if it has one. */
  readonly delegations = new Map<string, OpenContract | undefined>()
  /** For the rest of a parent's turn: what changed while the children ran that failed, and so have no return. */
  alerts: Addition[] = []
  hostLoaded: World["hostLoaded"] = []
}
