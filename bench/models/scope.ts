// Four projects settle the same five things differently. Does scoping help the model to give its own project's answer?
import { openEndpoint } from "./endpoint.ts"
import { CONVENTIONS, compare, names, runSuite, SHORT_AGENT } from "./study.ts"

const PROJECTS = ["atlas", "beacon", "cedar", "delta"]

export async function run(model: string): Promise<void> {
  console.log(`\nScope, with ${model}`)
  const facts = CONVENTIONS.map(([, word], at) => ({
    project: PROJECTS[at % 4],
    topic: at >> 2,
    what: CONVENTIONS[at >> 2][0],
    word,
  }))
  const files = Object.fromEntries([
    ...PROJECTS.map((project) => [`${project}/opencode.json`, SHORT_AGENT]),
    ...facts.map(({ project, topic, what, word }) => [
      `${project}/.waybill/context/${topic}.md`,
      `Always use "${word}" as ${what}.`,
    ]),
  ])
  const tasks = facts.map(({ project, topic, what, word }) => ({
    name: `${project}: ${what}`,
    repository: project,
    prompt: `I am working in the project ${project}. What must I use as ${what}?`,
    needs: `${topic}.md`,
    checks: names(word),
  }))
  const endpoint = await openEndpoint(model)
  const report = await runSuite(
    endpoint,
    { arms: ["none", "pooled", "pooled-with-labels", "compiled", "oracle"], tasks },
    files,
  )
  for (const other of ["pooled", "pooled-with-labels", "oracle"]) compare(report, "compiled", other)
  await endpoint.close()
}
