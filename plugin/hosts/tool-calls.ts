import { isAbsolute, join } from "node:path"
import { rootOf } from "../../workspace/globs.ts"
import type { ToolCall } from "../host.ts"

/** Where a host line's tools differ from the other's. */
export interface ToolNames {
  /** The tool that starts a sub-agent, and its arguments for the agent and for a session to resume. */
  delegate: { name: string; agent: string; resumes: string }
  kinds: ReadonlyMap<string, ToolCall["kind"]>
}

const READERS = /^(?:read|glob|grep|list|lsp|skill|question|invalid|todo\w+|web(?:fetch|search)|waybill_\w+)$/
const EDITORS = /^(?:write|edit|multiedit|patch|apply_patch)$/
const PATCHED = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/s

/** Other plugins' and MCP servers' tools can be told only by their names and those of their arguments. */
const EDITS =
  /(?:^|[^a-z])(?:write|edit|patch|create|delete|remove|move|rename|replace|insert|append|save|copy)(?![a-z])/
const SEARCHES = /(?:^|[^a-z])(?:glob|grep|list|search)(?![a-z])/
const NAMES_FILE = /(?:paths?|files?|file_?name|destination)$/i

export function readToolCall({ delegate, kinds }: ToolNames, name: string, given: unknown): ToolCall {
  // Models can give a tool anything for its arguments.
  const input = typeof given === "object" && given !== null ? (given as ToolCall["input"]) : {}
  const kind = EDITORS.test(name) ? "edit" : READERS.test(name) ? "read" : (kinds.get(name) ?? "other")
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase()
  const named = [...new Set([...filesOf(input), ...(kind === "other" ? likelyFiles(words, input) : [])])]
  const writes = kind === "edit" || (kind === "other" && EDITS.test(words)) ? named : []
  const resumes = input[delegate.resumes] ? String(input[delegate.resumes]) : undefined
  return {
    name,
    input,
    kind,
    named: name === "glob" ? [...named, ...searchedFolder(input)] : named,
    reads: writes.length > 0 || SEARCHES.test(words) ? [] : named,
    writes,
    command: typeof input.command === "string" ? input.command : undefined,
    workdir: typeof input.workdir === "string" ? input.workdir : undefined,
    background: Boolean(input.background),
    delegation:
      name === delegate.name
        ? { prompt: String(input.prompt), agent: String(input[delegate.agent]), resumes }
        : undefined,
  }
}

/** The arguments that make a delegation run as this agent. A background child's return would pass no hook. */
export function inForeground({ delegate }: ToolNames, { background }: ToolCall, agent: string): ToolCall["input"] {
  return { [delegate.agent]: agent, ...(background && { background: false }) }
}

function filesOf({ filePath, path, patchText }: ToolCall["input"]): string[] {
  // As loosely as either host reads a patch, since a contract's boundary rests on this.
  const lines = typeof patchText === "string" ? patchText.split("\n") : []
  const patched = lines.flatMap((line) => PATCHED.exec(line.trim())?.[1]?.trim() ?? [])
  return [filePath, path, ...patched].filter((file) => typeof file === "string")
}

function searchedFolder({ path, pattern }: ToolCall["input"]): string[] {
  const { root } = rootOf(String(pattern))
  return root ? [typeof path === "string" && !isAbsolute(root) ? join(path, root) : root] : []
}

function likelyFiles(words: string, input: ToolCall["input"]): string[] {
  const named = Object.entries(input).filter(
    ([key]) => NAMES_FILE.test(key) || (key === "source" && /move|rename/.test(words)),
  )
  return named.flatMap(([, value]) => [value].flat().filter((each) => typeof each === "string"))
}
