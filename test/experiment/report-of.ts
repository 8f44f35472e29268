import { toReport } from "../../experiment/report.ts"

const host = { line: "v1", version: "1.0.0" }

/** Each arm's score in each repeat. Null makes the run invalid. */
export function report(scores, qualification = [], suite = {}) {
  const runs = Object.entries(scores).flatMap(([arm, each]) =>
    each.map((score, repeat) => {
      const seen = {
        actions: [],
        changed: ["a.ts"],
        items: [],
        leaked: [],
        missed: [],
        leakage: null,
        recall: null,
        tokens: 1,
      }
      const observed = score === null ? null : { ...seen, score, checks: [score === 1], delivered: arm !== "none" }
      return { arm, task: "t", repeat, observed, invalid: observed ? null : "Spoiled.", error: "SAID /home/me" }
    }),
  )
  const plan = {
    suite: {
      name: "s",
      model: "scripted",
      seed: 1,
      repeats: 8,
      tasks: [{ name: "t", checks: [{ reply: "tabs" }] }],
      ...suite,
    },
    arms: Object.keys(scores),
    cells: [],
    runs,
    notes: [],
  }
  return toReport(plan, { host, qualification, runs, resumed: 0 })
}
