import { expect, onTestFinished, test, vi } from "vitest"
import { fetchIsWrapped, tapFetch } from "../../observer/fetch.ts"
import { isNative, routeOf } from "../../observer/wire.ts"

const URL = "http://127.0.0.1/v1/messages"
const POST = { method: "POST", headers: { "x-opencode-session-id": "ses" } }

const beneath = vi.fn()
globalThis.fetch = (...args) => beneath(...args)

/** Gives what the tap is told, in order. */
function tapped(answer = () => Promise.resolve(new Response("", { status: 201 })), tap = undefined) {
  const told = []
  beneath.mockImplementation(answer)
  const record = ({ body }) => {
    told.push(Buffer.from(body).toString())
    return { answered: (status) => told.push(status), failed: () => told.push("failed") }
  }
  const untap = tapFetch(tap ?? ((session) => (session === "ses" ? record : undefined)), () => {})
  onTestFinished(untap)
  return { told, untap }
}

const settled = () => new Promise((resolve) => setTimeout(resolve, 5))

test.each([
  ["a string", () => [URL, { ...POST, body: "sent" }]],
  ["bytes", () => [URL, { ...POST, body: new TextEncoder().encode("sent") }]],
  ["a blob", () => [URL, { ...POST, body: new Blob(["sent"]) }]],
  ["a Request", () => [new Request(URL, { ...POST, body: "sent" })]],
])("%s is recorded with its answer, and passes through untouched", async (_, make) => {
  const answer = Promise.resolve(new Response("", { status: 201 }))
  const { told } = tapped(() => answer)
  const args = make()
  expect(fetch(...args)).toBe(answer)
  expect(beneath.mock.lastCall.every((each, at) => each === args[at])).toBe(true)
  await vi.waitFor(() => expect(told).toEqual(["sent", 201]))
  expect(args[0].bodyUsed).not.toBe(true)
})

test.each([
  ["a GET", { ...POST, method: "GET" }],
  ["no session's request", { method: "POST", body: "x" }],
  ["another project's session", { method: "POST", headers: { "x-opencode-session-id": "other" }, body: "x" }],
  ["a stream, which reading would use up,", { ...POST, body: new Blob(["x"]).stream() }],
])("%s is sent and not recorded", async (_, init) => {
  const { told } = tapped()
  expect((await fetch(URL, init)).status).toBe(201)
  await settled()
  expect(told).toEqual([])
})

test("a failed connection is recorded as such, and nothing is once the tap is off", async () => {
  const { told, untap } = tapped(() => Promise.reject(new TypeError("fetch failed")))
  await expect(fetch(URL, { ...POST, body: "sent" })).rejects.toThrow("fetch failed")
  untap()
  await fetch(URL, { ...POST, body: "later" }).catch(() => {})
  await settled()
  expect(told).toEqual(["sent", "failed"])
})

test("a tap that throws breaks no request", async () => {
  tapped(undefined, () => JSON.parse("broken"))
  expect((await fetch(URL, { ...POST, body: "sent" })).status).toBe(201)
})

test("foreign code beneath is known, however it is dressed", () => {
  tapped()
  expect(fetchIsWrapped()).toBe(true)
  expect([Math.max, Math.max.bind(null), new Proxy(Math.max, {}), tapped].map(isNative)).toEqual([
    true,
    false,
    false,
    false,
  ])
})

test("of a URL only the end of the path is kept", () =>
  expect(routeOf("https://example.test/SECRET/v1/chat/completions?key=SECRET")).toBe("/chat/completions"))
