// Appending against folding, by the server's own count of cached tokens.
import { writeFiles } from "../../qualification/hosts/home.ts"
import { waybill } from "../../test/support/command.ts"
import { median } from "../measure.ts"
import { openEndpoint } from "./endpoint.ts"
import { CONVENTIONS, MODEL, openUser, SHORT_AGENT } from "./study.ts"

const TURNS = 9
/** A server may read its own last reply again, since the host's copy of it can differ by a token. */
const SLACK = 8

export async function run(model: string): Promise<void> {
  console.log(`\nThe cache over ${TURNS} turns, of which every second brings in a rule, with ${model}`)
  const endpoint = await openEndpoint(model)
  const rules = CONVENTIONS.map(([what, word], at) => [
    `.waybill/context/${at}.md`,
    `---\npaths: area${at}/**\n---\nUse ${word} as ${what}.`,
  ])
  const filler = CONVENTIONS.map(([what]) => `We must still review ${what}.`).join(" ")
  for (const line of ["v1", "v2"] as const) {
    for (const late_rules of ["append", "fold"]) {
      const user = await openUser(line, endpoint)
      writeFiles(user.env.XDG_CONFIG_HOME, { "waybill/config.json": JSON.stringify({ late_rules }) })
      const cwd = user.project("app", { ...Object.fromEntries(rules), "opencode.json": SHORT_AGENT })
      const server = await user.serve()
      const id = await server.createSession(cwd, { title: "Study", model: MODEL, agent: "short" })
      endpoint.waits.length = 0
      for (let turn = 0; turn < TURNS; turn++)
        await server.prompt(id, `${filler} Say ok${turn % 2 ? ` about area${turn}/a.txt` : ""}.`)
      await server.stop()
      const { verdict, calls } = (await waybill(["audit", "--records-only", "--json"], { cwd, env: user.env })).json()
      const total = ({ usage }): number => usage.input + usage.read
      const later = calls.slice(1).map((call, at) => ({ call, isMiss: call.usage.read < total(calls[at]) - SLACK }))
      const agreed = later.filter(({ call, isMiss }) => isMiss === Boolean(call.cacheBreak)).length
      const waits = endpoint.waits
        .filter((_, at) => calls[at].items.length > calls[at - 1]?.items.length)
        .map(Math.round)
      console.log(
        `  ${line} ${late_rules}: ${verdict}; ${later.reduce((sum, { call }) => sum + call.usage.input, 0)} tokens uncached of`,
        `${later.reduce((sum, { call }) => sum + total(call), 0)}; first token after a new rule in ${median(waits)} ms`,
        `(${Math.min(...waits)} to ${Math.max(...waits)}); ${later.filter(({ isMiss }) => isMiss).length} misses;`,
        `the audit agrees on ${agreed} of ${later.length} calls`,
      )
      if (agreed < later.length || verdict !== "pass") process.exitCode = 1
      await user.close()
    }
  }
  await endpoint.close()
}
