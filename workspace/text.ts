/** Users' text as one line of bounded length. */
export function oneLine(text: string, most = 80): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim()
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line
}
