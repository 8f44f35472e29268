import fc from "fast-check"
import { countTokens } from "gpt-tokenizer"
import { expect, test } from "vitest"
import { gate } from "../../candidates/parse/gates.ts"
import { toCandidate } from "../../candidates/select/candidates.ts"
import { blocksOf } from "../../records/format.ts"
import { bundle as bundleSchema } from "../../records/schema.ts"
import { alreadyPlaced, anchorsIn } from "../../transport/anchors.ts"
import { placeAfterResult } from "../../transport/places.ts"
import { planCall } from "../../transport/plan.ts"

const TAG = "104729863"
const RULES = 6
const count = (text, part) => text.split(part).length - 1

/** Rule 0 is always on, the others are path rules, and 1 is required. */
function toView({ versions, touched, budget, late_rules }) {
  const gates = new Map()
  const candidates = versions.flatMap((version, at) => {
    if (version === null) return []
    const offer = {
      name: `r${at}`,
      requirement: at === 1 ? "REQUIRED" : "PREFERRED",
      relevance: 0.7,
      role: "instruction",
    }
    const form = (form, content, why) => toCandidate(offer, { form, content }, countTokens(content), why)
    if (at > 0 && !touched.has(at)) {
      gates.set(offer.name, "paths")
      return form("full", "", gate("paths", "src/**", ""))
    }
    const full = form("full", `<${at}.${version}> ${"word ".repeat(40 * at + 20)}`)
    return at === 1 ? full : [full, form("reference", `Read rule ${at}.`)]
  })
  return {
    candidates,
    gates,
    rules: [],
    additions: [],
    hinted: [],
    first: [],
    requiredIds: [],
    budget,
    settings: { late_rules },
    describeStop: String,
  }
}

/** A host, as far as the planner can tell. A request is its opening, and then its messages, each with its supplements. */
function session(budget, { model = "chat/m1", late_rules = "append" } = {}) {
  const world = { versions: Array(RULES).fill(0), touched: new Set(), budget, late_rules, model, summary: "" }
  let [history, last, view, serial] = [[], undefined, undefined, 0]
  const say = (role) => history.push({ id: `m${serial++}`, ending: () => role && { role, signs: [] } })
  const change = (edit) => {
    edit(world)
    view = undefined
  }
  function call(more = {}) {
    view ??= toView(world)
    const basis = { model: world.model, summary: world.summary, thread: "", window: 0, hostLoaded: [] }
    const { plan, fold } = planCall(last, {
      view,
      tag: TAG,
      basis,
      anchors: anchorsIn(history, world.model.includes("claude") ? "message" : "result"),
      ...more,
    })
    if (!plan.refusal) last = plan
    const after = (id) => (plan.bundle.supplements ?? []).filter(({ anchor }) => anchor.message === id)
    const messages = history.map(({ id }) => [id, ...after(id).map(({ block }) => block)].join("\n"))
    return { ...plan, fold, request: [plan.bundle.block, ...messages] }
  }
  return {
    world,
    call,
    change,
    history: () => history,
    prompt(rule) {
      if (history.length > 0) say(undefined)
      say("user")
      if (rule) change(({ touched }) => touched.add(rule))
    },
    read(rule) {
      say("tool")
      if (rule) change(({ touched }) => touched.add(rule))
    },
    edit: (rule) => change(({ versions }) => versions.splice(rule, 1, ++serial)),
    remove: (rule) => change(({ versions }) => versions.splice(rule, 1, null)),
    undo() {
      history = history.slice(0, Math.max(0, history.findLastIndex((each) => each.ending()?.role === "user") - 1))
    },
    fork() {
      last = undefined
      history = history.map((each) => ({ ...each, id: `m${serial++}` }))
    },
    restart() {
      last &&= { bundle: bundleSchema.parse(JSON.parse(JSON.stringify(last.bundle))), notices: [] }
      view = undefined
    },
    compact() {
      const kept = history.slice(-2)
      history = []
      say("user")
      world.summary = history[0].id
      history.push(...kept)
    },
  }
}

