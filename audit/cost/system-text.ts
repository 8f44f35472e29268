import type { Part } from "../../reconcile/wire/formats.ts"
import { HOST_LANDMARK, HOST_OPENING } from "../../workspace/opencode/system-text.ts"
import { splitBlocks } from "./blocks.ts"
import type { LayoutOptions, Piece, Source } from "./sources.ts"

/** The host's text runs from its opening words to its last landmark. What lies outside is someone else's. */
export function splitSystem(parts: readonly Part[], { worktree, bundle }: LayoutOptions): Map<Part, Piece[]> {
  const byPart = new Map<Part, Piece[]>()
  const known = new Set<Piece>()
  for (const part of parts) {
    const pieces = splitBlocks(part.text, bundle, "host").flatMap((piece) =>
      piece.source === "host" ? splitHostText(piece.text, worktree, known) : piece,
    )
    byPart.set(part, pieces)
  }
  const all = [...byPart.values()].flat()
  const firstKnown = all.find((piece) => known.has(piece))
  const first = firstKnown && HOST_OPENING.test(firstKnown.text) ? all.indexOf(firstKnown) : 0
  const lastKnown = all.findLastIndex((piece) => known.has(piece))
  const block = all.findIndex(({ source }) => source === "delimiters")
  const last = lastKnown >= 0 || block < 0 ? lastKnown : block
  for (const [at, piece] of all.entries()) {
    if (piece.source !== "host") continue
    // The blank line that sets the block apart is part of its cost.
    if (all[at + 1]?.source === "delimiters" && piece.text.trim() === "")
      Object.assign(piece, { source: "delimiters", tokens: 0 })
    else if (at < first || (last >= 0 && at > last)) piece.source = "other"
  }
  return byPart
}

/** Adds to `known` the pieces that begin with the host's own words. */
function splitHostText(text: string, worktree: string, known: Set<Piece>): Piece[] {
  const marks = [...text.matchAll(HOST_LANDMARK)]
  const pieces: Piece[] = []
  let open = { from: 0, source: "host" as Source, name: null as string | null, isKnown: false }
  const cut = (to: number, next: Omit<typeof open, "from">): void => {
    const piece = { source: open.source, name: open.name, text: text.slice(open.from, to) }
    if (piece.text) pieces.push(piece)
    if (open.isKnown) known.add(piece)
    open = { from: to, ...next }
  }
  const opening = known.size > 0 ? -1 : text.slice(0, marks[0]?.index).search(HOST_OPENING)
  if (opening >= 0) cut(opening, { source: "host", name: null, isKnown: true })
  for (const { 0: line, index, groups: { path, end } = {} } of marks) {
    if (path) cut(index, { source: "instructions", name: shareableName(path, worktree), isKnown: true })
    else if (!end) cut(index, { source: "host", name: null, isKnown: true })
    else if (open.source === "host") {
      open.isKnown = true
      cut(index + line.length, { source: "host", name: null, isKnown: false })
    }
  }
  cut(text.length, open)
  return pieces
}

function shareableName(path: string, worktree: string): string {
  const [file = "", root = ""] = [path, `${worktree}/`].map((each) => each.replaceAll("\\", "/"))
  if (file.startsWith(root) && !file.includes("/../")) return file.slice(root.length)
  return `${/\/((?:AGENTS|CLAUDE)\.md)$/.exec(file)?.[1] ?? "a file"} outside the worktree`
}
