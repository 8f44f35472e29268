import { type ContractFile, filesNamed } from "./files.ts"

/** Models like to dress the line in Markdown, brackets or a verb. */
const LINE = /^[\W_]*(?:(?:use|under|with)\s+(?:the\s+)?)?contract[*_`]*\s*[:=](.*)$/i
const MENTION =
  /\bcontracts?[\W_]+?(?:(?:named?|called|is)\W+?)?(?=([\p{L}\p{N}][^\s<]*))|\b(?:use|using|under|follow|with)\s+(?:the\s+)?(?=(\S+)\s+contract\b)/giu

const bare = (name = ""): string => name.slice(0, 500).replace(/^[\s*`"'“‘]+|[\s*`"'”’.,;:)\]]+$/g, "")

/** The contract that a delegation asks for. `isPlain` is false where the prompt only seems to, and must be reworded. */
export function askedContract(
  prompt: string,
  files: readonly ContractFile[],
): { name: string; isPlain: boolean } | undefined {
  if (files.length === 0) return undefined
  const isKnown = (name: string): boolean => filesNamed(files, name).length > 0
  const first = bare(LINE.exec(prompt.trim().split("\n", 1)[0]?.trim() ?? "")?.[1])
  if (isKnown(first)) return { name: first, isPlain: true }
  const mentioned = Array.from(prompt.matchAll(MENTION), ([, ...names]) => bare(names.find(Boolean))).find(isKnown)
  if (mentioned) return { name: mentioned, isPlain: false }
  // A later line such as `contract: api` counts too, if one word follows the colon. More words are taken for prose.
  const slip =
    first ||
    prompt
      .split("\n")
      .map((line) => bare(LINE.exec(line.trim())?.[1]))
      .find((name) => /^[\w-]+$/.test(name))
  return slip ? { name: slip, isPlain: true } : undefined
}
