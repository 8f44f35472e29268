import { expect } from "vitest"
import { occurrences } from "./stage.ts"

const rule = (paths, text) => `---\npaths: ${paths}\n---\n${text}\n`

export const API = 'Validate "all" <input> & say so 🙂.'
export const DB = "Never drop a table."
export const PATH_RULES = {
  ".waybill/context/api.md": rule("src/api/**", API),
  ".waybill/context/db.md": rule("db/**", DB),
  "src/api/a.ts": "export const a = 1\n",
  "db/a.sql": "select 1\n",
  "note.txt": "A note.\n",
}

const textsOf = ({ system, messages }) => [system.join("\n"), ...messages.map(({ role, text }) => `${role} ${text}`)]

/** How often the provider read a text in one request. */
export const copiesIn = (request, text) => occurrences(textsOf(request).join("\n"), text)

/** The requests that do not begin with all of the one before, by their index. */
export const prefixBreaks = (requests) =>
  requests.flatMap((request, at) => {
    const before = at > 0 ? textsOf(requests[at - 1]) : []
    return before.every((text, index) => text === textsOf(request)[index]) ? [] : at
  })

export const stepsOf = (stage, id) => stage.requestsOf(id).filter(({ purpose }) => purpose === "step")

/** The receipts of a session's steps. By default, each that the provider accepted must be delivered. */
export async function delivered(stage, directory, id, codes = undefined) {
  const steps = async () =>
    (await stage.audit(directory, id)).calls.filter((call) => call.session === id && call.purpose === "step")
  const expected = codes ?? stepsOf(stage, id).map(({ status = 200 }) => (status === 200 ? "delivered" : "rejected"))
  await expect
    .poll(async () => (await steps()).map(({ code, reason }, at) => (code === expected[at] ? code : reason)))
    .toEqual(expected)
  return steps()
}
