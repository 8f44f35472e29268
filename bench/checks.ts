// Runs under the host's own Bun, in a scratch home: see plugin.ts.
import { join } from "node:path"
import { writeFiles } from "../qualification/hosts/home.ts"
import { stateFolder } from "../records/folders.ts"
import { recordsOf } from "../records/format.ts"
import { readWholeSession } from "../records/reader.ts"
import { callerOfV1, provider, startV1, useTool } from "./hosts.ts"
import { heading, median, report, seed } from "./measure.ts"
import { source, standardSession } from "./standard-session.ts"

const [ROUNDS, RULES] = [11, 20]
const WORDS = "const return function string export import value length error type".split(" ")
/** Most begin with a word that real code is full of, so that little is ruled out by its text alone. */
const SHAPES = [
  (word: string, n: number) => String.raw`\b${word}\s+legacy${n}\b`,
  (word: string, n: number) => String.raw`/${word}\.old\w*${n}\(/i`,
  (word: string, n: number) => String.raw`^\s*${word} .*\bany\[\]{${n + 1}}`,
  (word: string, n: number) => String.raw`(?:${word}|var)\s+_\w+ = ${n};$`,
  (_: string, n: number) => `[A-Z]{4}[0-9]{${n + 12}}`,
]

globalThis.fetch = provider
const [script, take] = [standardSession(1, seed), source(seed)]
const textOf = (lines: number): string =>
  take(200 * lines)
    .split("\n")
    .slice(0, lines)
    .join("\n")

/** Gives a function that times one step which writes so many lines. */
async function stepIn(name: string, hasChecks: boolean): Promise<(lines: number) => Promise<number>> {
  const directory = join(process.cwd(), name)
  const rules = Array.from({ length: RULES }, (_, rule) => {
    const checks = SHAPES.map((shape, at) => `  - '${shape(WORDS[(rule + at) % WORDS.length], rule)}'\n`).join("")
    return [`.waybill/context/${rule}.md`, `---\n${hasChecks ? `forbid:\n${checks}` : ""}---\nRule ${rule}.`]
  })
  writeFiles(directory, Object.fromEntries(rules))
  const hooks = await startV1(directory)
  const call = callerOfV1(hooks, globalThis.fetch)
  await call(name, script, 0)
  let files = 0
  return async (lines) => {
    const filePath = `${files++}.ts`
    const write = (): void => writeFiles(directory, { [filePath]: textOf(lines) })
    return (await useTool(hooks, name, "write", { filePath }, write)) + (await call(name, script, 1))
  }
}

const [bare, checked] = [await stepIn("unchecked", false), await stepIn("checked", true)]
heading("Plugin hooks under Bun: a new file of real source, against 100 patterns")
for (const lines of [2000, 20]) {
  const added: number[] = []
  for (let round = 0; round < ROUNDS; round++) added.push(-(await bare(lines)) + (await checked(lines)))
  if (lines === 2000) report("the first change, with loading and compiling", added[0], "ms")
  report(`${lines.toLocaleString("en")} lines`, median(added), "ms", lines === 2000 ? 50 : undefined)
}
const results = recordsOf(readWholeSession(stateFolder(), "checked").journals, "check").flatMap((each) => each.results)
if (results.filter(({ kind }) => !kind).length !== 2 * ROUNDS * RULES) throw new Error("A change was not checked.")
