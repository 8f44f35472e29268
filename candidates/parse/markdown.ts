/** The lines of a Markdown text that stand outside code fences and comments. */
export function proseLines(body: string): string[] {
  let closer: string | undefined
  return body.split("\n").filter((line) => {
    const inside = closer !== undefined
    if (closer === undefined) {
      closer =
        /^\s*(`{3,}|~{3,})/.exec(line)?.[1] ?? (/^\s*<!--/.test(line) && !line.includes("-->") ? "-->" : undefined)
    } else if (line.includes(closer)) closer = undefined
    return !inside && closer === undefined && !/^\s*<!--/.test(line)
  })
}
