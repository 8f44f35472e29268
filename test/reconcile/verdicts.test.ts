import { describe, expect, test } from "vitest"
import { toBlock } from "../../transport/block.ts"
import { scratch } from "../support/command.ts"
import { BLOCK, BODIES, recording } from "../support/recording.ts"

const RIVAL = toBlock("Use spaces.")
const DIGEST = BLOCK.slice(18, 50)

async function receiptOf(call, options = {}, before = (_) => {}) {
  const session = recording(scratch(), options)
  await before(session)
  await session.call(call)
  return session.audit(options).calls.at(-1)
}

describe.each(Object.keys(BODIES))("in the %s format", (format) => {
  test.each([
    ["delivered", "a good call", {}],
    ["rejected", "an error status", { status: 500 }],
    ["delivered", "a neighbour's text on both sides", { system: `before${BLOCK}after` }],
    ["delivered", "the bare rules in a message", { history: [["user", "Use tabs.\nNever edit generated files."]] }],
    [
      "delivered",
      "a rule that quotes a whole block",
      { block: toBlock(`Like so:\n${RIVAL}\n[waybill v1 end ${DIGEST}]`) },
    ],
    ["delivered", "talk about delimiters", { system: `See [waybill v1 begin ${"0".repeat(32)}].\n${BLOCK}` }],
    ["missing", "no block", { system: "You are an agent." }],
    ["altered", "one letter changed", { system: BLOCK.replace("tabs", "taps") }],
    ["altered", "the end cut off", { system: BLOCK.slice(0, 70) }],
    ["altered", "the start cut off", { system: BLOCK.slice(55) }],
    ["altered", "a well-formed block of other text", { system: RIVAL }],
    ["duplicated", "two copies", { system: BLOCK + BLOCK }],
    ["duplicated", "a cut copy before a whole one", { system: BLOCK.slice(0, 70) + BLOCK }],
    ["duplicated", "a rival", { system: BLOCK + RIVAL }],
    ["duplicated", "a copy in a prompt", { history: [["user", BLOCK]] }],
    ["duplicated", "a copy in a tool result that the host never stored", { history: [["tool", BLOCK]] }],
    ["duplicated", "a copy in a tool's description", { extra: { tools: [{ description: BLOCK }] } }],
    ["relocated", "the block moved to a message", { system: "", history: [["user", BLOCK]] }],
    ["misrouted", "the block in an unread field", { system: "", extra: { metadata: BLOCK } }],
    ["misrouted", "another model", { model: "m2" }],
    ["misrouted", "a block in a title call", { purpose: "title", system: BLOCK }],
    ["misrouted", "another agent's dispatch", { dispatch: { agent: "plan" } }],
    ["missing", "no block, and an error status", { system: "", status: 401 }],
    ["misrouted", "a moved block for another model", { system: "", history: [["user", BLOCK]], model: "m2" }],
    ["unproven", "a moved block and a wrapper beneath", { system: "", history: [["user", BLOCK]], wrapped: true }],
    ["exempt", "a title call", { purpose: "title" }],
    ["exempt", "no item in scope", { block: "" }],
    ["unsent", "a failed connection", { status: "failed" }],
    ["assembled", "a wrapper beneath", { wrapped: true }],
    ["assembled", "no sight of the wire", { seen: false }],
    ["unproven", "no answer", { status: "none" }],
    ["unproven", "no dispatch", { dispatch: false }],
    ["unproven", "an unresolved model", { dispatch: { wire: null } }],
    ["unproven", "a dispatch whose digest is false", { block: BLOCK.replace("tabs", "taps") }],
    ["unproven", "a body that is not JSON", { raw: `{"messages": [${BLOCK}` }],
  ])("%s: %s", async (verdict, _, call) => {
    expect((await receiptOf({ format, ...call })).verdict).toBe(verdict)
  })

  test.each(["user", "assistant", "tool"])("an echo in the %s's words is shown, and excuses one copy", async (role) => {
    const echoed = ({ stored }) => stored(role, BLOCK)
    const once = await receiptOf({ format, history: [[role, BLOCK]] }, {}, echoed)
    expect([once.verdict, once.copies.map(({ kind }) => kind).sort()]).toEqual(["delivered", ["echo", "exact"]])
    expect((await receiptOf({ format, history: [[role, BLOCK + BLOCK]] }, {}, echoed)).verdict).toBe("duplicated")
    expect((await receiptOf({ format, system: "", history: [[role, BLOCK]] }, {}, echoed)).verdict).toBe("missing")
  })
})

