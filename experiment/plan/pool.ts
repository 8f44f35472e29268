import picomatch from "picomatch"
import type { Rule } from "../../candidates/parse/rule.ts"
import type { Checkout } from "./checkout.ts"

/** A rule of any of the suite's repositories. */
export interface Member {
  checkout: Checkout
  rule: Rule
}

export const CONTEXT_FOLDER = ".waybill/context/"

export const shortName = (name: string): string => name.replace(/^\.waybill\/context\//, "")

export const nameOf = ({ checkout, rule }: Member): string => `${checkout.repository}:${rule.name}`

export function poolOf(checkouts: readonly Checkout[]): Member[] {
  return checkouts.flatMap((checkout) =>
    [...checkout.rules, ...checkout.hostRules].flatMap((rule) => (rule.body ? { checkout, rule } : [])),
  )
}

/** The members that `[REPOSITORY[@BRANCH]:]NAME` stands for. NAME may be a glob. */
export function named(reference: string, pool: readonly Member[], home: Checkout): Member[] {
  const [, repository, branch, name = ""] =
    /^(?:([^:@]+)(?:@([^:]+))?:)?(?:\.\/)?(.*)$/s.exec(reference.replaceAll("\\", "/")) ?? []
  const matches = name ? picomatch(name, { dot: true }) : () => false
  return pool.filter(({ checkout, rule }) => {
    const isThere = repository
      ? checkout.repository === repository && (branch ?? checkout.branch) === checkout.branch
      : checkout === home
    return isThere && (matches(rule.name) || matches(shortName(rule.name)))
  })
}

/** The first of each text. */
export function distinct<Each>(all: readonly Each[], textOf: (each: Each) => string): Each[] {
  const seen = new Set<string>()
  return all.filter((each) => !seen.has(textOf(each)) && seen.add(textOf(each)))
}

/** Those with checks that a task's `follows` stands for. */
export function rulesNamed(glob: string, rules: readonly Rule[]): Rule[] {
  const matches = picomatch(glob, { dot: true })
  return rules.filter(({ name, checks }) => checks && (matches(name) || matches(shortName(name))))
}
