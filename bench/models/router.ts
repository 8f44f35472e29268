// The product's own router, on turns that a model wrote and labelled.
import { route } from "../../plugin/injector/threads/router.ts"
import { groupBy } from "../../workspace/lists.ts"
import { openEndpoint } from "./endpoint.ts"

const THREADS = [
  {
    name: "invoices",
    prompts: ["The invoice totals are off by a cent when there is tax.", "Round each invoice line before summing."],
  },
  {
    name: "login-page",
    prompts: ["The login page is broken on small screens.", "Make the sign-in button full width."],
  },
  { name: "ci-speed", prompts: ["Our CI takes forty minutes.", "Cache the dependencies between CI runs."] },
]

/** By their thread. `new` begins another task. */
const TURNS: Record<string, string[]> = {
  invoices: [
    "Add a test for an invoice with two tax rates.",
    "Credit notes show the same one-cent error.",
    "Should we store the amounts as whole cents?",
    "The PDF still prints the old total.",
    "Use banker's rounding for the tax.",
    "Does the discount apply before or after tax?",
  ],
  "login-page": [
    "The password field overflows on an iPhone.",
    "Centre the logo above the form.",
    "The forgot-password link is too small to tap.",
    "Check the sign-in form in landscape too.",
    "The error message covers the email field.",
    "Give the login inputs more padding.",
  ],
  "ci-speed": [
    "Split the test job into four shards.",
    "Why does the Docker build step take so long?",
    "Skip the pipeline when only docs change.",
    "The cache key should include the lock file.",
    "Run lint and tests in parallel.",
    "Would a larger runner make the builds faster?",
  ],
  new: [
    "Write a script that exports all users to CSV.",
    "Translate the README into German.",
    "Upgrade PostgreSQL to the next major version.",
    "Add rate limiting to the public API.",
    "The search results are sorted wrongly.",
    "Set up a weekly backup of the uploads.",
  ],
}

export async function run(model: string): Promise<void> {
  console.log(`\nThe router, with ${model}`)
  const endpoint = await openEndpoint(model)
  const ask = async ({ prompt }: { prompt: string }): Promise<string> => {
    const body = JSON.stringify({ model: "any", messages: [{ role: "user", content: prompt }] })
    const answer = await fetch(`${endpoint.url}/chat/completions`, { method: "POST", body })
    return (await answer.json()).choices[0].message.content
  }
  const outcomes: string[] = []
  for (const [label, messages] of Object.entries(TURNS)) {
    for (const [at, message] of messages.entries()) {
      const previous = { thread: THREADS[at % 3].name, reply: "Done." }
      const answered = endpoint.waits.length
      const { name, record } = await route(ask, "", model, { threads: THREADS, previous, message })
      // A slow answer must not hold up the next.
      while (endpoint.waits.length === answered) await new Promise((next) => setTimeout(next, 50))
      const chosen = THREADS.find((each) => each.name === name)?.name ?? "new"
      outcomes.push(
        name === undefined
          ? record.outcome
          : chosen === label
            ? "right"
            : `wrong (${chosen === "new" ? "a new thread" : "another's"})`,
      )
    }
  }
  console.log(
    `  of ${outcomes.length} turns: ${Array.from(groupBy(outcomes, String), ([what, { length }]) => `${length} ${what}`).join(", ")}`,
  )
  await endpoint.close()
}