test("the injector's own word excuses no copy", async () => {
  const claimed = ({ injector }) => injector.append({ type: "echoes", echoes: [{ digest: DIGEST, role: "tool" }] })
  expect((await receiptOf({ history: [["tool", BLOCK]] }, {}, claimed)).verdict).toBe("duplicated")
})

test("a receipt gives its reason as a code too", async () => {
  const codes = [{}, { system: "" }, { model: "m2" }, { status: "none" }].map(
    async (call) => (await receiptOf(call)).code,
  )
  expect(await Promise.all(codes)).toEqual(["delivered", "missing", "wrong_model", "no_answer"])
})

test("a repeated key is not read in the way that suits us", async () => {
  const raw = `{"model":"m1","system":${JSON.stringify(BLOCK)},"messages":[],"system":[]}`
  expect((await receiptOf({ format: "anthropic", raw })).verdict).toBe("unproven")
})

test("a block in the name of a system message is not in the system slot", async () => {
  const raw = JSON.stringify({ model: "m1", messages: [{ role: "system", content: "x", note: BLOCK }] })
  expect((await receiptOf({ raw })).verdict).toBe("misrouted")
})

test("Gemma's system slot is the start of its first message, and no other model's is", async () => {
  const raw = JSON.stringify({ contents: [{ role: "user", parts: [{ text: BLOCK }, { text: "hello" }] }] })
  const call = (model) => receiptOf({ format: "google", raw, model, dispatch: { wire: model } })
  expect([(await call("gemma-3")).verdict, (await call("gemini-3")).verdict]).toEqual(["delivered", "relocated"])
})

test("a regional prefix names the same model on Bedrock alone", async () => {
  expect((await receiptOf({ format: "bedrock", model: "us.m1" })).verdict).toBe("delivered")
  expect((await receiptOf({ format: "chat", model: "us.m1" })).verdict).toBe("misrouted")
})

test("compaction carries the block on V2, and not on V1", async () => {
  const call = { purpose: "compaction", hook: "Summarise." }
  expect((await receiptOf({ ...call, dispatch: false }, { line: "v1" })).verdict).toBe("exempt")
  expect((await receiptOf(call, { line: "v2" })).verdict).toBe("missing")
})

test("the diagnosis says where it broke, and what was lost", async () => {
  const cut = BLOCK.replace("generated", "GENERATED")
  expect(await receiptOf({ hook: cut })).toMatchObject({
    broke: "before the hook",
    lost: ["rule-1.md"],
    difference: BLOCK.indexOf("generated"),
  })
  expect(await receiptOf({ system: "" })).toMatchObject({
    broke: "between hook and wire",
    lost: ["rule-0.md", "rule-1.md"],
  })
  const copied = await receiptOf({ history: [["user", `hi ${BLOCK}`]] })
  expect(copied.copies.map(({ place, offset }) => [place, offset])).toEqual([
    ["messages[0]", 19],
    ["messages[1]", 3],
  ])
})

test("another session's block is misrouted", async () => {
  expect((await receiptOf({ system: RIVAL }, { sentElsewhere: (block) => block === RIVAL })).verdict).toBe("misrouted")
})

test("a refusal fails, and a dispatch that nobody observed is unproven", () => {
  const session = recording(scratch())
  session.dispatch()
  expect(session.audit()).toMatchObject({ verdict: "unproven", calls: [{ verdict: "unproven" }] })
  session.dispatch({ refused: "INSUFFICIENT_BUDGET" })
  expect(session.audit()).toMatchObject({ verdict: "fail", calls: [{}, { verdict: "refused", lost: ["big.md"] }] })
})

