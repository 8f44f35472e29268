import { pathMatcher } from "../../workspace/globs.ts"
import { describeProblem, type ProblemError, UserError } from "../../workspace/problem.ts"
import { oneLine } from "../../workspace/text.ts"

export const CONTRACTS = ".waybill/contracts"
export const MARKDOWN = /\.(?:md|markdown)$/i

/** The terms of one delegation. */
export interface Contract {
  name: string
  /** In the worktree. */
  path: string
  /** The objective, and the decisions already closed. */
  body: string
  description: string | undefined
  agent: string | undefined
  receives: readonly string[]
  withholds: readonly string[]
  /** Undefined when the header is silent, which allows no more than an empty list does. */
  writes: readonly string[] | undefined
  /** Undefined when the header is silent. See `sectionsOf`. */
  returns: readonly string[] | undefined
  openDecisions: readonly string[]
}

/** A file in the contracts folder: its terms, or what is wrong with it. */
export type ContractFile = Pick<Contract, "name" | "path"> & ({ contract: Contract } | { problem: ProblemError })

/** Why a contract cannot be used, in words for whoever asked for it. */
export class ContractError extends UserError {}

/** The files that a name may mean: the one spelt so, else those that differ only in letter case. */
export function filesNamed(files: readonly ContractFile[], given: string): ContractFile[] {
  const name = given
    .normalize()
    .replace(/^(?:\.\/)?\.waybill\/contracts\//, "")
    .replace(MARKDOWN, "")
  const exact = files.filter((file) => file.name === name)
  return exact.length > 0 ? exact : files.filter((file) => file.name.toLowerCase() === name.toLowerCase())
}

export function findContract(files: readonly ContractFile[], name: string): Contract {
  const [file = files.find(({ path }) => path === CONTRACTS), rival] = filesNamed(files, name)
  if (!file) {
    const known = oneLine(files.map((each) => each.name).join(", "), 1000)
    const remedy = known ? `Use one of: ${known}.` : `${CONTRACTS} holds none.`
    throw new ContractError(`There is no contract named "${oneLine(name)}". ${remedy}`)
  }
  if (rival) throw new ContractError(`${file.path} and ${rival.path} have the same name. Rename one.`)
  if ("problem" in file) throw new ContractError(describeProblem(file.problem.at(file.path)))
  return file.contract
}

/** The sections that a child's return must have. The default two are what its parent cannot learn from the files. */
export function sectionsOf({ returns = ["Assumptions", "Decisions"] }: Contract): readonly string[] {
  return returns
}

/** Whether a contract's patterns name a rule: by its path, or by its path within `.waybill/context`, in any case. */
export function ruleMatcher(patterns: readonly string[]): (name: string) => boolean {
  const fromTop = (text: string): string =>
    text.toLowerCase().replace(/^(!?)(?:\.\/)?(?:\.waybill\/)?context\/(?=.)/, "$1/")
  // A rule may be named without its extension, as in `depends_on`.
  const spellings = patterns.map(fromTop).flatMap((each) => (/[*/]$|\.\w+$/.test(each) ? each : [each, `${each}.md`]))
  const matches = pathMatcher(spellings)
  const isExcepted = pathMatcher(spellings.flatMap((each) => (each.startsWith("!") ? each.slice(1) : [])))
  return (name) => {
    const names = [name.toLowerCase(), name.toLowerCase().replace(/^\.waybill\/context\//, "")]
    return names.some(matches) && !names.some(isExcepted)
  }
}

/** Whether a path in the worktree lies within a contract's `writes`. Waybill's and git's own files never do. */
export function writeMatcher({ writes = [] }: Pick<Contract, "writes">): (path: string) => boolean {
  const asWritten = pathMatcher(writes, { rooted: true })
  // Where the file system ignores letter case, another spelling must not slip past an exception.
  const inAnyCase = pathMatcher(writes, { rooted: true, anyCase: true })
  return (path) => !/(?:^|\/)\.(?:waybill|git)[. ]*(?:\/|$)/i.test(path) && asWritten(path) && inAnyCase(path)
}
