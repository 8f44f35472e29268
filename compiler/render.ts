import { label } from "./label.ts"
import type { Candidate } from "./types.ts"

/** The first of `item`, `item2`, `item3`... that no content opens or closes, so that none needs escaping. */
function freeTag(items: readonly Candidate[]): string {
  const taken = new Set<string>()
  for (const { content } of items) {
    for (const tag of content.match(/<\/?item\d*/gi) ?? []) taken.add(tag.replace(/\D+/, ""))
  }
  if (taken.size === 0) return "item"
  let number = 2
  while (taken.has(String(number))) number++
  return `item${number}`
}

export function render(items: readonly Candidate[]): { text: string; offsets: number[] } {
  const tag = freeTag(items)
  const offsets: number[] = []
  let text = ""
  for (const item of items) {
    if (text) text += "\n"
    offsets.push(text.length)
    text += `<${tag} ${label(item)}>\n${item.content}\n</${tag}>`
  }
  return { text: text.toWellFormed(), offsets }
}
