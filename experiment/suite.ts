import { existsSync, statSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml"
import { readText } from "../workspace/disk.ts"
import { ProblemError, UserError } from "../workspace/problem.ts"
import { oneLine } from "../workspace/text.ts"
import { realPath } from "../workspace/worktree.ts"
import { CONTROL, nameOfCheck, suiteSchema, type WrittenSuite } from "./schema.ts"

export type FieldPath = readonly PropertyKey[]

export interface Suite extends WrittenSuite {
  name: string
  /** Absolute. */
  folder: string
  /** An error that names the file, the line and the field. */
  problem(field: FieldPath, cause: string): Error
}

const NAMES = ["experiment.yaml", "experiment.yml"]
const MOST_BYTES = 1_000_000
const MOST_RUNS = 10_000

function findFile(given: string): string {
  const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile()
  const file = isFile(given) ? given : NAMES.map((name) => join(given, name)).find(isFile)
  if (!file) throw new UserError(`There is no ${join(given, "experiment.yaml")}. Give the folder that holds a suite.`)
  if (statSync(file).size > MOST_BYTES) throw new UserError(`${file} is larger than 1 MB. Split the suite.`)
  return file
}

function readSuiteText(file: string): string {
  try {
    return readText(file, undefined)
  } catch (error) {
    throw error instanceof ProblemError ? new UserError(`${file} is not UTF-8. Save it as UTF-8.`) : error
  }
}

function toValue(document: Document, file: string): unknown {
  try {
    return document.toJS()
  } catch {
    throw new UserError(`${file} has too many aliases. Write some of them out.`)
  }
}

/** Reads the suite in a folder. Whatever is wrong with it is thrown, with file, line and cause. */
export function readSuite(given: string): Suite {
  const file = findFile(given)
  const lineCounter = new LineCounter()
  const isSameKey = (a: unknown, b: unknown): boolean => String(a).toLowerCase() === String(b).toLowerCase()
  const options = { schema: "failsafe", lineCounter, prettyErrors: false, uniqueKeys: isSameKey } as const
  const document = parseDocument(readSuiteText(file), options)
  const at = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line || 1}`
  const [broken] = [...document.errors, ...document.warnings]
  if (broken) throw new UserError(`${at(broken.pos[0])}: This is not valid YAML. ${broken.message}.`)
  visit(document, {
    Pair(_, { key }) {
      if (isScalar(key)) key.value = String(key.value).toLowerCase()
    },
    Alias(_, alias) {
      if (!alias.resolve(document))
        throw new UserError(`${at(alias.range?.[0])}: YAML reads a leading * as an alias. Put the value in quotes.`)
    },
  })

  function problem(field: FieldPath, cause: string): Error {
    let node: unknown = document.contents
    let offset = document.contents?.range[0]
    for (const step of field) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined
      const next = isSeq(node) ? node.items[Number(step)] : step === 0 ? node : pair
      const mark = isPair(next) ? next.key : next
      if (!isNode(mark)) break
      offset = mark.range?.[0]
      node = isPair(next) ? next.value : next
    }
    const path = field.map((step) => (typeof step === "number" ? `[${step + 1}]` : `.${String(step)}`)).join("")
    return new UserError(`${at(offset)}: ${oneLine(path.slice(1), 120) || "The suite"} ${cause.replace(/\.$/, "")}.`)
  }

  const parsed = suiteSchema.safeParse(toValue(document, file))
  if (!parsed.success) {
    // A misspelt key is also a missing one, and the spelling is what to mend.
    const { issues } = parsed.error
    const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]
    const unknown = issue?.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []
    throw problem([...(issue?.path ?? []), ...unknown], issue?.message ?? "is not valid")
  }
  const folder = realPath(dirname(resolve(file)))
  const suite = { ...parsed.data, name: basename(folder), folder, problem }
  checkWhole(suite)
  return suite
}

function checkWhole({ arms, tasks, repeats, problem }: Suite): void {
  for (const [key, entries] of Object.entries({ arms, tasks })) {
    const names = new Set(key === "arms" ? [CONTROL] : [])
    for (const [at, { name }] of entries.entries()) {
      if (names.has(name)) throw problem([key, at], `is called "${name}", which is taken. Give it another \`name\``)
      names.add(name)
    }
  }
  for (const [at, { checks }] of tasks.entries()) {
    const twice = checks.map(nameOfCheck).findIndex((name, index, all) => all.indexOf(name) < index)
    if (twice >= 0)
      throw problem(["tasks", at, "checks", twice], "is there twice. Remove it, or give it another `name`")
  }
  const runs = (arms.length + 1) * tasks.length * repeats
  if (runs > MOST_RUNS) throw problem(["repeats"], `makes ${runs} runs, and the limit is ${MOST_RUNS}`)
}

/** A suite that cannot be scored without commands is refused, lest its checks fail for that reason alone. */
export function refuseCommands({ tasks, problem }: Suite): void {
  const cause =
    "needs commands, which are off since a copy is no sandbox. If you trust the suite and the model, add --allow-commands"
  for (const [task, { checks, setup }] of tasks.entries()) {
    const at = checks.findIndex(({ run, command }) => run ?? command)
    if (setup.length > 0) throw problem(["tasks", task, "setup"], cause)
    if (at >= 0) throw problem(["tasks", task, "checks", at], cause)
  }
}
