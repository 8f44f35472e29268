// Is a rule used from the opening, from a supplement in each place, and when it is absent?
import { toolsFor } from "../../qualification/hosts/index.ts"
import { type Lead, openEndpoint } from "./endpoint.ts"
import { CONVENTIONS, compare, MESSAGE_MODEL, MODEL, names, runSuite, SHORT_AGENT } from "./study.ts"

const FILES = Object.fromEntries([
  ["app/opencode.json", SHORT_AGENT],
  ...CONVENTIONS.flatMap(([what, word], at) => [
    [`app/.waybill/context/${at}.md`, `---\npaths: area${at}/**\n---\nAlways use "${word}" as ${what}.`],
    [`app/area${at}/notes.txt`, "Nothing is open here.\n"],
  ]),
])

/** The greeting, and the read that makes a rule fall due. */
const lead: Lead = ({ messages }) => {
  const [, ticket] = /^Ticket (\d+)\./.exec(messages[0].text) ?? []
  if (messages.length > 1) return undefined
  return ticket ? toolsFor("v1").read(`area${ticket}/notes.txt`) : "Hello."
}

export async function run(model: string): Promise<void> {
  const endpoint = await openEndpoint(model, lead)
  const question = (what: string): string => `What must I use as ${what}?`
  const [inPrompt, afterRead] = [
    (what: string, at: number) => ["Hello.", `I am working on area${at}/notes.txt. ${question(what)}`],
    (what: string, at: number) => [`Ticket ${at}. ${question(what)}`],
  ]
  const places = [
    ["the prompt", inPrompt, MODEL],
    ["a tool result", afterRead, MODEL],
    ["a message", afterRead, MESSAGE_MODEL],
  ] as const
  for (const [place, turnsOf, route] of places) {
    console.log(`\nA rule in the opening, and in a supplement in ${place}, with ${model}`)
    const tasks = CONVENTIONS.map(([what, word], at) => ({
      name: what,
      repository: "app",
      turns: turnsOf(what, at),
      checks: names(word),
    }))
    const arms = ["none", { name: "opening", late_rules: "fold" }, { name: "supplement" }]
    compare(await runSuite(endpoint, { arms, tasks }, FILES, route), "supplement", "opening")
  }
  await endpoint.close()
}
