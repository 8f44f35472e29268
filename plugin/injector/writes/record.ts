// Records what was written, with the rules that were due for it. Whether the call had them is the reconciler's to say.

import { join } from "node:path"
import { quoteNames } from "../../../candidates/contracts/briefs.ts"
import { isRequired } from "../../../candidates/parse/rule.ts"
import { matcherOf } from "../../../candidates/parse/scope.ts"
import type { View } from "../../../candidates/types.ts"
import { gainedBy, itemNamesIn } from "../../../transport/plan.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { checkFiles } from "../checks/files.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { addReview } from "./reviews.ts"
import { versionsOf } from "./versions.ts"
import type { Findings } from "./watch.ts"

export async function recordFindings(core: Core, session: Session, { written, unseen }: Findings): Promise<void> {
  const { journal, plan: sent } = session
  for (const cause of unseen) journal.append({ type: "unseen", cause })
  if (written.length === 0 || !sent) return
  const paths = written.flatMap(({ spellings }) => spellings)
  session.hostFiles.open(paths)
  const isFew = session.touches.write(paths, session.steps, written.length)
  for (const { root, file, digest, isShared } of written)
    if (!isShared) session.writes.digests.set(join(root, file), digest)
  const next = await core.foresee(session, paths).catch(core.report)
  if (!next) return void journal.append({ type: "unseen", cause: "failed" })

  const { view, plan } = next
  const dueFor = rulesOfFiles(view)
  const versions = journal.text("versions", Buffer.from(JSON.stringify(versionsOf(view, session.lastGood?.rules))))
  const [had, isGained, touched] = [itemNamesIn(sent), gainedBy(plan, sent), session.touches.inWorld().paths]
  const groups = groupBy(written, ({ file, spellings, isShared }) =>
    JSON.stringify({ ...dueFor(spellings, touched.has(file)), ...(isShared && { shared: true }) }),
  )
  const late = { files: [] as string[], rules: [] as string[] }
  for (const [key, own] of groups) {
    const due: Due & { shared?: true } = JSON.parse(key)
    const [files, digests] = [own.map(({ file }) => file), own.map(({ digest }) => digest)]
    journal.append({ type: "write", at: Date.now(), files, digests, ...due, versions })
    if (!isFew) session.touches.addRules(due.required)
    const lacking = due.items.filter((rule) => isGained(rule) || (!had.has(rule) && due.required.includes(rule)))
    if (lacking.length === 0 || due.shared) continue
    late.files.push(...files)
    late.rules.push(...lacking)
  }
  const [files, rules] = [late.files, [...new Set(late.rules)]].map(quoteNames)
  if (files)
    addReview(session, "review", `You changed ${files} before you had ${rules}. Review those changes against it.`)
  await checkFiles(core, session, view, written)
}

interface Due {
  items: string[]
  required: string[]
  hints?: string[]
  byHost?: string[]
}

/** The rules of a file that is known by these paths, beside those that are on for any file. */
function rulesOfFiles(view: View): (paths: readonly string[], isTouched: boolean) => Due {
  const byPath = new Map(view.rules.filter(({ activation }) => activation === "paths").map((rule) => [rule.name, rule]))
  const sentByHost = view.ruleSet.rules.filter(({ name }) => view.gates.get(name) === "host_loads")
  return (paths, isTouched) => {
    const rules = [...new Set(paths.flatMap(view.rulesFor))].flatMap((name) => byPath.get(name) ?? [])
    const required = rules.filter(isRequired).map(({ name }) => name)
    const hints = rules.flatMap((rule) => (isTouched || isRequired(rule) ? [] : rule.name))
    const byHost = sentByHost.flatMap((rule) => (paths.some(matcherOf(rule)) ? rule.name : []))
    return {
      items: isTouched ? rules.map(({ name }) => name) : required,
      required,
      ...(hints.length > 0 && { hints }),
      ...(byHost.length > 0 && { byHost }),
    }
  }
}
