import { homedir } from "node:os"
import { resolve } from "node:path"
import { escapePath, globSync } from "tinyglobby"
import type { Word, WordPart } from "unbash"
import { beneath } from "../../../workspace/disk.ts"
import { expandBraces, rootOf } from "../../../workspace/globs.ts"
import { MOST_MENTIONS } from "./mentions.ts"

/** What a shell knows at one point of a command. */
export interface ShellState {
  worktree: string
  /** Undefined after a `cd` that cannot be followed. */
  directory: string | undefined
  /** A subshell's have those of its shell as their prototype, so that starting one copies nothing. */
  variables: Record<string, string[] | undefined>
  /** How many more values may be worked out for the whole command. What comes after that names no file. */
  work: { left: number }
}

/** Stands for what only running the command would tell. */
const UNKNOWN = "\0"

const WORK_OF_GLOB = 100
/** Longer than any path. A command can double a variable in each of its lines. */
export const LONGEST_VALUE = 4096
/** A path as PowerShell reads it. A POSIX shell would drop its backslashes, which nobody means. */
const WINDOWS_PATH = /^(?:[a-z]:)?[\w./-]*(?:\\[\w.-]+)+$/i

/** What a word may come to. Nothing is run, so a word that begins with something unknown comes to nothing. */
export function expandWord(word: Word, state: ShellState): string[] {
  const values = state.work.left > 0 ? valuesOfWord(word, state) : []
  state.work.left -= values.length
  return values
}

function valuesOfWord({ parts, value, text }: Word, state: ShellState): string[] {
  const home = (each: string): string => (text.startsWith("~") ? each.replace(/^~(?=\/|$)/, homedir()) : each)
  if (WINDOWS_PATH.test(text)) return [text.replaceAll("\\", "/")]
  if (!parts) return [home(value)]
  const isGlob = parts.some(({ type }) => type === "Glob")
  const values = joinParts(parts, state, isGlob ? escapePath : String)
    .filter((each) => !each.startsWith(UNKNOWN))
    // In `src/$name.ts`, the folder and the ending are enough to choose the rules.
    .map((each) => home(each).replaceAll(UNKNOWN, "_"))
  return isGlob ? values.flatMap((pattern) => matchesOf(pattern, state)).slice(0, MOST_MENTIONS) : values
}

function joinParts(parts: readonly WordPart[], state: ShellState, quote: (text: string) => string): string[] {
  let values = [""]
  for (const part of parts.slice(0, LONGEST_VALUE)) {
    const choices = valuesOf(part, state, quote)
    const enough = values.slice(0, Math.ceil(MOST_MENTIONS / choices.length))
    values = enough.flatMap((start) => choices.map((choice) => (start + choice).slice(0, LONGEST_VALUE)))
  }
  return values
}

function valuesOf(part: WordPart, state: ShellState, quote: (text: string) => string): string[] {
  const { worktree, directory = UNKNOWN, variables } = state
  const variable = (name: string): string[] =>
    (name === "PWD" ? [directory] : name === "HOME" ? [homedir()] : (variables[name] ?? [UNKNOWN])).map(quote)
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [quote(part.value)]
    case "DoubleQuoted":
      return joinParts(part.parts, state, quote)
    case "Glob":
      return [part.text]
    case "BraceExpansion":
      return expandBraces(part.text) ?? [UNKNOWN]
    case "SimpleExpansion":
      return variable(part.text.slice(1))
    case "ParameterExpansion":
      return part.operation ? [UNKNOWN] : variable(part.parameter)
    default:
      if (/^..?git rev-parse --show-toplevel.$/.test(part.text)) return [quote(worktree)]
      return /^..?pwd.$/.test(part.text) ? variable("PWD") : [UNKNOWN]
  }
}

/** Only the worktree is searched, and only as deep as the pattern is long. */
function matchesOf(pattern: string, { worktree, directory, work }: ShellState): string[] {
  if (work.left <= 0) return []
  work.left -= WORK_OF_GLOB
  const { root } = rootOf(pattern)
  const cwd = directory && resolve(directory, root)
  if (!cwd || beneath(worktree, cwd) === undefined) return []
  const rest = pattern.replace(/^(?:[^*?|/]+\/)*/, "").replace(/\*\*+/g, "*")
  if (rest.includes("..") || rest.split("*").length > 6) return []
  const options = { cwd, onlyFiles: false, expandDirectories: false, followSymbolicLinks: false, absolute: true }
  return globSync(rest, { ...options, ignore: "node_modules/**" })
}
