import { existsSync } from "node:fs"
import { basename, isAbsolute, join, resolve } from "node:path"
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from "unbash"
import { isFolder } from "../../../workspace/disk.ts"
import { MOST_MENTIONS, mentions } from "./mentions.ts"
import { expandWord, LONGEST_VALUE, type ShellState } from "./shell-words.ts"

/** Absolute paths. */
export interface ShellFiles {
  named: string[]
  /** Those that it plainly shows. */
  reads: string[]
  /** Those that it plainly changes. What a program writes of its own accord cannot be told. */
  writes: string[]
}

/** Each runs the command that follows its own options. */
const WRAPPERS = /^(?:sudo|env|command|builtin|exec|nohup|nice|timeout)$/
const SHOWS = /^(?:cat|bat|head|tail|nl|less|more|sed|awk|type|get-content|gc)$/i
const MOST_VALUES = 16 * MOST_MENTIONS

/**
 * The files that a shell command names and writes, as far as reading it can tell. `commands` are its simple commands,
 * each as it was typed and as it will run. Where it cannot be read to its end, the whole counts as one.
 */
export function readShell(command: string, directory: string, worktree: string): ShellFiles & { commands: string[] } {
  const files = { named: [] as string[], reads: [] as string[], writes: [] as string[], commands: [] as string[] }
  const stack: ShellState["directory"][] = []

  function visit(node: SyntaxNode, state: ShellState): void {
    if (state.work.left <= 0) return
    const apart = (): ShellState => ({ ...state, variables: Object.create(state.variables) })
    if (node.type === "Word") name(node, state)
    if (node.type === "HereDocBody" && state.directory) files.named.push(...mentions(node.text, state.directory))
    if (node.type === "For") state.variables[node.name.value] = expandAll(node.wordlist ?? [], state)
    if (node.type === "Redirect" && node.target && node.operator.includes(">")) {
      const isDescriptor = node.operator === ">&" && /^(?:\d+|-)$/.test(node.target.value)
      if (!isDescriptor) write(expandWord(node.target, state), state)
    }
    const isApart =
      /^(?:Subshell|CommandExpansion|ProcessSubstitution)$/.test(node.type) ||
      (node.type === "Pipeline" && node.commands.length > 1)
    forEachChild(node, (child) => void visit(child, isApart ? apart() : state))
    if (node.type === "Command") run(node, state)
  }

  function name(word: Word, state: ShellState): void {
    const { directory } = state
    if (!directory) return
    for (const value of expandWord(word, state)) {
      const path = resolve(directory, value)
      // A Windows path loses its backslashes when it is read as a shell's word.
      const prose = /\w\\\w/.test(word.text) ? `${value} ${word.text}` : value
      files.named.push(...(value && existsSync(path) ? [path] : mentions(prose, directory)))
    }
  }

  function write(names: readonly string[], state: ShellState): void {
    files.writes.push(...names.flatMap((each) => locate(each, state) ?? []))
  }

  function run({ name, args, prefix }: Command, state: ShellState): void {
    for (const each of [...(name ? [] : prefix), ...args]) {
      if (each.type === "Assignment" && each.value.type === "Word")
        state.variables[each.name] = expandWord(each.value, state)
    }
    const all = expandAll(name ? [name, ...args.filter((each) => each.type === "Word")] : [], state)
    const start = all.findIndex((word) => !WRAPPERS.test(word) && !/^(?:-|\d|\w+=)/.test(word))
    const [path = "", ...rest] = all.slice(start < 0 ? all.length : start)
    const program = basename(path)
    const typed = [name, ...args].map((word) => (word?.type === "Word" ? word.value : (word?.text ?? "")))
    if (name) files.commands.push(typed.join(" "), [program, ...rest].join(" "))
    const script = /^(?:ba|z|da)?sh$/.test(program) && /^-\w*c$/.test(rest.at(-2) ?? "") ? rest.at(-1) : undefined
    if (SHOWS.test(program)) files.reads.push(...operandsOf(rest).flatMap((each) => existing(each, state)))
    if (script) visit(parse(script), { ...state, variables: Object.create(null) })
    else if (program === "popd" || (program === "cd" && rest[0] === "-")) state.directory = stack.pop()
    else if (program === "cd" || program === "pushd") {
      stack.push(state.directory)
      state.directory = locate(operandsOf(rest)[0] ?? "", state)
    } else write(writtenBy(program, rest, state), state)
  }

  const work = { left: MOST_VALUES }
  try {
    visit(parse(command), { worktree, directory, variables: Object.create(null), work })
    return work.left > 0 ? files : { ...files, commands: [...files.commands, command] }
  } catch {
    // Such as a stack overflow. The command stays in the history, so it would stop every later call.
    return { named: [], reads: [], writes: [], commands: [command] }
  }
}

/** A word that comes to nothing keeps its place, so that no other is taken for the last. */
function expandAll(words: readonly Word[], state: ShellState): string[] {
  return words.flatMap((word) => {
    const values = expandWord(word, state)
    return values.length > 0 ? values : ""
  })
}

function locate(name: string, { directory }: ShellState): string | undefined {
  if (name === "" || (directory === undefined && !isAbsolute(name))) return undefined
  return resolve(directory ?? "", name).slice(0, LONGEST_VALUE)
}

function existing(name: string, state: ShellState): string[] {
  const path = locate(name, state)
  return path && existsSync(path) ? [path] : []
}

function operandsOf(args: readonly string[]): string[] {
  return args.filter((arg) => !arg.startsWith("-"))
}

function writtenBy(program: string, args: readonly string[], state: ShellState): string[] {
  const operands = operandsOf(args)
  switch (program) {
    case "git":
      return args[0] === "mv" || args[0] === "rm" ? writtenBy(args[0], args.slice(1), state) : []
    case "tee":
    case "touch":
    case "rm":
      return operands
    case "truncate":
      return operands.filter((each) => !/^[+\d]/.test(each))
    case "sed":
    case "perl": {
      const isInPlace = args.some((arg) => /^(?:-[a-zE0]*i|--in-place)/.test(arg))
      return isInPlace ? operands.flatMap((each) => existing(each, state)) : []
    }
    case "dd":
      return args.flatMap((arg) => /^of=(.+)/.exec(arg)?.[1] ?? [])
    case "cp":
    case "mv":
    case "ln":
    case "install": {
      const into = args.includes("-t") ? args[args.indexOf("-t") + 1] : undefined
      const target = into ?? operands.at(-1) ?? ""
      const sources = operands.filter((each) => each !== target)
      const isIntoFolder = target.endsWith("/") || isFolder(locate(target, state) ?? "")
      const made = isIntoFolder ? sources.map((each) => join(target, basename(each))) : [target]
      return program === "mv" ? [...made, ...sources] : made
    }
    default:
      return []
  }
}
