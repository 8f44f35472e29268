/** More are never followed, so they are not looked for. */
export const MOST_INCLUDES = 100

/** Tells for each line whether it is prose, lies in a code fence, or belongs to a comment that began a line. */
function* classify(body: string): Generator<[line: string, kind: "prose" | "code" | "comment"]> {
  let closer: string | undefined
  for (const line of body.split("\n")) {
    const fence = closer === undefined ? /^\s*(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1] : undefined
    const isComment = closer === undefined ? /^ {0,3}<!--/.test(line) : closer === "-->"
    yield [line, isComment ? "comment" : (closer ?? fence) ? "code" : "prose"]
    const open: string | undefined = isComment ? "-->" : closer
    closer = open === undefined ? fence : line.includes(open) ? undefined : open
  }
}

/** The lines of a Markdown text that stand outside code fences and comments. */
export function proseLines(body: string): string[] {
  return [...classify(body)].flatMap(([line, kind]) => (kind === "prose" ? line : []))
}

/** Without the comments that begin a line. One that is never closed hides nothing. */
export function withoutComments(body: string): string {
  if (!body.includes("<!--")) return body
  const kept: string[] = []
  let open: string[] = []
  for (const [line, kind] of classify(body)) {
    const end = line.indexOf("-->")
    if (kind !== "comment") kept.push(line)
    else if (end < 0) open.push(line)
    else {
      open = []
      if (line.slice(end + 3).trim()) kept.push(line.slice(end + 3).trimStart())
    }
  }
  return [...kept, ...open].join("\n").trim()
}

function matchInProse(body: string, pattern: RegExp): string[] {
  const prose = proseLines(body).map((line) => line.replace(/``.*?``|`[^`]*`/g, "``"))
  return prose.flatMap((line) => Array.from(line.matchAll(pattern), ([, found = ""]) => found))
}

/** The paths that a text names for inclusion outside code. A word after `@` may as well be a person or a package. */
export function findIncludes(body: string, syntax: "at" | "kiro"): string[] {
  if (!body.includes(syntax === "at" ? "@" : "#[[file:")) return []
  const paths =
    syntax === "kiro"
      ? matchInProse(body, /#\[\[file:([^\]]{1,300})\]\]/g).map((path) => path.trim())
      : matchInProse(body, /(?<=^|[\s([*_“"])@((?:\\ |(?!\]\()[^\s#`]){1,300})/g).map((path) =>
          path.replace(/[.,;:!?)*_”"'。，]+$/, ""),
        )
  return [...new Set(paths.filter(Boolean))].slice(0, 10 * MOST_INCLUDES)
}

/** The targets of a text's links, outside code. */
export function findLinkTargets(body: string): string[] {
  return body.includes("](") ? matchInProse(body, /\]\(<?((?:[^\s()<>]|\([^\s()]*\)){1,500})[>)\s]/g) : []
}
