import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { join, relative, resolve } from "node:path"
import { parse, stringify } from "yaml"
import { UserError } from "../workspace/problem.ts"
import { readSuite } from "./suite.ts"

export interface NewSuite {
  worktree: string
  /** A rule's whole name. */
  rule: string
  prompt: string
  /** Each as it would stand in the file, such as `reply: tabs`. */
  checks: readonly string[]
}

/** Writes the suite that asks whether one rule helps with one prompt. Gives its file. */
export function writeNewSuite(folder: string, { worktree, rule, prompt, checks }: NewSuite): string {
  const file = join(folder, "experiment.yaml")
  if (existsSync(file)) throw new UserError(`${file} is there already. Name another folder.`)
  const repository = relative(resolve(folder), worktree).replaceAll("\\", "/") || "."
  const name = rule.replace(/[*?[\]{}()!]/g, "[$&]")
  const task = { name: prompt.replace(/\s+/g, " ").slice(0, 60), repository, prompt, checks: checks.map(toCheck) }
  mkdirSync(folder, { recursive: true })
  writeFileSync(
    file,
    stringify({ repeats: 10, arms: [{ without: name }, "compiled"], tasks: [task] }, { lineWidth: 0 }),
  )
  try {
    readSuite(folder)
  } catch (error) {
    rmSync(file)
    if (!(error instanceof UserError)) throw error
    throw new UserError(`That makes no valid suite: ${error.message.replace(/^.*?:\d+: /, "")}`)
  }
  return file
}

/** All after the first key is its value, so that a command needs no quotes. Several keys go in braces. */
function toCheck(given: string): unknown {
  const [, key, value] = /^\s*(\w+):\s*(.+)$/s.exec(given) ?? []
  const [, file, contains] =
    (key === "file" || key === "tool" ? /^(.+?), contains: (.+)$/s.exec(value ?? "") : []) ?? []
  if (key) return contains ? { [key]: file, contains } : { [key]: value }
  try {
    return parse(given, { schema: "failsafe" })
  } catch {
    const forms = '"reply: tabs" or "{ changed: src/gen, not: true }"'
    throw new UserError(`--check takes a form such as ${forms}, and not: ${given}`)
  }
}
