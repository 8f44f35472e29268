import type { CacheBreak } from "../../audit/cost/cache.ts"
import type { Money } from "../../audit/cost/money.ts"
import { wasDue } from "../../audit/rules.ts"
import type { WorktreeAudit } from "../../audit/worktree-audit.ts"
import { adviceFor } from "../../reconcile/advice.ts"
import { COUNTS_AS } from "../../reconcile/reconcile.ts"
import type { Anchor, FoldCause, Receipt, Usage } from "../../records/types.ts"
import { groupBy, listFew, sumOf } from "../../workspace/lists.ts"
import { count } from "../terminal.ts"
import type { AuditReport, ReportedCall } from "./types.ts"

// What the terminal and the page both say. Nothing here is escaped yet.

export const SOURCE_NAMES: Record<CacheBreak["source"], string> = {
  tools: "tool definitions",
  host: "host prompt",
  instructions: "instruction files",
  item: "Waybill's rules",
  delimiters: "Waybill's delimiters",
  other: "other system text",
  history: "history",
  results: "tool results",
  data: "images, files, sealed reasoning",
  structure: "structure",
  model: "another model",
}

export function figure(n: number): string {
  return n.toLocaleString("en")
}

export const ROUGH = "a rough estimate, at four bytes a token"
export const ESTIMATED = "estimated with o200k"

/** Such as "3 delivered, 1 missing". */
export function countEach(names: readonly string[]): string {
  return Array.from(groupBy(names, String), ([name, own]) => `${figure(own.length)} ${name}`).join(", ")
}

/** An audit's calls by verdict, and its rules by how they fell short. */
export function tally({ verdicts, rules }: AuditReport): string {
  const counts = Object.entries(verdicts)
  const each = counts.map(([verdict, calls]) => `${figure(calls)} ${verdict}`).join(", ")
  return `${count(
    sumOf(counts, ([, calls]) => calls),
    "call",
  )}${each && `: ${each}`}${ruleTally(rules)}`
}

function ruleTally(rules: WorktreeAudit["rules"]): string {
  const due = rules.filter(wasDue)
  const short = (["broken", "reduced", "absent", "late", "unproven"] as const).flatMap((way) => {
    const { length } = due.filter((rule) => (way === "late" || way === "broken" ? rule[way].length : rule[way]) > 0)
    return length > 0 ? `${figure(length)} ${way}` : []
  })
  return due.length === 0 ? "" : `. ${count(due.length, "rule")} due: ${short.join(", ") || "all whole"}`
}

/** What the audit could not see, and which versions made its records. */
export function smallPrint({ unseen, instruments }: WorktreeAudit): string[] {
  return [...unseen.map((what) => `Not seen: ${what}`), ...instruments.map(instrumentState)]
}

export function instrumentState({ host, plugin, qualified }: WorktreeAudit["instruments"][number]): string {
  return `OpenCode ${host} with Waybill ${plugin}: ${qualified ? "qualified" : "not qualified here; run `waybill qualify`"}.`
}

/** Whether a call belongs among the faults. */
export function isTroubled({ verdict, status }: Receipt): boolean {
  return (
    COUNTS_AS[verdict] === "fail" || COUNTS_AS[verdict] === "unproven" || verdict === "rejected" || (status ?? 0) >= 400
  )
}

/** What happened, and what to do next. */
export function diagnosis(call: ReportedCall): string[] {
  const { verdict, reason, lost, status, advice = adviceFor(call) } = call
  return [
    reason,
    ...(verdict !== "rejected" && (status ?? 0) >= 400 ? [`The provider answered ${status}.`] : []),
    ...(advice ? [advice] : []),
    ...(lost.length > 0 ? [`${verdict === "refused" ? "Blocked by" : "Lost"}: ${listFew(lost, 8)}`] : []),
  ]
}

/** The same for calls that share a fault. Each truncated call has counts of its own. */
export function kindOfFault(call: ReportedCall): string[] {
  return call.verdict === "truncated" ? [call.verdict] : diagnosis(call)
}

export function lateness({ late = [], session }: Receipt): string[] {
  const rules = late.map(({ item, required }) => `${item}${required ? " (required)" : ""}`)
  return [
    `A file was changed while the model lacked ${listFew(rules, 5)}.`,
    `\`waybill why RULE --session ${session}\` names the files and the cause. Check them against the rule.`,
  ]
}

/** Two digits that count, and never fewer than cents. */
export function dollars(amount: number): string {
  const digits = amount > 0 && amount < 0.1 ? Math.min(6, 1 - Math.floor(Math.log10(amount))) : 2
  return `$${amount.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`
}

export function spending({ total, waybill, calls }: Money): string {
  const share = `${((100 * waybill) / (total || 1)).toFixed(1)}%`
  return `Cost: ${dollars(total)} for ${count(calls, "call")}, at OpenCode's prices. Sending the rules took about ${dollars(waybill)} of that (${share}).`
}

/** Files by name, or their number where the names are pruned or not for sharing. */
export function someFiles(files: readonly string[], most: number): string {
  return files.every(Boolean) ? listFew(files, most) : count(files.length, "file")
}

export function reported(usage: Usage | null): string {
  if (!usage) return "The provider reported no count for this call."
  const { input, read, write, output } = usage
  const parts = `${figure(read)} read from its cache, ${figure(write)} written to it, ${figure(input)} uncached`
  return `Reported by the provider: ${count(input + read + write, "input token")} (${parts}) and ${figure(output)} output.`
}

