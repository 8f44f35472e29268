import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { auditWorktree } from "../audit/worktree-audit.ts"
import { toOpening } from "../transport/payload.ts"
import { lastOutput } from "../workspace/process.ts"
import { findWorktree } from "../workspace/worktree.ts"
import { check } from "./checks.ts"
import { temporary } from "./hosts/cleanup.ts"
import { type Host, runHost } from "./hosts/index.ts"
import { freshRule, type Qualification, toQualification } from "./scripted.ts"
import { firstView } from "./user-setup.ts"

/** One real call through the user's own OpenCode, which finds its own credentials. Waybill never reads them. */
export async function qualifyModel(host: Host, model: string, directory: string): Promise<Qualification> {
  const removeRule = await ensureRule(findWorktree(directory), model)
  // A title of our own spares the user a second, paid call.
  const flags = { model, title: "Waybill qualification", format: "json" } as const
  const options = { ...flags, cwd: directory, env: process.env, timeout: 300_000 }
  const run = runHost(host, "Reply with the word ok. Use no tool.", options)
  const { code, stdout, stderr } = await run.finally(removeRule)
  const session = /"sessionID":"(\w+)"/.exec(stdout)?.[1]
  const answered = check(
    "model answered",
    (code !== 0 || !session) && `OpenCode's run failed. ${lastOutput(stdout + stderr)}`,
    `in session ${session}`,
  )
  if (!session) return toQualification(host, [answered])

  const audit = await auditWorktree({ directory, session })
  const doubt = audit.gaps[0] ?? audit.calls.find(({ verdict }) => verdict !== "delivered")?.reason
  const delivered = check(
    "block delivered",
    audit.verdict !== "pass" && `The audit says ${audit.verdict}. ${doubt}`,
    `to ${model}`,
  )
  return toQualification(host, [answered, delivered], [audit])
}

/** With no rule in scope there would be nothing to prove, so a fresh one is put there for the length of the call. */
async function ensureRule(worktree: string, model: string): Promise<() => void> {
  const { bundle, refusal } = toOpening(await firstView(worktree, model))
  if (refusal || bundle.items.length > 0) return () => {}
  const { nonce, text } = freshRule()
  const folder = join(worktree, ".waybill", "context")
  const file = join(folder, `check-${nonce.slice(0, 6)}.md`)
  const { remove } = temporary(() => mkdirSync(folder, { recursive: true }) ?? file)
  writeFileSync(file, text)
  return remove
}
