// Records what was written, with the rules that were due for it. Whether the call had them is the reconciler's to say.

import { quoteNames } from "../../../candidates/contracts/briefs.ts"
import { isRequired } from "../../../candidates/parse/rule.ts"
import { matcherOf } from "../../../candidates/parse/scope.ts"
import type { View } from "../../../candidates/types.ts"
import { itemNamesIn } from "../../../transport/plan.ts"
import { groupBy } from "../../../workspace/lists.ts"
import { checkFiles } from "../checks/files.ts"
import type { Core } from "../feature.ts"
import type { Session } from "../session.ts"
import { addReview } from "./reviews.ts"
import { versionsOf } from "./versions.ts"
import type { Findings } from "./watch.ts"

/** A command that changes more, as a formatter does, brings in only the required rules of its files. */
const FEW_FILES = 20

export async function recordFindings(core: Core, session: Session, { written, unseen }: Findings): Promise<void> {
  const { journal, plan: sent } = session
  for (const cause of unseen) journal.append({ type: "unseen", cause })
  if (written.length === 0 || !sent) return
  const paths = written.flatMap(({ spellings }) => spellings)
  session.hostFiles.open(paths)
  if (written.length <= FEW_FILES) session.addPaths(paths)
  const next = await core.foresee(session, paths).catch(core.report)
  if (!next) return void journal.append({ type: "unseen", cause: "failed" })

  const { view, plan } = next
  const dueFor = rulesOfFiles(view)
  const versions = journal.text("versions", Buffer.from(JSON.stringify(versionsOf(view, session.lastGood?.rules))))
  const [had, coming] = [itemNamesIn(sent), itemNamesIn(plan)]
  const groups = groupBy(written, ({ file, spellings, isShared }) =>
    JSON.stringify({ ...dueFor(spellings, session.paths.has(file)), ...(isShared && { shared: true }) }),
  )
  const late = { files: [] as string[], rules: [] as string[] }
  for (const [key, own] of groups) {
    const due: Due & { shared?: true } = JSON.parse(key)
    const [files, digests] = [own.map(({ file }) => file), own.map(({ digest }) => digest)]
    journal.append({ type: "write", at: Date.now(), files, digests, ...due, versions })
    for (const rule of written.length > FEW_FILES ? due.required : []) session.touchedRules.add(rule)
    const lacking = due.items.filter((rule) => !had.has(rule) && (coming.has(rule) || due.required.includes(rule)))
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