const event = fc.tuple(
  fc.constantFrom("prompt", "prompt", "read", "read", "read", "edit", "remove", "undo", "fork", "restart", "compact"),
  fc.nat(RULES - 1),
)

/** The folds that each event may cause. */
const CAUSES = { edit: ["edited"], remove: ["withdrawn"], fork: ["start"], compact: ["compaction"] }

test("through any session, each due rule is in force once, within the budget, and only a fold breaks the prefix", () => {
  const seen = new Set()
  const budgets = fc.oneof(fc.constant(40_000), fc.integer({ min: 200, max: 1500 }))
  const models = fc.constantFrom("chat/m1", "anthropic/claude-opus-5-5")
  const property = fc.property(
    budgets,
    models,
    fc.array(event, { maxLength: 30, size: "max" }),
    (budget, model, events) => {
      const host = session(budget, { model })
      const isAmple = budget === 40_000
      let before
      for (const [name, rule] of [["prompt", 0], ...events]) {
        host[name](rule)
        if (name !== "prompt" && name !== "read") host.prompt()
        const { bundle, request, fold, refusal } = host.call()
        expect(refusal).toBeUndefined()
        const text = request.join("\n")

        for (const [at, version] of host.world.versions.entries()) {
          const isDue = version !== null && (at === 0 || host.world.touched.has(at))
          const [copies, whole] = [count(text, `source="r${at}"`), count(text, `<${at}.${version}>`)]
          const isOutbid =
            !isAmple &&
            at !== 1 &&
            !bundle.trace.some(({ id, decision }) => id.startsWith(`r${at}#`) && decision === "admitted")
          expect(copies).toBe(isDue && !isOutbid ? 1 : 0)
          expect(count(text, `<${at}.`)).toBe(whole)
          if (isDue && (isAmple || at === 1)) expect(whole).toBe(1)
        }
        expect(blocksOf(bundle).reduce((sum, { block }) => sum + countTokens(block), 0)).toBeLessThanOrEqual(budget)
        for (const { block } of bundle.supplements ?? [])
          expect([bundle.block, block].map((each) => each.includes(TAG))).toEqual([true, true])

        // What the host itself has taken out of the history, or renamed, is no break of ours.
        const kept = before?.filter(
          (each, at) => at === 0 || (name !== "compact" && host.history().some(({ id }) => each.split("\n")[0] === id)),
        )
        if (kept && !fold) expect(request.slice(0, kept.length)).toEqual(kept)
        const isFree = host.history().length === 1 || !before?.[0].includes(TAG)
        if (fold && isAmple && !isFree) expect(CAUSES[name] ?? []).toContain(fold)
        seen.add(fold ?? (bundle.supplements?.at(-1)?.anchor.place || "same"))
        before = request
      }
    },
  )
  fc.assert(property, { seed: 12, numRuns: Number(process.env.WAYBILL_RUNS ?? 200) })
  expect([...seen]).toEqual(
    expect.arrayContaining(["prompt", "result", "message", "start", "edited", "withdrawn", "compaction", "budget"]),
  )
})

function withSupplement(budget = 40_000, options = {}) {
  const host = session(budget, options)
  host.prompt()
  host.call()
  host.read(5)
  return { host, sent: host.call() }
}

test.each([
  ["model", (host) => host.change((world) => Object.assign(world, { model: "chat/m2" }))],
  ["setting", (host) => host.change((world) => Object.assign(world, { late_rules: "fold" }))],
  ["budget", (host) => host.change((world) => Object.assign(world, { budget: 400 }))],
  ["cut", () => ({ isCut: true })],
  ["no_anchor", () => ({ anchors: alreadyPlaced([]) })],
])("the cause %s folds a supplement into the opening", (cause, happen) => {
  const { host } = withSupplement()
  host.read()
  const { fold, bundle } = host.call(happen(host))
  expect([fold, bundle.supplements, bundle.items.map(({ name }) => name)]).toEqual([cause, undefined, ["r0", "r5"]])
})

