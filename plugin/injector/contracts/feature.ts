import { ContractError } from "../../../candidates/contracts/files.ts"
import { Stop } from "../../context.ts"
import { promptOf } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import type { ContractEnforcer } from "./enforcer.ts"

export function bind(session: Session, name: string, delegatedTo = session.id): void {
  session.binding = { name, session: delegatedTo }
  session.journal.append({ type: "contract", name, child: delegatedTo })
}

export function explainContractError(error: unknown, { log }: Core): string {
  if (error instanceof ContractError) return error.message
  log(error)
  return "It could not check the contract. Its log says why."
}

/** Joins contracts to the injector. The enforcer is loaded only where a contract exists, binds or is asked for. */
export function contractsFeature(core: Core): Feature {
  let loaded: Promise<ContractEnforcer> | undefined
  function enforcerFor(session?: Session, prompt = ""): Promise<ContractEnforcer> | undefined {
    if (!loaded && (session?.binding || core.catalog.contracts().length > 0 || /contract\W*:/i.test(prompt)))
      loaded = import("./enforcer.ts").then(({ ContractEnforcer }) => new ContractEnforcer(core))
    return loaded
  }

  /** Trouble of ours breaks no turn, except where going on could leave a contract's child unbound. */
  const stop =
    (lead = "Waybill stopped this call.") =>
    (error: unknown): never => {
      throw error instanceof Stop ? error : new Stop(`${lead} ${explainContractError(error, core)}`)
    }

  return {
    async onOpen(session, earlier) {
      const { parent } = session.facts
      const bound = earlier?.journals.flatMap(({ records }) => records).findLast((each) => each.type === "contract")
      const above = parent && !bound ? (await core.session(parent)).binding : undefined
      if (above) bind(session, above.name, above.session)
      else if (bound && earlier?.isOwn) session.binding = { name: bound.name, session: bound.child }
      else if (bound) bind(session, bound.name)
    },

    onUnknownSession(error) {
      if (enforcerFor()) stop()(error)
    },

    // A new sub-agent is bound by its own first prompt, so that siblings which start at once cannot be mixed up.
    async onHistory(session, { messages, isFirst }, { purpose }) {
      const [first, second] = isFirst && session.facts.parent && !session.binding ? messages.filter(({ id }) => id) : []
      const prompt = first?.kind === "prompt" ? promptOf(first) : undefined
      const enforcer = await enforcerFor(session, prompt)?.catch(stop())
      const name = prompt === undefined ? undefined : await enforcer?.contractOf(session, prompt, !second).catch(stop())
      if (name !== undefined) bind(session, name)
      if (purpose === "step") await enforcer?.onStep(session)
    },

    contribute: async (session, world) => (await enforcerFor(session))?.contribute(session, world),

    async beforeTool(session, use) {
      const { delegation } = use
      const enforcer = enforcerFor(session, delegation?.prompt)
      if (delegation)
        return enforcer
          ?.then((each) => each.delegate(session, use.id, delegation))
          .catch(stop("Waybill started no sub-agent."))
      const checked = enforcer?.then((each) => each.beforeTool(session, use))
      return void (await (session.binding ? checked?.catch(stop()) : checked))
    },

    afterTool: async (session, use, result) =>
      result ? (await loaded)?.onReturn(session, use.id, result) : (await loaded)?.afterTool(use),
    onTurnEnd: async (session) => (await loaded)?.onTurnEnd(session),
  }
}
