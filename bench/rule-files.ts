import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { randomSource } from "./measure.ts"

const random = randomSource()
const pick = <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)]
const WORDS = "keep each function short name it for what returns test the edge cases before you change a field".split(
  " ",
)
const words = (length: number): string => Array.from({ length }, () => pick(WORDS)).join(" ")

const DIALECTS = [
  (n: number, globs: string) => [
    `.cursor/rules/rule-${n}.mdc`,
    `description: ${words(12)}\nglobs: ${globs}\nalwaysApply: false`,
  ],
  (n: number, globs: string) => [`.claude/rules/team-${n % 5}/rule-${n}.md`, `paths:\n  - "${globs}"`],
  (n: number, globs: string) => [`.github/instructions/rule-${n}.instructions.md`, `applyTo: '${globs}'`],
  (n: number, globs: string) => [`.waybill/context/rule-${n}.md`, `paths: [${globs}]\nsummary: ${words(10)}`],
]

/** Rules of about a kilobyte in four dialects, one in fifty always on. */
export function writeRules(worktree: string, size: number): void {
  const files = [[".git/HEAD", "ref: refs/heads/main\n"]]
  for (let n = 0; n < size; n++) {
    const globs =
      n % 50 === 0
        ? ""
        : pick([`src/part-${n}/**/*.{ts,tsx}`, `src/part-${n}/**, **/*.kind-${n}.ts`, `**/part-${n}/**`])
    const [path, header] = globs ? pick(DIALECTS)(n, globs) : [`.waybill/context/rule-${n}.md`, ""]
    files.push(
      [path, `---\n${header}\n---\n# Rule ${n}\n\n${words(60 + random() * 280)}\n`],
      [`src/part-${n}/lib/file.ts`, ""],
    )
  }
  for (const [path, text] of files) {
    mkdirSync(dirname(join(worktree, path)), { recursive: true })
    writeFileSync(join(worktree, path), text)
  }
}