test("an optional rule gets what is left, a required one what it needs, and a larger budget is used", () => {
  const { host, sent } = withSupplement(560)
  host.read(4)
  const forms = ({ bundle }) =>
    Object.fromEntries(blocksOf(bundle).flatMap(({ items }) => items.map(({ name, form }) => [name, form])))
  const second = host.call()
  expect([second.fold, second.bundle.block, forms(second)]).toEqual([
    undefined,
    sent.bundle.block,
    { r0: "full", r5: "full", r4: "reference" },
  ])
  expect(second.notices).toEqual([expect.stringContaining("r4 did not fit")])
  host.change((world) => Object.assign(world, { budget: 640 }))
  expect(forms(host.call()).r4).toBe("full")
  host.read(2)
  host.call()
  host.read(1)
  expect(host.call()).toMatchObject({ fold: "budget", bundle: { block: expect.stringContaining("<1.0>") } })
})

test("once the messages are out of reach, the opening takes what is new and the supplements stay", () => {
  const { host, sent } = withSupplement()
  host.change(({ touched }) => touched.add(2))
  const { bundle } = host.call({ anchors: alreadyPlaced(sent.bundle.supplements) })
  expect([bundle.items.map(({ name }) => name), bundle.supplements]).toEqual([["r0", "r2"], sent.bundle.supplements])
})

test.each([
  ["claude-opus-4-8", "@ai-sdk/anthropic", "message", "system"],
  ["claude-fable-5", "@opencode/ai/providers/anthropic", "message", "system"],
  ["claude-haiku-5-5", "@ai-sdk/anthropic", "message", "system"],
  ["claude-sonnet-5", "@ai-sdk/anthropic", "message", "message"],
  ["claude-sonnet-5-20260901", "@ai-sdk/anthropic", "message", "message"],
  ["claude-opus-4-5", "@ai-sdk/anthropic", "message", "message"],
  ["claude-sonnet-4-6", "@ai-sdk/anthropic", "message", "message"],
  ["us.anthropic.claude-opus-5-5-v1:0", "@ai-sdk/amazon-bedrock", "message", "message"],
  ["anthropic/claude-sonnet-5.6", "@openrouter/ai-sdk-provider", "message", "message"],
  ["claude-sonnet-4-5-20250929", "@ai-sdk/anthropic", "result", "result"],
  ["claude-opus-4-20250514", "@ai-sdk/anthropic", "result", "result"],
  ["claude-3-7-sonnet", "@ai-sdk/anthropic", "result", "result"],
  ["claude-3-5-haiku-20241022", "@ai-sdk/anthropic", "result", "result"],
  ["claude-opus-5-5", "@ai-sdk/github-copilot", "result", "result"],
  ["gpt-5.5", "@ai-sdk/openai", "result", "system"],
  ["gpt-5.6-codex", "@opencode/ai/providers/azure/responses", "message", "system"],
  ["gpt-5.6", "@ai-sdk/openai-compatible", "result", "result"],
  ["gpt-oss-120b", "@ai-sdk/openai", "message", "message"],
  ["moonshotai/Kimi-K2-Thinking", "@ai-sdk/openai-compatible", "message", "message"],
  ["deepseek-v4.1", "@ai-sdk/openai-compatible", "message", "message"],
  ["qwen3.5-coder", "@ai-sdk/openai", "result", "result"],
  ["ministral-8b", "@ai-sdk/mistral", "result", "result"],
])(
  "after a tool's result, %s through %s gets a supplement as a %s on V1, and as a %s on V2",
  (wire, adapter, ...places) => {
    const placeOn = (hasSystemMessages) => placeAfterResult({ wire, adapter, provider: "own", hasSystemMessages })
    expect([false, true].map(placeOn)).toEqual(places)
  },
)
