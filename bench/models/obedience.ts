// Does a model follow a rule in the file that it writes, by each way in which the rule can reach it?
import type { Engine } from "./engine.ts"
import { compare, readsNotes as reads, rulesOf, runSuite } from "./study.ts"
import { TASKS, type Task } from "./tasks.ts"

export async function run(engine: Engine): Promise<void> {
  console.log("\nObedience")
  const suite = (arms: object[], headerOf: (task: Task) => string) =>
    runSuite(TASKS, ["none", ...arms], rulesOf(TASKS, headerOf), { engine, reads })
  const forFolder = ({ folder }: Task): string => `paths: ${folder}/**`
  const outcomes = {
    ...(await suite([{ name: "opening", late_rules: "fold" }, { name: "supplement" }], forFolder)),
    // The read does not make this rule due, so the write is held for it.
    ...(await suite([{ name: "held" }], ({ folder, file }) => `paths: ${folder}/*.${file.split(".").at(-1)}`)),
    ...(await suite(
      [{ name: "checked" }],
      (task) => `${forFolder(task)}\nmust_match: ${JSON.stringify(task.pattern)}`,
    )),
  }
  for (const arm of ["opening", "supplement", "held", "checked"]) compare(outcomes, arm, "none")
  for (const arm of ["opening", "held", "checked"]) compare(outcomes, arm, "supplement")
}
