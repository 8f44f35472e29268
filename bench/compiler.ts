import { createRequire } from "node:module"
import { check } from "../compiler/check.ts"
import { compile } from "../compiler/compile.ts"
import { parseInput } from "../compiler/parse.ts"
import type { Input } from "../compiler/types.ts"
import { heading, race, randomSource, report } from "./measure.ts"

const random = randomSource()
const times = <T>(length: number, make: (at: number) => T): T[] => Array.from({ length }, (_, at) => make(at))

const ITEMS = 10_000
const CHARACTERS_PER_TOKEN = 4
const PROSE = "Keep each function short, and name it for what it returns. ".repeat(200)

function item(id: string, tokens: number) {
  const content = `${id} ${PROSE}`.slice(0, tokens * CHARACTERS_PER_TOKEN)
  return { candidate_id: id, content, token_count: tokens, relevance: 0.3 + 0.7 * random() }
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

export async function run(): Promise<void> {
  heading("The compiler, with its trace and without parsing")
  const priompt = loadPriompt()
  const budget = ITEMS * 6
  const input = toInput(
    budget,
    times(ITEMS, (at) => item(`item-${at}`, 60)),
  )
  const scopes = input.candidates.map((one) => priompt.createElement("scope", { p: one.relevance }, one.content))
  async function peer(): Promise<void> {
    const { tokenCount } = await priompt.render(scopes, { tokenLimit: budget, tokenizer: priompt.O200K })
    if (tokenCount < budget * 0.8) throw new Error("priompt did not fill the budget")
  }
  const ms = await race({ ours: compiling(input), peer }, { rounds: 11 })
  report("fitting a tenth of 10,000 items", ms.ours, "ms")
  report(`  against priompt as it ships (${ms.peer.toPrecision(3)} ms)`, ms.ours / ms.peer, "x", 0.05)
}
