import { sha256 } from "../../workspace/digest.ts"
import { memoByObject } from "../../workspace/memo.ts"
import { oneLine } from "../../workspace/text.ts"
import { proseLines } from "./markdown.ts"
import { type FormName, isRequired, type Rule } from "./rule.ts"

export const RANKS = { reference: 0, summary: 2, full: 3 }

export interface FormText {
  form: FormName
  content: string
}

/** The rank of the poorest form that may stand for the rule. A group goes whole, so its members have one form. */
export function floorRank(rule: Rule): number {
  return RANKS[rule.group ? "full" : (rule.floor ?? (isRequired(rule) ? "full" : "reference"))]
}

function reference(rule: Rule): string {
  const heading = (): string | undefined => proseLines(rule.body.slice(0, 2000)).find((line) => /^#+ /.test(line))
  const about = oneLine(rule.description ?? heading()?.replace(/^#+/, "") ?? "", 300)
  const when = rule.activation === "on-request" ? "when it bears on the task" : "before you go on; it applies here"
  return `Read ${oneLine(rule.included?.path ?? rule.name, 1000)} ${when}${about ? `: ${about}` : "."}`
}

/** The texts that may stand for a rule in a block, richest first. */
export const formsOf = memoByObject((rule: Rule): FormText[] => {
  if (rule.gate) return []
  if (rule.activation === "on-request") return [{ form: "reference", content: reference(rule) }]
  const forms: FormText[] = [{ form: "full", content: rule.body }]
  if (rule.summary) forms.push({ form: "summary", content: rule.summary })
  // A layer's file lies outside the worktree, where no relative path leads.
  if (!rule.layer) forms.push({ form: "reference", content: reference(rule) })
  return forms.filter(({ form }) => RANKS[form] >= floorRank(rule))
})

/** The same under any contract too, which may hand over a rule that is otherwise only offered. */
export function everyTextOf(rule: Rule): string[] {
  const handedOver = rule.activation === "on-request" ? formsOf({ ...rule, activation: "always" }) : []
  return [...formsOf(rule), ...handedOver].map(({ content }) => content)
}

/** Tells one version of a rule's text from another. */
export const digestOfText = memoByObject(({ body }: { body: string }): string => sha256(body).slice(0, 12))
