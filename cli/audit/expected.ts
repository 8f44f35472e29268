// `audit --expect`: the text to look for, and who is to blame when it is not there.

import type { Examined } from "../../reconcile/examine.ts"
import { explainItem } from "../../transport/explain.ts"
import { Disk, readText } from "../../workspace/disk.ts"
import { UserError } from "../../workspace/problem.ts"
import { inWorktree, openPreview } from "../rules/world.ts"

interface Expected {
  text: string
  /** For a call that lacks the text. The usual advice would blame another plugin. */
  advise(examined: Examined): string | undefined
}

export async function readExpected(given: string): Promise<Expected> {
  const text = expectedText(given)
  const { worktree, view } = await openPreview({}, "survey")
  const path = inWorktree(worktree, given)
  const rule =
    view.rules.find(({ name }) => name === path)?.name ??
    view.candidates.find(({ content }) => content.includes(text.trim()))?.source_ref
  return {
    text,
    advise({ receipt: { verdict, broke, session }, call: { dispatch } }) {
      if (broke !== "before the hook" || (verdict !== "missing" && verdict !== "altered")) return undefined
      const trace = dispatch?.journal.bundle(dispatch.bundle)?.trace
      const { outcome, reason } = explainItem(rule ?? "", trace ?? [])
      if (outcome === "absent" || outcome === "host-loaded")
        return "It was not whole when OpenCode had put the call together. Check that the plugin or the instruction file that should add it is loaded."
      const next = `\`waybill why ${rule} --session ${session}\` tells what the model had of it.`
      return outcome === "included"
        ? `Waybill sends a rule without its header, and with its includes filled in. ${next}`
        : `Waybill itself did not send this rule whole: ${reason}. ${next}`
    },
  }
}

function expectedText(given: string): string {
  const stamp = new Disk().stamp(given)
  if (!stamp && /^\S+\.(md|mdc|txt)$/i.test(given)) throw new UserError(`--expect: there is no file ${given}.`)
  let text = given
  try {
    if (stamp?.kind === "file") text = readText(given, stamp)
  } catch (error) {
    throw new UserError(`--expect ${given}: ${(error as Error).message}`)
  }
  if (text.trim() === "") throw new UserError("--expect: the text is empty, so there is nothing to look for.")
  return text
}