test("one dispatch covers each attempt of its call, but not the next call", async () => {
  const session = recording(scratch())
  const assembly = await session.call({ status: 500 })
  const { url, body } = BODIES.chat(BLOCK, [], "m1")
  assembly.sent({ url: `http://127.0.0.1${url}`, body: JSON.stringify(body), wrapped: false }).answered(200)
  await session.call({ dispatch: false })
  expect(session.audit().calls.map(({ verdict }) => verdict)).toEqual(["rejected", "delivered", "unproven"])
})

test("overlapping side questions with different bundles are not guessed at", async () => {
  const session = recording(scratch(), { line: "v2" })
  session.dispatch({ purpose: "generate" })
  await session.call({ purpose: "generate", block: RIVAL })
  await session.call({ purpose: "generate", dispatch: false })
  expect(session.audit().calls.map(({ verdict }) => verdict)).toEqual(["unproven", "unproven"])
})

test("a WebSocket frame is judged with the frames that it continues", async () => {
  const session = recording(scratch(), { line: "v2" })
  const frame = (id, previous, history = []) =>
    session.call({ format: "responses", frame: id, history, extra: { previous_response_id: previous } })
  await frame("a")
  await frame("b", "a")
  await frame("c", "b", [["user", BLOCK]])
  await frame("d", "c")
  await frame("e", "unknown")
  expect(session.audit().calls.map(({ verdict }) => verdict)).toEqual([
    "delivered",
    "delivered",
    "duplicated",
    "duplicated",
    "unproven",
  ])
})

test("an audit passes only with a delivered call, and takes `assembled` only when told to", async () => {
  const session = recording(scratch())
  await session.call({ purpose: "title" })
  expect(session.audit().verdict).toBe("unproven")
  await session.call()
  expect(session.audit().verdict).toBe("pass")
  await session.call({ seen: false })
  expect([session.audit().verdict, session.audit({ accept: ["assembled"] }).verdict]).toEqual(["unproven", "pass"])
})

test("a step that the host knows and the records do not is unproven", async () => {
  const session = recording(scratch())
  await session.call()
  const [{ at }] = session.audit().calls
  const step = (start) => ({
    id: `msg_${start}`,
    purpose: "step",
    start,
    end: start + 50,
    agent: "build",
    model: "mock/m1",
  })
  const witness = (...steps) => session.audit({ witness: [{ session: "ses_a", parent: null, steps }] })
  expect(witness(step(at - 1)).verdict).toBe("pass")
  expect(witness(step(at - 1), step(at + 60)).calls.map(({ verdict }) => verdict)).toEqual(["delivered", "unproven"])
  expect(witness(step(at + 2000)).verdict).toBe("unproven")
  expect(session.audit({ witness: "The host is gone." }).verdict).toBe("unproven")
})

describe("--expect", () => {
  const text = "Always run the linter before you commit.\nNever push to the main branch."
  test.each([
    ["delivered", { system: `a\n${text}\nb` }],
    ["delivered", { system: text.replace("\n", "\r\n") }],
    ["delivered", { system: text, history: [["tool", text]] }],
    ["missing", { system: "", history: [["tool", text]] }],
    ["altered", { system: text.replace("main", "mane") }],
    ["duplicated", { system: text + text }],
    ["duplicated", { system: text, history: [["user", text]] }],
    ["misrouted", { system: text, model: "m2" }],
    ["misrouted", { system: text, purpose: "title" }],
  ])("%s, with the observer alone: %j", async (verdict, call) => {
    expect((await receiptOf({ ...call, dispatch: false }, { expect: text })).verdict).toBe(verdict)
  })

  test("a copy that the user typed is an echo", async () => {
    const call = { system: text, history: [["user", text]], dispatch: false }
    expect(
      (await receiptOf(call, { expect: text }, ({ observer }) => observer.onPrompt("ses_a", "a", text))).verdict,
    ).toBe("delivered")
  })
})
