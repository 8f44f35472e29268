// What a project's rules would add to every call, and whose they are.
import { isRequired, ownerName, type Rule } from "../../candidates/parse/rule.ts"
import { smallestWindow } from "../../candidates/select/budget.ts"
import type { View } from "../../candidates/types.ts"
import { roughTokens } from "../../records/format.ts"
import { toOpening, unbounded } from "../../transport/payload.ts"
import { groupBy, sumOf } from "../../workspace/lists.ts"
import { inWords } from "../rules/show.ts"
import { openPreview } from "../rules/world.ts"

export interface ToolCost {
  tool: string
  files: number
  /** What its rules add to every call. */
  tokens: number
  /** The globs by which a project's `rules` turn off its optional rules. */
  off: string[]
}

/** Lines that two tools' always-on files have in common. Of files that are the same throughout, one is sent. */
export interface Overlap {
  tools: [string, string]
  tokens: number
  paidTwice: boolean
}

export interface Survey {
  found: Record<string, number>
  problems: number
  /** What a session's first call would carry, were there room. `budget` is null where the model's window decides it. */
  always: { rules: number; tokens: number; budget: number | null; fits: boolean; window: number | null }
  tools: ToolCost[]
  overlaps: Overlap[]
}

/** Less is a shared heading or two. */
const LEAST_OVERLAP = 20

const toolOf = ({ layer, dialect }: Rule): string =>
  !layer ? dialect.tool : layer.name === "~" ? "Your home folder" : `Layer ${layer.name}`

export async function survey(): Promise<Survey> {
  const { view, tag } = await openPreview({ window: Number.MAX_SAFE_INTEGER }, "survey")
  const found: Record<string, number> = {}
  for (const { dialect } of view.rules) found[dialect] = (found[dialect] ?? 0) + 1
  const { items, tokens } = toOpening(unbounded(view), tag).bundle
  const { settings, budget, ruleSet } = view
  const always = {
    rules: items.length,
    tokens,
    budget: settings.budget === null ? null : budget,
    fits: tokens <= budget,
    window: smallestWindow(settings, tokens),
  }
  const costs = new Map(items.map(({ name, tokens }) => [name, tokens]))
  const active = ruleSet.rules.filter(({ gate }) => !gate || gate.code === "only_includes")
  const tools = Array.from(groupBy(active, toolOf), ([tool, rules]) => {
    return {
      tool,
      files: rules.length,
      tokens: sumOf(rules, ({ name }) => costs.get(name) ?? 0),
      off: globsFor(rules, view),
    }
  })
  return {
    found,
    problems: inWords(view.problems).problems.length,
    always,
    tools: tools.sort((a, b) => b.tokens - a.tokens),
    overlaps: findOverlaps(active, view),
  }
}

/** A tool's whole folder where that takes no required rule with it, and else each file. */
function globsFor(rules: readonly Rule[], { gates }: View): string[] {
  const required = rules.filter(isRequired)
  const own = rules.filter((rule) => !rule.layer && !isRequired(rule) && !/^host_/.test(gates.get(rule.name) ?? ""))
  const globs = own.map((rule) => {
    const folder = rule.dialect.places
      .map((place) => `${rule.base}${place}/`)
      .find((each) => rule.name.startsWith(each))
    const isWhole = folder && !required.some(({ name }) => name.startsWith(folder))
    const path = isWhole ? `${folder}**` : rule.dialect.name === "agents" ? rule.name : ownerName(rule)
    // Without a slash, it would match in every folder.
    return path.includes("/") ? path : `/${path}`
  })
  return [...new Set(globs)]
}

function findOverlaps(rules: readonly Rule[], { gates }: View): Overlap[] {
  const alwaysOn = rules.filter(
    ({ name, activation, base }) =>
      activation === "always" && !base && /^(?:|duplicate|host_loads|host_file)$/.test(gates.get(name) ?? ""),
  )
  const lines = alwaysOn.flatMap((rule) =>
    [...new Set(rule.body.match(/\p{L}.{19,}/gu))].map((line) => ({ rule, line })),
  )
  const pairs = [...groupBy(lines, ({ line }) => line.trim().toLowerCase())].flatMap(([line, [first, ...others]]) =>
    [...new Map(others.map(({ rule }) => [toolOf(rule), rule])).values()].flatMap((rule) => {
      const both = [first?.rule ?? rule, rule]
      const isCopy = ({ name, dialect }: Rule): boolean => gates.has(name) && dialect.name !== "host"
      const overlap = { tools: both.map(toolOf).sort() as Overlap["tools"], paidTwice: !both.some(isCopy) }
      return overlap.tools[0] === overlap.tools[1] ? [] : { overlap, tokens: roughTokens(line) }
    }),
  )
  return Array.from(groupBy(pairs, ({ overlap }) => JSON.stringify(overlap)).values())
    .flatMap((own) => (own[0] ? { ...own[0].overlap, tokens: sumOf(own, ({ tokens }) => tokens) } : []))
    .filter(({ tokens }) => tokens >= LEAST_OVERLAP)
    .sort((a, b) => b.tokens - a.tokens)
}
