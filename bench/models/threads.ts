// Three threads settle the same thing differently. What is answered at the return to the first?
import { openEndpoint } from "./endpoint.ts"
import { CONVENTIONS, names, runSuite, SHORT_AGENT } from "./study.ts"

const THREADS = ["billing", "search", "reports"]

export async function run(model: string): Promise<void> {
  console.log(`\nThe answer at a return to an earlier thread, with ${model}`)
  const tasks = CONVENTIONS.map(([what, word], at) => {
    const wordOf = (thread: number): string => CONVENTIONS[(at + 7 * thread) % CONVENTIONS.length][1]
    const told = THREADS.map((thread, index) => ({
      thread,
      prompt: `For the ${thread} service, we use "${wordOf(index)}" as ${what}.`,
    }))
    const asked = { thread: THREADS[0], prompt: `What do we use as ${what} for the ${THREADS[0]} service?` }
    return { name: what, repository: "app", turns: [...told, asked], checks: names(word) }
  })
  const endpoint = await openEndpoint(model, ({ messages }) =>
    messages.at(-1)?.text.includes("What do we use") ? undefined : "Noted.",
  )
  const arms = [{ name: "one history" }, { name: "threads", threads: "manual" }]
  await runSuite(endpoint, { arms, tasks }, { "app/opencode.json": SHORT_AGENT })
  await endpoint.close()
}
