import { createRequire } from "node:module"
import { check } from "../compiler/check.ts"
import { compile } from "../compiler/compile.ts"
import { parseInput } from "../compiler/parse.ts"
import type { Input } from "../compiler/types.ts"
import { heading, race, randomSource, report } from "./measure.ts"

const random = randomSource()
const below = (limit: number): number => Math.floor(random() * limit)
const times = <T>(length: number, make: (at: number) => T): T[] => Array.from({ length }, (_, at) => make(at))
const number = (value: number): string => value.toLocaleString("en")

const CHARACTERS_PER_TOKEN = 4
const PROSE = "Keep each function short, and name it for what it returns. ".repeat(200)

function item(id: string, tokens: number, fields = {}) {
  const content = `${id} ${PROSE}`.slice(0, tokens * CHARACTERS_PER_TOKEN)
  return { candidate_id: id, content, token_count: tokens, relevance: 0.3 + 0.7 * random(), ...fields }
}

/** Shuffled, and passed through JSON as a user's document is. */
function toInput(budget: number, items: object[]): Input {
  const keyed = items.map((one) => ({ one, key: random() })).sort((a, b) => a.key - b.key)
  const candidates = keyed.map(({ one }) => one)
  return parseInput(JSON.stringify({ request: { usable_token_budget: budget }, candidates }))
}

/** A job that compiles the input, once it is known to give a legal bundle with something in it. */
function compiling(input: Input): () => unknown {
  const result = compile(input)
  if (!result.ok || result.admitted.length === 0 || check(input, result).length > 0) throw new Error("No legal bundle")
  return () => compile(input)
}

function loadPriompt() {
  const require = createRequire(import.meta.url)
  // It reports its timings to StatsD. Switched off, it sends nothing and is spared the time.
  const { statsd } = require("@impowering/priompt/dist/statsd.js")
  statsd.distribution = () => {}
  statsd.close()
  return { ...require("@impowering/priompt/dist/lib.js"), ...require("@impowering/priompt/dist/tokenizer.js") }
}

async function flatItems(): Promise<void> {
  const priompt = loadPriompt()
  // priompt counts tokens as it fits, while our counts come with the input. So it runs twice: as it ships, and with a
  // tokenizer that costs nothing, which is the least it could take.
  const free = { ...priompt.O200K, numTokens: (text: string) => text.length / CHARACTERS_PER_TOKEN }

  for (const size of [100, 1000, 10_000]) {
    const budget = size * 6
    const items = times(size, (at) => item(`item-${at}`, 60))
    const input = toInput(budget, items)
    const scopes = input.candidates.map((one) => priompt.createElement("scope", { p: one.relevance }, one.content))
    const fitting = (tokenizer: object) => async () => {
      const { tokenCount } = await priompt.render(scopes, { tokenLimit: budget, tokenizer })
      if (tokenCount < budget * 0.8) throw new Error("priompt did not fill the budget")
    }
    const sort = () => input.candidates.toSorted((a, b) => b.relevance - a.relevance).slice(0, size / 10)
    const ours = compiling(input)
    const rounds = Math.max(31, 30_000 / size)
    const ms = await race({ ours, peer: fitting(free), sort }, { rounds, warmUps: rounds })
    const shipped = await race({ ours, peer: fitting(priompt.O200K) }, { rounds: 7, warmUps: 2 })
    const against = (name: string, own: number, other: number, atMost?: number): void =>
      report(`  against ${name} (${other.toPrecision(3)} ms)`, own / other, "x", atMost)
    report(`${number(size)} flat items`, ms.ours, "ms")
    against("priompt as it ships", shipped.ours, shipped.peer, size === 10_000 ? 0.5 : 1)
    against("priompt with token counting free", ms.ours, ms.peer, size === 10_000 ? 0.5 : undefined)
    against("a plain sort", ms.ours, ms.sort, size === 10_000 ? 6 : undefined)
  }
}

/** Of every ten candidates, three are forms of one content, two are a group and two have a dependency. */
function mixedPool(size: number): Input {
  const block = (at: number) => {
    const requirement = at % 20 === 0 ? "REQUIRED" : random() < 0.5 ? "PREFERRED" : "DISCRETIONARY"
    const make = (name: string, tokens: number, fields = {}) =>
      item(`${name}-${at}`, tokens, { requirement, ...fields })
    const form = (name: string, tokens: number, depends_on: string[] = []) =>
      make(name, tokens, { content_identity: `topic-${at}`, representation_id: name, depends_on })
    return [
      form("full", 100 + below(200)),
      form("summary", 30 + below(30)),
      form("reference", 10, [`plain-${below(10)}`]),
      make("claim", 20 + below(80), { group_id: `group-${at}` }),
      make("exception", 20 + below(80), { group_id: `group-${at}` }),
      make("user", 20 + below(80), { depends_on: [`plain-${below(size / 10)}`] }),
      make("follower", 20 + below(80), { depends_on: [`user-${below(size / 10)}`] }),
      make("plain", 20 + below(80)),
      make("keyed", 20 + below(80), { coverage_keys: [`key-${below(size / 100)}`] }),
      make("stale", 20 + below(80), { requirement: "DISCRETIONARY", freshness_eligible: false }),
    ]
  }
  return toInput(size * 10, times(size / 10, block).flat())
}

async function growth(): Promise<void> {
  const ms = await race({ small: compiling(mixedPool(10_000)), large: compiling(mixedPool(100_000)) }, { rounds: 15 })
  report("10,000 with forms, groups and dependencies", ms.small, "ms")
  report("100,000 of the same", ms.large, "ms")
  report("  against 10,000", ms.large / ms.small, "x", 15)
}

async function chains(): Promise<void> {
  const chain = (budget: number, fields: (at: number) => object) => {
    const link = (at: number) => item(`link-${at}`, 10, { depends_on: at ? [`link-${at - 1}`] : [], ...fields(at) })
    return compiling(toInput(budget, times(10_000, link)))
  }
  const ms = await race({
    mandatory: chain(1e6, () => ({ requirement: "MANDATORY" })),
    optional: chain(1e6, () => ({})),
    "half of which fits, dearest first": chain(125_000, (at) => ({ relevance: 0.3 + at / 20_000 })),
  })
  for (const [name, value] of Object.entries(ms)) report(`A chain of 10,000, ${name}`, value, "ms", 100)
}

async function ruleFiles(): Promise<void> {
  const file = (at: number) => {
    const path = `.waybill/context/topic-${at}.md`
    const tokens = 40 + below(800)
    const shared = { content_identity: path, relevance: 0.5 }
    const form = (name: string, count: number) => item(`${path}#${name}`, count, { ...shared, representation_id: name })
    return [form("full", tokens), form("summary", tokens >> 2), form("reference", 20)]
  }
  const candidates = times(500, file).flat()
  const input = parseInput(JSON.stringify({ request: { usable_token_budget: 8000 }, candidates }))
  const job = () => {
    const result = compile(input)
    if (!result.ok || check(input, result).length > 0) throw new Error("No legal bundle")
  }
  report("500 rule files in 3 forms, compiled and checked", (await race({ job }, { warmUps: 50 })).job, "ms", 1.5)
}

export async function run(): Promise<void> {
  heading("The compiler, with its trace and without parsing")
  await flatItems()
  await ruleFiles()
  await growth()
  await chains()
}
