import { ContractError } from "../../../candidates/contracts/files.ts"
import { CONTRACT_NOT_APPLIED } from "../../../transport/payload.ts"
import { lazy } from "../../../workspace/lazy.ts"
import { Stop } from "../../context.ts"
import { promptOf } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import type { ContractEnforcer } from "./enforcer.ts"

export function bind(session: Session, name: string, delegatedTo = session.id): void {
  session.binding = { name, session: delegatedTo }
  session.journal.append({ type: "contract", name, child: delegatedTo })
}

export function explainContractError(error: unknown, { report }: Core): string {
  if (error instanceof ContractError) return error.message
  report(error)
  return "It could not check the contract. Its log says why."
}

/** Joins contracts to the injector. The enforcer is loaded only where a contract exists, binds or is asked for. */
export function contractsFeature(core: Core): Feature {
  let loaded: ContractEnforcer | undefined
  const load = lazy(async () => {
    loaded = new (await import("./enforcer.ts")).ContractEnforcer(core)
    return loaded
  })
  async function enforcerFor(session: Session, prompt = ""): Promise<ContractEnforcer | undefined> {
    const isNeeded = loaded || session.binding || core.catalog.contracts().length > 0 || /contract\W*:/i.test(prompt)
    return isNeeded ? load() : undefined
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
      if (above) bind(session, above.name, above.session)
      else if (bound && earlier?.isOwn) session.binding = { name: bound.name, session: bound.child }
      else if (bound) bind(session, bound.name)
    },

    // A new sub-agent is bound by its own first prompt, so that siblings which start at once cannot be mixed up.
    async onHistory(session, { messages, isFirst }, { purpose }) {
      const [first, second] = isFirst && session.facts.parent && !session.binding ? messages.filter(({ id }) => id) : []
      const prompt = first?.kind === "prompt" ? promptOf(first) : undefined
      const loading = enforcerFor(session, prompt)
      const enforcer = await (session.facts.parent ? loading.catch(stopCall) : loading)
      const name =
        prompt === undefined ? undefined : await enforcer?.contractOf(session, prompt, !second).catch(stopCall)
      if (name !== undefined) bind(session, name)
      if (purpose === "step") await enforcer?.onStep(session)
    },

    contribute: async (session, world) => (session.binding ? await load() : loaded)?.contribute(session, world),

    async beforeTool(session, use) {
      const { delegation } = use
      const enforcer = enforcerFor(session, delegation?.prompt)
      if (delegation)
        return enforcer
          .then((each) => each?.delegate(session, use.id, delegation))
          .catch(stopTool("Waybill started no sub-agent."))
      const checked = enforcer.then((each) => each?.beforeTool(session, use))
      return void (await (session.binding ? checked.catch(stopTool("Waybill stopped this call.")) : checked))
    },

    afterTool: async (session, use, result) =>
      result ? loaded?.onReturn(session, use.id, result) : loaded?.afterTool(use),
    onTurnEnd: async (session) => loaded?.onTurnEnd(session),
  }
}
