import { join } from "node:path"
import { recordsOf } from "../../../records/format.ts"
import type { ToolUse } from "../../host.ts"
import { refuseCommand } from "../checks/commands.ts"
import { revisit } from "../checks/revisit.ts"
import type { Core, Feature } from "../feature.ts"
import { touchedBy } from "../signals/paths.ts"
import { holdWrite } from "./hold.ts"
import { recordFindings } from "./record.ts"
import { followTurns, restoreReviews, reviewsOf } from "./reviews.ts"
import { StepState } from "./state.ts"
import { WriteWatch } from "./watch.ts"

/** A script and a sub-agent write only through calls of their own. */
const canWrite = ({ kind, delegation }: ToolUse): boolean => (kind === "edit" || kind === "other") && !delegation

/** Holds a write whose rule is yet to be sent, records what was really written, and runs the checks on that. */
export function writesFeature(core: Core): Feature {
  return {
    async onOpen(session, earlier) {
      const journals = earlier?.journals ?? []
      for (const { required, files, digests = [], shared } of recordsOf(journals, "write")) {
        session.touches.addRules(required)
        for (const [at, digest] of shared ? [] : digests.entries())
          session.writes.digests.set(join(core.worktree, files[at] ?? ""), digest)
      }
      if (earlier?.isOwn) restoreReviews(session, journals)
      if (session.facts.parent) session.checks = (await core.session(session.facts.parent)).checks
      for (const { files, results, branch = null } of recordsOf(journals, "check"))
        for (const file of files.filter(Boolean))
          for (const result of results) session.checks.learn({ root: core.worktree, file, branch }, result)
    },

    async onStepEnd(session) {
      const { watch, step } = session.writes
      session.writes.step = new StepState()
      await watch?.settle()
      // A record belongs to the latest step of its own process.
      if (session.steps > 0) revisit(session, step.finished.length > 0)
    },

    async onHistory(session, { messages }, { purpose }) {
      if (purpose === "step") followTurns(session, messages)
    },

    contribute: async (session) => ({ additions: reviewsOf(session) }),

    async beforeTool(session, use) {
      const { scripts } = session.writes.step
      // The history shows a script, but not the calls that it makes.
      if (scripts.has(use.id))
        session.touches.add(touchedBy({ role: "assistant", text: "", call: use }, core.host.directory, core.worktree))
      if (use.kind === "script") scripts.set(use.id, use)
      await refuseCommand(core, session, use)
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

    async onTurnEnd(session, at) {
      // A slash command can start a sub-agent with no step before it.
      session.writes.step = new StepState()
      await session.writes.watch?.endTurn(at)
      if (session.steps > 0) revisit(session, false)
    },
  }
}
