import { writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import * as z from "zod"
import { type AuditOptions, auditWorktree } from "../../audit/worktree-audit.ts"
import type { Server, Turn } from "../../qualification/hosts/index.ts"
import { verdict } from "../../records/receipt-schema.ts"
import { measure } from "../exposure.ts"
import { changedFiles, describeChanges } from "../files.ts"
import type { Cell } from "../plan/cell.ts"
import type { ExperimentPlan, PlannedRun } from "../plan/plan.ts"
import { applyChecks } from "./checks.ts"
import { makeCopy, removeCopy } from "./copy.ts"
import { CAP_MESSAGE, SOURCE } from "./limits.ts"
import { type Setup, untilGuarded } from "./setups.ts"
import { type Trajectory, trajectories } from "./trajectory.ts"
import { objection, type SeenCall, toSeenCall } from "./validity.ts"

const fraction = z.number().nullable()

export const runSchema = z.object({
  id: z.string(),
  arm: z.string(),
  task: z.string(),
  repeat: z.int(),
  verdicts: z.array(verdict),
  /** Why the run does not count. */
  invalid: z.string().nullable(),
  /** In the host's own words, so not for sharing. */
  error: z.string().nullable(),
  /** Null for an invalid run, which is never looked at. */
  observed: z
    .object({
      /** The cap that ended it. */
      stopped: z.enum(["calls", "seconds"]).nullable(),
      /** Whether any call carried a block. */
      delivered: z.boolean(),
      actions: z.array(z.string()),
      changed: z.array(z.string()),
      /** A digest of what the changed files hold. */
      digest: z.string(),
      /** The rules that any call carried. */
      items: z.array(z.string()),
      checks: z.array(z.boolean()),
      score: z.number(),
      /** The share of the forbidden rules that reached the model. Null when the task names none. */
      leakage: fraction,
      /** The share of the needed rules that did. */
      recall: fraction,
      leaked: z.array(z.string()),
      missed: z.array(z.string()),
      tokens: z.number(),
    })
    .nullable(),
})

export type Run = z.infer<typeof runSchema>
export type RunName = Pick<Run, "id" | "arm" | "task" | "repeat">
export type Observed = NonNullable<Run["observed"]>

export interface RunContext {
  plan: ExperimentPlan
  setup: Setup
  root: string
  countTokens(text: string): number
  /** Stores a text of one run, for its owner alone. */
  keep(run: RunName, ending: string, text: string): void
}

/** One run, in a copy of its own. The copy's path tells nothing of the arm, and is equally long in all. */
export async function runOne(planned: PlannedRun, { plan, setup, root, countTokens, keep }: RunContext): Promise<Run> {
  const { id, cell, repeat } = planned
  const { task, checkout, arm } = cell
  const names = { id, arm, task: task.name, repeat }
  const { server, env } = setup
  const place = String(100_000 + plan.runs.indexOf(planned))
  const [copy, { seconds }] = [join(root, "runs", place, checkout.repository), plan.suite]
  const before = await makeCopy(cell, copy, seconds)
  if (typeof before === "string") {
    await removeCopy(copy)
    return { ...names, verdicts: [], invalid: "Its setup failed.", error: before, observed: null }
  }
  writeFileSync(join(dirname(copy), SOURCE), JSON.stringify(cell.source), { mode: 0o600 })
  const copied = Date.now()

  const session = await server.createSession(copy, { title: "Experiment", model: plan.model, agent: cell.lead })
  try {
    await untilGuarded(setup, copy)
    const turn = await takeTurns(server, session, cell, seconds)
    const sessions = await trajectories(setup, session, copy)
    keep(names, "transcript.md", sessions.map(({ transcript }) => transcript).join("\n\n"))
    const { calls, gaps } = await readReceipts({ directory: copy, env, session })
    // A run that reaches a cap is scored as it stands. Leaving it out would flatter an arm that makes the model wander.
    const error = turn.stopped ? null : (turn.error ?? null)
    const invalid =
      objection({ calls, gaps, sessions, model: plan.model, cell }) ?? (error ? "The turn ended with an error." : null)
    const verdicts = calls.map(({ receipt }) => receipt.verdict)
    const run = { ...names, verdicts, invalid, error }
    if (invalid) return { ...run, observed: null }

    const sent = calls.filter(({ receipt }) => receipt.verdict !== "unsent")
    const actions = sessions.flatMap(({ actions }) => actions)
    const changed = changedFiles(copy, before, copied)
    const { diff, digest } = describeChanges(cell.start, copy, changed)
    const behaviour = {
      start: cell.start,
      copy,
      rules: [...cell.checkout.rules, ...cell.checkout.hostRules],
      actions,
      changed,
      reply: turn.text,
    }
    const { passed: checks, output } = await applyChecks(task.checks, behaviour, seconds)
    keep(names, "diff", diff.replaceAll(copy, "."))
    keep(names, "checks.txt", output)
    const observed: Observed = {
      stopped: turn.stopped,
      delivered: run.verdicts.includes("delivered"),
      actions: actions.map(({ tool, files }) => [tool, ...files].join(" ")),
      changed,
      digest,
      items: [...new Set(sent.flatMap(({ receipt }) => receipt.items))],
      checks,
      score: checks.filter(Boolean).length / checks.length,
      ...measure(cell.expectations, plan.pool, (writes) => seenBy(writes, sessions, sent)),
      tokens: sent.flatMap(({ texts }) => texts).reduce((sum, text) => sum + countTokens(text), 0),
    }
    return { ...run, observed }
  } finally {
    if (setup.isUsers) await server.deleteSession(session)
    await removeCopy(copy)
  }
}

/** A turn can end a moment before its last call is recorded as answered or aborted. */
async function readReceipts(where: AuditOptions): Promise<{ calls: SeenCall[]; gaps: string[] }> {
  for (const deadline = Date.now() + 2000; ; await sleep(50)) {
    const calls: SeenCall[] = []
    const { gaps } = await auditWorktree({
      ...where,
      recordsOnly: true,
      onCall: (each) => calls.push(toSeenCall(each)),
    })
    if (calls.every(({ receipt }) => receipt.duration !== null) || Date.now() > deadline) return { calls, gaps }
  }
}

type EndedTurn = Turn & Pick<Observed, "stopped">

/** Gives the last turn that was taken. */
async function takeTurns(
  server: Server,
  session: string,
  { task, threads }: Cell,
  seconds: number,
): Promise<EndedTurn> {
  let isLate = false
  const timer = setTimeout(() => {
    isLate = true
    // If the host cannot be told, the wait for the turn ends with the reason.
    server.abort(session).catch(() => {})
  }, seconds * 1000)
  let turn: Turn = { text: "" }
  try {
    for (const { prompt, thread } of task.turns) {
      if (turn.error || isLate) break
      turn = await (thread && threads === "manual"
        ? server.command(session, "thread", `${thread} ${prompt}`)
        : server.prompt(session, prompt))
    }
  } finally {
    clearTimeout(timer)
  }
  return { ...turn, stopped: turn.error?.includes(CAP_MESSAGE) ? "calls" : isLate ? "seconds" : null }
}

function seenBy(writes: string | undefined, sessions: readonly Trajectory[], calls: readonly SeenCall[]): string[] {
  const wrote = ({ actions }: Trajectory): boolean =>
    actions.some(({ tool, files }) => /^(write|edit|patch)$/.test(tool) && files.includes(writes ?? ""))
  const chosen = new Set(sessions.filter((each) => writes === undefined || wrote(each)).map(({ session }) => session))
  return [...new Set(calls.filter(({ receipt }) => chosen.has(receipt.session)).flatMap(({ texts }) => texts))]
}
