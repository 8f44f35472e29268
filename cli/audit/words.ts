import type { CacheBreak } from "../../audit/cost/cache.ts"
import type { WorktreeAudit } from "../../audit/worktree-audit.ts"
import type { Anchor, FoldCause, Receipt, Usage } from "../../records/types.ts"
import { groupBy, listFew } from "../../workspace/lists.ts"
import { count } from "../terminal.ts"

// What the terminal and the page both say. Nothing here is escaped yet.

export const SOURCE_NAMES: Record<CacheBreak["source"], string> = {
  tools: "tool definitions",
  host: "host prompt",
  instructions: "instruction files",
  item: "Waybill's items",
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

export function tally({ calls }: WorktreeAudit): string {
  const counts = [...groupBy(calls, ({ verdict }) => verdict)]
    .map(([name, own]) => `${figure(own.length)} ${name}`)
    .join(", ")
  return `${count(calls.length, "call")}${counts && `: ${counts}`}`
}

export function instrumentState({ host, plugin, qualified }: WorktreeAudit["instruments"][number]): string {
  return `OpenCode ${host} with Waybill ${plugin}: ${qualified ? "qualified" : "not qualified here; run `waybill qualify`"}.`
}

export function diagnosis({ verdict, reason, broke, lost }: Receipt): string[] {
  return [
    reason,
    ...(broke ? [`It broke ${broke}.`] : []),
    ...(lost.length > 0 ? [`${verdict === "refused" ? "Blocked by" : "Lost"}: ${listFew(lost, 8)}`] : []),
  ]
}

export function reported(usage: Usage | null): string {
  if (!usage) return "The provider reported no count for this call."
  const { input, read, write, output } = usage
  const parts = `${figure(read)} read from its cache, ${figure(write)} written to it, ${figure(input)} uncached`
  return `Reported by the provider: ${count(input + read + write, "input token")} (${parts}) and ${figure(output)} output.`
}

/** Whose text broke the cache. */
export function causeOf({ source, name, items, fold }: CacheBreak): string {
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
  thread: "the thread changed",
  edited: "an item was edited",
  withdrawn: "an item was deleted or left its scope",
  budget: "the budget had to be shared out again",
  cut: "the provider seems to drop old messages",
  setting: '`late_rules` is "fold"',
  unannounced: "the opening had not announced supplements",
  no_anchor: "the history had no place for a supplement",
}

const PLACES: Record<Anchor["place"], string> = {
  prompt: "at the end of a user's message",
  result: "at the end of a tool result",
  message: "in a user message after tool results",
}

/** What a call carried beyond its opening, and what became of the writes that it asked for. */
export function transportOf({ supplements = [], fold, held }: Receipt): string[] {
  return [
    ...(fold && fold !== "start" ? [`It has a new opening, because ${FOLD_CAUSES[fold]}.`] : []),
    ...supplements.map(
      ({ place, items, tokens, code }, at) =>
        `Supplement ${at + 1}, ${PLACES[place]}: ${listFew(items, 8)} (about ${count(tokens, "token")}): ${code.replaceAll("_", " ")}.`,
    ),
    ...(held ? [`A write that it asked for was held until the model had ${listFew(held, 8)}.`] : []),
  ]
}

export function cacheState(against: number | null, found: CacheBreak | undefined): string {
  if (against === null) return "Cache: not compared, since it is the first call or has a prompt of its own."
  if (!found) return `Cache: no break. It repeats call ${against}, and differs only by what it adds at the end.`
  const where = found.source === "model" ? "" : ` at character ${figure(found.offset)} of ${found.place}`
  return `Cache break: it first differs from call ${against}${where}: ${causeOf(found)}. About ${count(found.tokens, "token")} follow.`
}

export interface BreakGroup<Call> {
  cause: string
  place: string
  calls: Call[]
  tokens: number
}

/** Breaks with one cause and place, the dearest first. */
export function groupBreaks<Call extends { cacheBreak?: CacheBreak }>(calls: readonly Call[]): BreakGroup<Call>[] {
  const groups = new Map<string, BreakGroup<Call>>()
  for (const call of calls) {
    const found = call.cacheBreak
    if (!found) continue
    const cause = causeOf(found)
    // An edit that moves along the history is still one habit.
    const key = `${cause}\n${found.place.replace(/\[\d+\]/, "")}`
    const group = groups.get(key) ?? { cause, place: found.place, calls: [], tokens: 0 }
    groups.set(key, group)
    group.calls.push(call)
    group.tokens += found.tokens
  }
  return [...groups.values()].sort((a, b) => b.tokens - a.tokens)
}

export function hints({ verdict, calls, gaps }: WorktreeAudit): string[] {
  if (verdict !== "unproven" || gaps.length > 0) return []
  if (calls.length === 0) return ["No model call was made in this selection."]
  if (calls.every((call) => call.verdict === "exempt" || call.verdict === "unsent")) {
    return ["No call carried a block, so there is nothing to prove. `waybill preview` shows which items are in scope."]
  }
  if (calls.some(({ number }) => number === null))
    return ["Check that the plugin loads with `waybill qualify --project`."]
  return calls.every(({ digest }) => digest === null)
    ? ["If the plugin runs with `inject: false`, name the text to look for with --expect."]
    : []
}
