import { recordsOf } from "../../../records/format.ts"
import { itemNamesIn } from "../../../transport/plan.ts"
import type { ToolUse } from "../../host.ts"
import type { Core, Feature } from "../feature.ts"
import type { Session } from "../session.ts"
import { holdWrite } from "./hold.ts"
import { recordFindings, toReview } from "./record.ts"
import { WriteWatch } from "./watch.ts"

/** A script and a sub-agent write only through calls of their own. */
const canWrite = ({ kind, delegation }: ToolUse): boolean => (kind === "edit" || kind === "other") && !delegation

/** Holds a write whose rule is yet to be sent, and records what was really written. It comes last, as it stops nothing for good. */
export function writesFeature(core: Core): Feature {
  const sentItems = ({ plan }: Session): ReadonlySet<string> => (plan ? itemNamesIn(plan) : new Set())

  return {
    onOpen(session, earlier) {
      const journals = earlier?.journals ?? []
      for (const { required } of recordsOf(journals, "write"))
        for (const rule of required) session.touchedRules.add(rule)
      const sent = sentItems(session)
      const reviews = new Map(recordsOf(journals, "review").map((each) => [each.item, each]))
      session.writes.reviews = [...reviews.values()].flatMap(({ item, journal, text }) => {
        const words = sent.has(item) && journal.text(text)?.bytes.toString()
        return words ? toReview(item, words) : []
      })
    },

    async onStepEnd({ writes }) {
      writes.step = { heldFor: [], finished: [] }
      await writes.watch?.settle()
    },

    async onHistory(session, { fresh, isFirst }) {
      if (isFirst || !fresh.some(({ kind }) => kind === "summary")) return
      const sent = sentItems(session)
      session.writes.reviews = session.writes.reviews.filter(({ name }) => !sent.has(name))
    },

    contribute: async ({ writes }) => ({ additions: writes.reviews }),

    async beforeTool(session, use) {
      await holdWrite(core, session, use).catch(core.stopIfRequired)
      if (!canWrite(use)) return undefined
      session.writes.watch ??= new WriteWatch(core, (findings) => recordFindings(core, session, findings))
      await session.writes.watch.begin(use)
    },

    async afterTool({ writes }, use) {
      if (canWrite(use) && !use.hasFailed) writes.step.finished.push(use)
      writes.watch?.end(use)
      return undefined
    },

    onTurnEnd: ({ writes }, at) => writes.watch?.endTurn(at),
  }
}