/** Whose text broke the cache. */
function causeOf({ source, name, items, fold }: CacheBreak): string {
  if (!items) return name ?? SOURCE_NAMES[source]
  const changes = Object.entries(items).flatMap(([change, names]) =>
    names.length > 0 ? `${change} ${listFew(names, 3)}` : [],
  )
  return `Waybill's block${changes.length > 0 ? ` (${changes.join("; ")})` : ""}${fold ? `, folded because ${FOLD_CAUSES[fold]}` : ""}`
}

const FOLD_CAUSES: Record<FoldCause, string> = {
  start: "there was no earlier plan to go on from",
  compaction: "the history was compacted",
  model: "the model changed",
  thread: "a thread began",
  edited: "a rule was edited",
  withdrawn: "a rule was deleted or left its scope",
  budget: "the budget had to be shared out again",
  cut: "the provider seems to drop old messages",
  setting: '`late_rules` is "fold"',
  unannounced: "the opening had not announced supplements",
  dropped: "another plugin took a supplement out of the history",
  no_anchor: "the history had no place for a supplement",
}

const PLACES: Record<Anchor["place"], string> = {
  system: "in a system message of its own",
  prompt: "at the end of a user's message",
  result: "at the end of a tool result",
  message: "in a user message after tool results",
}

/** What a call carried beyond its opening, and what became of the writes that it asked for. */
export function transportOf({ supplements = [], fold, held, late = [] }: Receipt): string[] {
  return [
    ...(fold && fold !== "start" ? [`It has a new opening, because ${FOLD_CAUSES[fold]}.`] : []),
    ...supplements.map(
      ({ place, items, code }, at) =>
        `Supplement ${at + 1}, ${PLACES[place]}: ${listFew(items, 8)}: ${code.replaceAll("_", " ")}.`,
    ),
    ...(held ? [`A write that it asked for was held until the model had ${listFew(held, 8)}.`] : []),
    ...late.map(({ item, files }) => `It changed ${count(files, "file")} while it lacked ${item}.`),
  ]
}

export function cacheState(against: number | null, found: CacheBreak | undefined): string {
  if (against === null) return "Cache: not compared, since it is the first call or has a prompt of its own."
  if (!found) return `Cache: no break. It repeats call ${against}, and differs only by what it adds at the end.`
  const where = found.source === "model" ? "" : ` at character ${figure(found.offset)} of ${found.place}`
  return `Cache break: it first differs from call ${against}${where}: ${causeOf(found)}. About ${count(found.tokens, "token")} follow.${found.cost ? ` It cost about ${dollars(found.cost)}.` : ""}`
}

/** Breaks with one cause and place, the dearest first. */
export function groupBreaks<Call extends { cacheBreak?: CacheBreak }>(calls: readonly Call[]) {
  const breaks = calls.flatMap((call) => (call.cacheBreak ? { ...call.cacheBreak, call } : []))
  // A plugin that edits a later message in each call is still one cause, so the message's index does not count.
  const groups = groupBy(breaks, (each) => `${causeOf(each)}\n${each.place.replace(/\[\d+\]/, "")}`)
  return Array.from(groups.values(), (own) => {
    const first = own[0] as CacheBreak
    const [tokens, cost] = [sumOf(own, (each) => each.tokens), sumOf(own, (each) => each.cost ?? 0)]
    return { cause: causeOf(first), place: first.place, calls: own.map(({ call }) => call), tokens, cost }
  }).sort((a, b) => b.cost - a.cost || b.tokens - a.tokens)
}

export function hints({ verdict, calls, gaps }: WorktreeAudit): string[] {
  if (verdict !== "unproven" || gaps.length > 0) return []
  if (calls.length === 0) return ["No model call was made in this selection."]
  const due = calls.filter(({ digest }) => digest !== null)
  if (due.length > 0 && due.every((call) => COUNTS_AS[call.verdict] === "neutral"))
    return ["No call with rules was answered by a model, so nothing is proven."]
  if (calls.every((call) => call.verdict === "exempt" || call.verdict === "unsent")) {
    return ["No call carried a block, so there is nothing to prove. `waybill preview` shows which rules are in scope."]
  }
  if (calls.some(({ number }) => number === null))
    return ["Check that the plugin loads with `waybill qualify --project`."]
  return calls.every(({ digest }) => digest === null)
    ? ["If the plugin runs with `inject: false`, name the text to look for with --expect."]
    : []
}

const AUDIENCE = "it is not for this audience"

/** A gate's own words can name branches, people and files. By default a report says only which kind of gate it was. */
const GATES: Record<string, string> = {
  paths: "no file that was read or written matches its paths",
  paths_retired: "its files were not touched after a compaction",
  unopened: "no file beneath it was read or written",
  dead_glob: "its globs match no file of the repository",
  damaged: "its text is damaged",
  empty: "it has no text",
  missing_dependency: "it depends on a missing rule",
  not_mdc: "Cursor reads only .mdc files",
  disabled: "`rules` turns it off",
  disabled_by_user: "the user's own `rules` turn it off",
  agents: "it is for other agents",
  models: "it is for other models",
  branches: "it is for other branches",
  shared_personal: AUDIENCE,
  shared_readers: AUDIENCE,
  audience_unknown: AUDIENCE,
  outsiders: AUDIENCE,
  unverified: "a file that it was verified against has changed",
  expired: "it has expired",
  broken: "its header could not be understood",
  unreadable: "it could not be read",
  host_file: "OpenCode is expected to load it itself",
  host_loads: "the host loads the same text itself",
  duplicate: "another rule stands for it",
  retired: "it is superseded",
  superseded: "it is superseded",
  decision_ended: "the decision no longer holds",
}

export const gateInWords = (code = ""): string => GATES[code] ?? "a condition keeps it out, which `waybill why` names"
