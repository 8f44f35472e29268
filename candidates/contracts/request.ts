const LINE = /^[\s*_`#>-]*contract[*_`]*\s*:(.*)$/i

/** Each line of a prompt that names a contract. Models like to dress such a line in Markdown. */
export function contractLines(prompt: string): { name: string; isFirst: boolean }[] {
  if (!/contract/i.test(prompt)) return []
  const lines = prompt.trim().split("\n")
  return lines.flatMap((line, at) => {
    const rest = LINE.exec(line.trim())?.[1]?.slice(0, 500)
    const name = rest?.replace(/^[\s*`"']+|[\s*`"'.]+$/g, "")
    return name ? [{ name, isFirst: at === 0 }] : []
  })
}
