// What the model had of one rule, call by call.
import { type Had, hadIn, isUnread } from "../../audit/rules.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { isAgentCall } from "../../reconcile/targets.ts"
import type { Receipt } from "../../records/types.ts"
import { explainItem } from "../../transport/explain.ts"
import { firstFew } from "../../workspace/lists.ts"
import { cell } from "../rules/show.ts"
import { count } from "../terminal.ts"
import { headingOf } from "./receipts.ts"
import { diagnosis } from "./words.ts"

/** `unread`: no model read the call. `elsewhere`: OpenCode, or another copy of the rule, was to carry its text. */
type State = Had | "not due" | "unread" | "elsewhere"

/** What became of the rule in one session. */
export interface Story {
  session: string
  /** Calls in a row in which the rule had one state. Title calls are passed over. */
  calls: { from: number; to: number; state: State; why?: string }[]
  /** The calls whose writes were held for it. */
  held: number[]
  /** `due` is false where the rule is not meant for that file. A pruned name is empty. */
  writes: { file: string; call: number; due: boolean; state: State; why?: string }[]
}

const IN_WORDS: Record<State, string> = {
  full: "whole",
  reduced: "reduced",
  absent: "absent",
  unproven: "not proven",
  "not due": "not due",
  unread: "read by no model",
  elsewhere: "not Waybill's to send",
}

/** Takes calls in the order that `examine` gives them. */
export class StoryTeller {
  readonly stories: Story[] = []
  readonly #item: string
  readonly #firsts = new Map<Story, Receipt>()

  constructor(item: string) {
    this.#item = item
  }

  add(examined: Examined): void {
    const { receipt, call, due } = examined
    const { session, number, held, late } = receipt
    if (number === null || !isAgentCall(call)) return
    const story = this.stories.find((each) => each.session === session) ?? this.#begin(receipt)
    const now = this.#stateIn(examined)
    const last = story.calls.at(-1)
    if (last?.state === now.state && (last.why === now.why || receipt.verdict === "truncated")) last.to = number
    else story.calls.push({ from: number, to: number, ...now })
    if (held?.includes(this.#item)) story.held.push(number)
    const isAlways = now.state !== "not due" && due?.bundle?.byPath?.includes(this.#item) === false
    for (const { files, items } of call.writes) {
      const isDue = isAlways || items.includes(this.#item)
      const wasLate = isDue && now.state === "not due" && late?.some(({ item }) => item === this.#item)
      const had = wasLate ? { state: "absent" as const, why: NOT_HELD } : now
      for (const file of files) story.writes.push({ file, call: number, due: isDue, ...had })
    }
  }

  /** For the terminal. With `files`, it tells of the writes to those alone. */
  tell(files: readonly string[]): string {
    const isWanted = ({ file, due }: Story["writes"][number]): boolean =>
      files.length === 0 || file === "" ? due : files.some((each) => each === file || file.startsWith(`${each}/`))
    const matters = (story: Story, at: number): boolean =>
      at === 0 ||
      story.writes.some(isWanted) ||
      (files.length === 0 && story.calls.some(({ state }) => state !== "not due"))
    const told = this.stories.filter(matters).map((story) => {
      const causes = new Set(
        story.calls.flatMap(({ state, why }) =>
          why && state !== "not due" ? `${capital(IN_WORDS[state])}: ${why}` : [],
        ),
      )
      const lines = [
        outline(story),
        ...firstFew([...causes], 5),
        ...firstFew(story.writes.filter(isWanted).map(tellWrite), 12),
      ]
      return [
        `${cell(this.#item)} in ${headingOf(this.#firsts.get(story) as Receipt)}`,
        ...lines.map((line) => `  ${cell(line)}`),
      ].join("\n")
    })
    const isUnwritten =
      told.length > 0 &&
      files.length > 0 &&
      !this.stories.some(({ writes }) => writes.some((each) => isWanted(each) || each.file === ""))
    return [
      ...told,
      ...(isUnwritten ? [cell(`  No write to ${files.join(" or ")} is recorded. ${UNSEEN_WRITES}`)] : []),
    ].join("\n")
  }

  #begin(first: Receipt): Story {
    const story: Story = { session: first.session, calls: [], held: [], writes: [] }
    this.stories.push(story)
    this.#firsts.set(story, first)
    return story
  }

  #stateIn({ receipt, due }: Examined): { state: State; why?: string } {
    const { verdict, digest, lost } = receipt
    const had = hadIn(receipt).get(this.#item)
    const byVerdict = diagnosis(receipt).join(" ")
    if (isUnread(receipt)) return { state: "unread", why: byVerdict }
    if (had === "full") return { state: had }
    if (had === "unproven" || (verdict === "unproven" && digest === null)) return { state: "unproven", why: byVerdict }
    if (lost.includes(this.#item)) return { state: "absent", why: byVerdict }
    const bundle = due?.bundle
    const { outcome, reason } = explainItem(this.#item, bundle?.trace ?? [])
    const why = bundle && `${reason}.`
    return { state: had ?? (outcome === "host-loaded" || outcome === "duplicate" ? "elsewhere" : "not due"), why }
  }
}

const NOT_HELD = "it fell due only with this write, which was not held. See `hold` in your settings."
const UNSEEN_WRITES =
  "Waybill sees the editing tools and plain shell writes, but not what a script or a person changes."

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

/** Such as "not due in calls 1-3; held a write at 3; whole from 4". */
function outline({ calls, held }: Story): string {
  const parts = calls.flatMap(({ from, to, state }, at) => {
    const span = from === to ? `in call ${from}` : `in calls ${from}-${to}`
    const holds = held.filter((call) => from <= call && call <= to).map((call) => `held a write at ${call}`)
    return [`${IN_WORDS[state]} ${at > 0 && at === calls.length - 1 ? `from ${from}` : span}`, ...holds]
  })
  return parts.length > 20
    ? `${parts.slice(0, 10).join("; ")}; ${count(parts.length - 15, "more change")}; ${parts.slice(-5).join("; ")}`
    : parts.join("; ")
}

function tellWrite({ file, call, due, state, why }: Story["writes"][number]): string {
  const written = `${file || "A file whose name is pruned"} was written by call ${call}`
  if (state === "full") return `${written}, which had this rule whole${due ? "" : ", though it is not for that file"}.`
  const had = {
    reduced: "had only a summary of this rule, or a reference to it",
    unproven: "may not have had this rule",
    elsewhere: "was not sent this rule by Waybill",
  }[state as string]
  return `${written}, which ${had ?? "did not have this rule"}${why ? `: ${why}` : "."}`
}
