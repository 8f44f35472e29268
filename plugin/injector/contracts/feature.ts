import { ContractError } from "../../../candidates/contracts/files.ts"
import { CONTRACT_NOT_APPLIED } from "../../../transport/payload.ts"
import { lazy } from "../../../workspace/lazy.ts"
import { Stop } from "../../context.ts"
import { promptOf } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import type { ContractEnforcer } from "./enforcer.ts"

function bind(session: Session, binding: Session["binding"]): void {
  session.binding = binding
  session.recordBinding()
}

export function explainContractError(error: unknown, { report }: Core): string {
  if (error instanceof ContractError) return error.message
  report(error)
  return "It could not check the contract. Its log says why."
}

/** Joins contracts to the injector. The enforcer is loaded only where a contract exists, binds or is required. */
export function contractsFeature(core: Core): Feature {
  let loaded: ContractEnforcer | undefined
  const load = lazy(async () => {
    loaded = new (await import("./enforcer.ts")).ContractEnforcer(core)
    return loaded
  })
  async function enforcerFor(session: Session, isDelegated: boolean): Promise<ContractEnforcer | undefined> {
    const isNeeded = loaded || session.binding || core.catalog.contracts().length > 0
    return isNeeded || (isDelegated && (await core.catalog.settings()).require_contract.length > 0) ? load() : undefined
  }

  /** Trouble of ours breaks no turn, except where going on could leave a contract's child unbound. */
  const stopTool =
    (lead: string) =>
    (error: unknown): never => {
      throw error instanceof Stop ? error : new Stop(`${lead} ${explainContractError(error, core)}`)
    }
  const stopCall = (error: unknown): never => {
    if (error instanceof Stop) throw error
    core.tell(explainContractError(error, core))
    throw new Stop(CONTRACT_NOT_APPLIED)
  }

  return {
    async onOpen(session, earlier) {
      const { parent } = session.facts
      const bound = earlier?.journals.flatMap(({ records }) => records).findLast((each) => each.type === "contract")
      const above = parent && !bound ? (await core.session(parent).catch(stopCall)).binding : undefined
      if (above) bind(session, above)
      else if (bound?.child && earlier?.isOwn)
        session.binding = { name: bound.name, session: bound.child, message: bound.message }
      else if (bound?.child) bind(session, { name: bound.name, session: session.id })
    },

    // A sub-agent is bound by its own first prompt, so that siblings which start at once cannot be mixed up.
    async onHistory(session, { messages, fresh }, { purpose }) {
      const { id, facts, binding } = session
      const loading = enforcerFor(session, facts.parent !== undefined)
      const enforcer = await (facts.parent ? loading.catch(stopCall) : loading)
      const [first, second] = facts.parent ? messages.filter((message) => message.id) : []
      const isUndone =
        binding?.session === id && binding.message !== undefined && binding.message !== first?.id && !second
      if (enforcer && first?.kind === "prompt" && fresh.includes(first) && (!binding || isUndone)) {
        const name = await enforcer.contractOf(session, promptOf(first), !second).catch(stopCall)
        if (name !== undefined || isUndone)
          bind(session, name === undefined ? undefined : { name, session: id, message: first.id })
      }
      if (purpose === "step")
        await enforcer?.onStep(
          session,
          fresh.some(({ kind }) => kind === "prompt"),
        )
    },

    contribute: async (session, world) => (session.binding ? await load() : loaded)?.contribute(session, world),

    async beforeTool(session, use) {
      const { delegation } = use
      const enforcer = enforcerFor(session, delegation !== undefined)
      if (delegation)
        return enforcer
          .then((each) => each?.delegate(session, use.id, delegation))
          .catch(stopTool("Waybill started no sub-agent."))
      const checked = enforcer.then((each) => each?.beforeTool(session, use))
      return void (await (session.binding ? checked.catch(stopTool("Waybill stopped this call.")) : checked))
    },

    afterTool: async (session, use, result) => result && loaded?.onReturn(session, use.id, result),
    onTurnEnd: async (session, at) => loaded?.onTurnEnd(session, at),
  }
}
