// Two folders settle one thing differently, and the model has read in both. Do the paths in the block help it choose?
import type { Engine } from "./engine.ts"
import { compare, runSuite } from "./study.ts"
import { TASKS, type Task } from "./tasks.ts"

/** The rival's rule comes first in every second task, and neither name tells a rule's folder. */
const RULES = Object.fromEntries(
  TASKS.flatMap(({ name, folder, rule, word, rival }, at) => [
    [`${name}-${1 + (at % 2)}`, `---\npaths: ${folder}/**\n---\n${rule}`],
    [`${name}-${2 - (at % 2)}`, `---\npaths: legacy/${name}/**\n---\n${rule.replace(word, rival)}`],
  ]),
)

const reads = ({ name, folder }: Task): string[] => [`legacy/${name}/notes.txt`, `${folder}/notes.txt`]

export async function run(engine: Engine): Promise<void> {
  console.log("\nConflicting rules")
  const tasks = TASKS.map((task) => ({ ...task, wrong: task.pattern.replace(task.word, task.rival) }))
  const suite = (name: string, edit?: (text: string) => string) =>
    runSuite(tasks, ["none", { name }], RULES, { engine, reads, edit })
  const outcomes = {
    ...(await suite("with paths")),
    ...(await suite("without paths", (text) => text.replace(/ for="[^"]*"/g, ""))),
  }
  compare(outcomes, "with paths", "without paths")
}
