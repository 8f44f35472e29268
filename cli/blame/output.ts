import colors from "picocolors"
import { groupBy, listFew } from "../../workspace/lists.ts"
import { modelWithoutFolders } from "../../workspace/text.ts"
import { localTime, PAINT } from "../audit/receipts.ts"
import { countEach } from "../audit/words.ts"
import { cell, code } from "../rules/show.ts"
import { count, table } from "../terminal.ts"
import type { BlamedFile, BlamedRule } from "./report.ts"

/** The worst comes first. */
const HAD = {
  absent: ["absent", PAINT.fail],
  unproven: ["not proven", PAINT.unproven],
  reduced: ["reduced", PAINT.unproven],
  offered: ["offered, not opened", PAINT.neutral],
  full: ["whole", PAINT.pass],
} as const

const SHOWN = 10

/** Such as "3 files: 2 recorded, 1 unknown. Written while a rule was absent: 1." */
function tally(files: readonly BlamedFile[]): string {
  const having = (isIt: (rule: BlamedRule) => boolean, words: string): string => {
    const { length } = files.filter(({ rules }) => rules.some(isIt))
    return length > 0 ? ` ${words}: ${length}.` : ""
  }
  const lacking = having(({ had }) => had === "absent", "Written while a rule was absent")
  const broken = having(({ check }) => check === "broken", "Left breaking a rule")
  return `${count(files.length, "file")}: ${countEach(files.map(({ state }) => state))}.${lacking}${broken}`
}

/** How a file's story begins. With a call, the call's name follows. */
function leadOf({ state, predicted, shared }: BlamedFile): string {
  if (shared) return "It changed while several sessions' tools ran, so none is credited."
  if (predicted) return "Predicted, and not seen on the disk: a write by"
  return { recorded: "Written by", changed: "Changed since it was written by", unknown: "No write is recorded." }[state]
}

function remarkOn({ check, mended, allowed, edited }: BlamedRule): string {
  const remarks = [
    check === "unchecked" ? "not checked" : check,
    mended && `${mended} mended`,
    allowed && `${allowed} allowed`,
    edited && "edited since",
  ].filter(Boolean)
  return remarks.length > 0 ? ` (${remarks.join(", ")})` : ""
}

/** Each state with its rules, those with a remark first. */
function byState(rules: readonly BlamedRule[], name: (item: string) => string) {
  const groups = groupBy(rules, ({ had }): string => had)
  return Object.entries(HAD).flatMap(([had, [words, paint]]) => {
    const own = groups
      .get(had)
      ?.toSorted(
        (a, b) =>
          Number(b.check === "broken") - Number(a.check === "broken") || remarkOn(b).length - remarkOn(a).length,
      )
    const names = own?.map((rule) => name(rule.item) + remarkOn(rule))
    return names ? { words, paint, names: listFew(names, SHOWN) } : []
  })
}

/** Files with one story are told together. */
export function asText(files: readonly BlamedFile[]): string {
  if (files.length === 0) return "No write is recorded for these files."
  const stories = groupBy(files, ({ file, at, ...story }) => JSON.stringify(story))
  const told = Array.from(stories.values(), (own) => {
    const first = own[0] as BlamedFile
    const { session, call, agent, model, at = 0, rules } = first
    const author = session ? ` call ${call} of ${session} (${agent} on ${model}), ${localTime(at)}` : ""
    const rows = byState(rules, cell).map(({ words, paint, names }) => [`  ${paint(words)}`, names])
    return [
      ...own.map(({ file }) => colors.bold(cell(file))),
      `  ${cell(leadOf(first) + author)}`,
      ...(rows.length > 0 ? [table(rows)] : session ? ["  No rule was for it."] : []),
    ].join("\n")
  })
  return [...told, ...(files.length > 1 ? [tally(files)] : [])].join("\n\n")
}

/** It names files, rules, sessions and models, and holds no conversation. */
export function asMarkdown(files: readonly BlamedFile[]): string {
  const rows = files.map((each) => {
    const { file, session, call, model = "", rules } = each
    const author = session ? ` call ${call} of ${code(session)} on ${code(modelWithoutFolders(model))}` : ""
    const had = byState(rules, code).map(
      ({ words, names }) => `${words === "absent" ? `**${words}**` : words}: ${names}`,
    )
    return `| ${code(file)} | ${leadOf(each)}${author} | ${had.join("<br>")} |`
  })
  const body =
    files.length > 0 ? [tally(files), "", "| File | History | Rules |", "|---|---|---|", ...rows] : ["No file."]
  return ["### Which rules the agent had", "", ...body].join("\n")
}
