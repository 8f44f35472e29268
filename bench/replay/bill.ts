// What Waybill added to a replay's bill, from the provider's own log.
import { countTokens } from "gpt-tokenizer"
import { withoutComments } from "../../candidates/parse/markdown.ts"
import type { Rule } from "../../candidates/parse/rule.ts"
import { matcherOf } from "../../candidates/parse/scope.ts"
import type { ProviderRequest } from "../../qualification/provider/index.ts"
import { groupBy, sumOf } from "../../workspace/lists.ts"
import { PRICE, partsOf, price } from "../price.ts"
import type { Commit } from "./commits.ts"
import type { Replay } from "./host.ts"

export const PARTS = ["always", "touched", "stray", "frames", "holds", "folds"] as const
type Part = (typeof PARTS)[number]

export interface Bill {
  bare: number
  cost: number
  parts: Record<Part, number>
  /** The most that one session was sent. */
  strayTokens: number
  written: number
  /** The written files that lacked a rule's whole text, by whether the call's receipt says so. */
  reported: number
  unreported: number
}

const BLOCK = /\s*\[waybill v1 begin (\w+)\].*?\[waybill v1 end \1\]/gs
const ITEM = /<(item\d*) source="([^"]*)"[^\n]*\n(.*?)\n<\/\1>/gs

const isHeld = ({ messages }: ProviderRequest): boolean =>
  messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant"))
    .some(({ text }) => /^.{0,60}Not run yet:/.test(text))

/** What the model wrote is in the request after it. */
function costOf(requests: readonly ProviderRequest[]): number {
  const last = [...groupBy(requests, ({ session }) => session).values()].flatMap((own) => own.at(-1)?.messages ?? [])
  const said = last
    .filter(({ role }) => role === "assistant")
    .map(({ text, calls = [] }) => text + JSON.stringify(calls.map(({ input }) => input)))
  return price(requests).cost + PRICE.output * sumOf(said, (text) => countTokens(text))
}

/** The same requests, with only those parts of their blocks that `keep` leaves. */
function rewrite(requests: readonly ProviderRequest[], keep: (block: string) => string): ProviderRequest[] {
  const edit = (text: string): string => text.replace(BLOCK, keep)
  return requests.map((request) => ({
    ...request,
    system: request.system.map(edit),
    messages: request.messages.map((message) => ({ ...message, text: edit(message.text) })),
  }))
}

/** Each part is priced by putting it back into the requests, on top of those before it. */
export function billOf({ files }: Commit, bare: Replay, { requests, receipts, rules, touched }: Replay): Bill {
  const byName = new Map(rules.map((rule) => [rule.name, rule]))
  function partOf(name: string): Part {
    const rule = byName.get(name)
    if (!rule) return "frames"
    const copies = rules.filter(({ body }) => body === rule.body)
    return !rule.globs && !rule.base
      ? "always"
      : copies.some((copy) => touched.some(matcherOf(copy)))
        ? "touched"
        : "stray"
  }
  const textsOf =
    (parts: readonly Part[]) =>
    (block: string): string =>
      Array.from(block.matchAll(ITEM), ([, , name, text]) => (parts.includes(partOf(name)) ? `\n${text}` : "")).join("")
  const [none, always, due, allRules] = [0, 1, 2, 3].map((end) =>
    costOf(rewrite(requests, textsOf(PARTS.slice(0, end)))),
  )
  const [cost, bareCost] = [costOf(requests), costOf(bare.requests)]
  const sessions = [...groupBy(requests, ({ session }) => session).values()]
  // A request that begins otherwise than the one before it is paid for again.
  const folds = sumOf(sessions, (own) =>
    sumOf(
      own.slice(1).map((request, at) => [own[at], request]),
      ([before, request]) => {
        const isFolded = before.system.join().match(BLOCK)?.[0] !== request.system.join().match(BLOCK)?.[0]
        return isFolded ? (PRICE.rest - PRICE.shared) * countTokens(partsOf(before).slice(1).join()) : 0
      },
    ),
  )
  const strays = sessions.map((own) =>
    countTokens(
      partsOf(own.at(-1) as ProviderRequest)
        .join()
        .match(BLOCK)
        ?.map(textsOf(["stray"]))
        .join("") ?? "",
    ),
  )

  const steps = (session = "") => receipts.filter((each) => each.session === session && each.purpose === "step")
  const lacking = files.map(({ path }) => {
    const own = sessions.find((each) => !each[0].parentSession) ?? []
    const at = own.findIndex((_, index) => writes(own[index + 1], path))
    const had = partsOf(own[at]).join("\n")
    const isDue = (rule: Rule): boolean =>
      !rule.gate && /^(?:always|paths)$/.test(rule.activation) && !rule.conditions && matcherOf(rule)(path)
    const { late = [], reduced = [], absent = [] } = steps(own[at].session)[at] ?? {}
    const told = [...late.map(({ item }) => item), ...reduced, ...absent].map((name) => byName.get(name)?.body)
    return rules.filter((rule) => isDue(rule) && !holds(had, rule)).map((rule) => told.includes(rule.body))
  })
  return {
    bare: bareCost,
    cost,
    parts: {
      always: always - none,
      touched: due - always,
      stray: allRules - due,
      frames: cost - allRules,
      holds: requests.some(isHeld) ? none - bareCost : 0,
      folds,
    },
    strayTokens: Math.max(...strays),
    written: files.length,
    reported: lacking.filter((told) => told.length > 0 && told.every(Boolean)).length,
    unreported: lacking.filter((told) => told.includes(false)).length,
  }
}

/** Whether the step before this request wrote the file. */
function writes(next: ProviderRequest | undefined, path: string): boolean {
  const { calls = [] } = next?.messages.findLast(({ role }) => role === "assistant") ?? {}
  return (
    calls.some(({ name, input }) => /^(?:write|edit)$/.test(name) && (input.path ?? input.filePath) === path) &&
    !isHeld(next as ProviderRequest)
  )
}

/** By every line of its text, since of several copies that differ in a heading or a comment one is sent. */
function holds(request: string, { body }: Rule): boolean {
  const lines = withoutComments(body).split("\n").slice(4)
  return (lines.length > 0 ? lines : [body]).every((line) => request.includes(line.trim()))
}
