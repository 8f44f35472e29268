import { applyEdits, createScanner, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser"

/** JSON with comments, as both Waybill's settings and OpenCode's config are. `error` is the first. */
export function parseJsonc(text: string): { root: Node | undefined; error?: { offset: number; cause: string } } {
  const errors: ParseError[] = []
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  const cause = first && printParseErrorCode(first.error).replace(/\B(?=[A-Z])/g, " ")
  return { root, error: first && cause ? { offset: first.offset, cause: cause.toLowerCase() } : undefined }
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length

// The library's own `modify` reformats neighbouring lines and drops the comments beside what it removes.
export const end = (node: Node): number => node.offset + node.length
const lineEnd = (text: string): string => /\r?\n/.exec(text)?.[0] ?? "\n"
const splice = (text: string, offset: number, length: number, content = ""): string =>
  applyEdits(text, [{ offset, length, content }])

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true)
  scanner.setPosition(end(node))
  scanner.scan()
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined
}

/** The white space that opens the node's line, if nothing else stands before it. */
function indentOf(text: string, node: Node): string | undefined {
  const before = text.slice(text.lastIndexOf("\n", node.offset) + 1, node.offset)
  return /^[ \t]*$/.test(before) ? before : undefined
}

/** Puts `item` into an array or object: first, or after the member `previous`. */
export function insert(text: string, container: Node, item: string, previous?: Node): string {
  const members = container.children ?? []
  const indent = members[0] && indentOf(text, members[0])
  const anchor = previous ? commaAfter(text, previous) : container.offset
  if (anchor === undefined) {
    return splice(text, end(previous as Node), 0, `,${indent === undefined ? " " : lineEnd(text) + indent}${item}`)
  }
  const at = anchor + 1
  const comma = members.length > 0 ? "," : ""
  // A comment that ends the line stays there, and one above the next member stays above it.
  const restOfLine = /^[ \t]*(\/\/[^\r\n]*)?\r?\n/.exec(text.slice(at))?.[0]
  if (restOfLine) return splice(text, at + restOfLine.length, 0, `${indent ?? "  "}${item}${comma}${lineEnd(text)}`)
  if (text[at] === " ") return splice(text, at, 0, ` ${item}${comma}`)
  return splice(text, at, 0, `${item}${comma && ", "}`)
}

/** Takes a member out with its comma, and with its line if nothing else is on it. */
export function remove(text: string, member: Node): string {
  const own = commaAfter(text, member)
  const without = own === undefined ? text : splice(text, own, 1)
  const indent = indentOf(text, member)
  const [after = "", newline] = /^[ \t]*(\r?\n)?/.exec(without.slice(end(member))) ?? []
  const start = member.offset - (newline ? (indent?.length ?? 0) : 0)
  const stop = end(member) + (newline && indent === undefined ? 0 : after.length)
  const result = splice(without, start, stop - start)

  const siblings = member.parent?.children ?? []
  const previous = siblings[siblings.indexOf(member) - 1]
  const loose = own === undefined && previous ? commaAfter(result, previous) : undefined
  return loose === undefined ? result : splice(result, loose, 1)
}
