import { contractTexts } from "../../../candidates/contracts/briefs.ts"
import { type Contract, ContractError, writeMatcher } from "../../../candidates/contracts/files.ts"
import { refuseContract } from "../../../transport/payload.ts"
import { memoByObject } from "../../../workspace/memo.ts"
import { oneLine } from "../../../workspace/text.ts"
import { Stop } from "../../context.ts"
import type { ToolUse } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import { bindByPrompt, contractOf, delegate, refuseUnbound, restoreBinding } from "./binding.ts"
import { staysInside } from "./boundary.ts"
import { ChangeWatcher } from "./changes.ts"
import * as words from "./words.ts"

const matcherOf = memoByObject(writeMatcher)
const agentFor = ({ agent: own }: Contract, asked: string): string =>
  own && own.toLowerCase() !== asked.toLowerCase() ? own : asked

export function explainContractError(error: unknown, { report }: Core): string {
  if (!(error instanceof ContractError)) report(error)
  return error instanceof ContractError ? error.message : "It could not check the contract. Its log says why."
}

/** Holds sub-agents to their contracts. Trouble of ours stops a call only where going on could leave a child unbound. */
export function contractsFeature(core: Core): Feature {
  const watcher = new ChangeWatcher(core)

  const stopTool = (error: unknown): never => {
    throw error instanceof Stop ? error : new Stop(`Waybill stopped this call. ${explainContractError(error, core)}`)
  }
  const stopCall = (error: unknown): never => {
    if (error instanceof Stop) throw error
    const cause = explainContractError(error, core)
    core.tell(cause)
    throw new Stop(refuseContract(cause).refusal.message)
  }

  /** Stops an edit outside the boundary, and watches a tool that might make one unseen. */
  async function guard(session: Session, { kind, writes }: ToolUse): Promise<undefined> {
    const [contract, child] = await contractOf(core, session)
    const outside = writes.find((name) => !staysInside(name, core.host.directory, core.worktree, matcherOf(contract)))
    if (outside !== undefined || kind === "move" || (kind === "edit" && writes.length === 0)) {
      child.journal.append({ type: "stopped" })
      throw new Stop(words.refusal(outside, contract))
    }
    if (kind !== "edit") await Object.assign(watcher.watch(child, matcherOf(contract)), { hasShell: true }).before
  }

  return {
    onOpen: (session, earlier) => restoreBinding(core, session, earlier).catch(stopCall),

    async onHistory(session, history, { purpose }) {
      await bindByPrompt(core, session, history).catch(stopCall)
      if (purpose !== "step") return
      session.contracts.delegations.clear()
      watcher.writing.delete(session)
      if (history.fresh.some(({ kind }) => kind === "prompt")) session.contracts.alerts = []
      // Children run in the foreground, so any that has not returned by now has failed.
      const failed = await watcher.take(({ facts }) => facts.parent === session.id)
      if (failed.length > 0) session.contracts.alerts.push(words.alert(failed, session.steps))
    },

    async contribute(session, { agent, hostLoaded, isChild }) {
      session.contracts.hostLoaded = hostLoaded
      if (!session.binding && session.facts.parent) await refuseUnbound(core, agent)
      if (!session.binding)
        return { additions: [...contractTexts(core.catalog.contracts(), { isChild }), ...session.contracts.alerts] }
      const [contract, child] = await contractOf(core, session)
      if (child === session && agentFor(contract, agent) !== agent)
        throw new ContractError(
          `${contract.path} is for the agent ${oneLine(contract.agent ?? "")}. Switch back to it.`,
        )
      if (session.isBusy) watcher.watch(child, matcherOf(contract))
      const bound = { contract, isDirect: child === session }
      return { additions: contractTexts([], { bound }), bound }
    },

    async beforeTool(session, use) {
      const contract = use.delegation && (await delegate(core, session, use.id, use.delegation).catch(stopTool))
      if (use.delegation) return contract && agentFor(contract, use.delegation.agent)
      if (use.kind === "read") return undefined
      return session.binding ? guard(session, use).catch(stopTool) : void watcher.onWrite(session)
    },

    async afterTool(parent, use, result) {
      if (!result) return undefined
      const { session, text, report } = result
      const child = await core.session(session)
      if (child.binding?.session !== session)
        return parent.contracts.delegations.get(use.id) && words.labelled(text, session, undefined, [words.UNBOUND])
      const [contract] = await contractOf(core, child)
      if (report === undefined) return words.labelled(text, session, contract, [words.STILL_RUNNING])
      const [changes, missing] = [await watcher.take((each) => each === child), words.missingSections(contract, report)]
      child.journal.append({ type: "return", missing, characters: report.length, long: report.length > words.PAGE })
      return words.labelled(text, session, contract, words.returnFlags(missing, report.length, changes))
    },

    onTurnEnd: (session, at) => watcher.onTurnEnd(session, at),
  }
}
