import { resolve } from "node:path"
import { beneath, isFolder } from "../../../workspace/disk.ts"
import { pathOnDisk, realPath } from "../../../workspace/worktree.ts"
import type { ToolCall, Utterance } from "../../host.ts"
import { mentions } from "./mentions.ts"
import { readShell, type ShellFiles } from "./shell.ts"

// All give paths relative to the worktree, in which a folder ends with a slash.

/** The worktree's files and folders that an utterance mentions, reads or edits. */
export function touchedBy(said: Utterance, directory: string, worktree: string): string[] {
  const { role, text, call, file, synthetic } = said
  const { named, writes } = filesOf(call, directory, worktree)
  const mentioned = !call && role === "user" && !synthetic ? mentions(text, directory) : []
  return inWorktree([...(file ? [file] : []), ...named, ...writes, ...mentioned], directory, worktree)
}

/** Those that a tool call reads as the host sees it, or changes. */
export function openedBy({ call }: Utterance, directory: string, worktree: string): string[] {
  return call
    ? [
        ...(call.name === "read" ? inWorktree(call.named, directory, worktree) : []),
        ...writtenBy(call, directory, worktree),
      ]
    : []
}

/** Those that a tool call plainly changes. */
export function writtenBy(call: ToolCall, directory: string, worktree: string): string[] {
  return inWorktree(filesOf(call, directory, worktree).writes, directory, worktree)
}

function filesOf(call: ToolCall | undefined, directory: string, worktree: string): ShellFiles {
  const { named = [], writes = [], command, workdir = "" } = call ?? {}
  if (command === undefined) return { named, writes }
  const start = resolve(realPath(directory), workdir)
  const shell = readShell(command, start, worktree)
  return { named: [...named, ...(workdir ? [start] : []), ...shell.named], writes: [...writes, ...shell.writes] }
}

function inWorktree(names: readonly string[], directory: string, worktree: string): string[] {
  const paths = [...new Set(names)].flatMap((name) => {
    const path = resolve(directory, name)
    const onDisk = pathOnDisk(path)
    const [given, real] = [beneath(worktree, path), beneath(worktree, onDisk)]
    // A link gives a file two paths, and rules may name either. Another letter case is only a misspelling.
    const spellings = given?.toLowerCase() === real?.toLowerCase() ? [real] : [given, real]
    // The worktree itself, whose path is empty, is no signal.
    return spellings.flatMap((within) => (within ? within + (isFolder(onDisk) ? "/" : "") : []))
  })
  return [...new Set(paths)]
}
