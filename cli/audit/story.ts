// What the model had of one rule, call by call.
import { join } from "node:path"
import { type Had, hadIn, isUnread } from "../../audit/had.ts"
import { accountOfWrites } from "../../audit/writes.ts"
import type { Examined } from "../../reconcile/examine.ts"
import { isAgentCall } from "../../reconcile/targets.ts"
import type { Receipt } from "../../records/types.ts"
import { explainItem } from "../../transport/explain.ts"
import { isAmong } from "../../workspace/disk.ts"
import { digestOf } from "../../workspace/file-digest.ts"
import { firstFew } from "../../workspace/lists.ts"
import { editedSince } from "../blame/edited.ts"
import { cell } from "../rules/show.ts"
import { count } from "../terminal.ts"
import { headingOf } from "./receipts.ts"
import { diagnosis } from "./words.ts"

/** `unread`: no model read the call. `elsewhere`: OpenCode, or another copy of the rule, was to carry its text. */
type State = Had | "offered" | "not due" | "unread" | "elsewhere"

/** What became of the rule in one session. */
export interface Story {
  session: string
  /** Calls in a row in which the rule had one state. Title calls are passed over. */
  calls: { from: number; to: number; state: State; why?: string }[]
  /** The calls whose writes were held for it. */
  held: number[]
  writes: Write[]
}

interface Write {
  /** A pruned name is empty. */
  file: string
  call: number
  /** False where the rule is not meant for that file. */
  due: boolean
  state: State
  why?: string
  /** Whether the file no longer has the bytes that this call left, and whether the rule's text has changed since. */
  changed?: boolean
  edited?: boolean | null
  /** As in `blame`. */
  predicted?: boolean
  shared?: boolean
}

const IN_WORDS: Record<State, string> = {
  full: "whole",
  reduced: "reduced",
  absent: "absent",
  unproven: "not proven",
  offered: "offered",
  "not due": "not due",
  unread: "read by no model",
  elsewhere: "not Waybill's to send",
}

/** Takes calls in the order that `examine` gives them. */
export class StoryTeller {
  readonly stories: Story[] = []
  readonly #item: string
  readonly #firsts = new Map<Story, Receipt>()

  readonly #worktree: string
  readonly #isEdited: ReturnType<typeof editedSince>

  constructor(item: string, worktree: string) {
    this.#item = item
    this.#worktree = worktree
    this.#isEdited = editedSince(worktree)
  }

  add(examined: Examined): void {
    const { receipt, call } = examined
    const { session, number, held } = receipt
    if (number === null || !isAgentCall(call)) return
    const story = this.stories.find((each) => each.session === session) ?? this.#begin(receipt)
    const now = this.#stateIn(examined)
    const last = story.calls.at(-1)
    if (last?.state === now.state && (last.why === now.why || receipt.verdict === "truncated")) last.to = number
    else story.calls.push({ from: number, to: number, ...now })
    if (held?.includes(this.#item)) story.held.push(number)
    for (const { file, digest, isShared, rules } of accountOfWrites(examined)) {
      const rule = rules.find(({ item }) => item === this.#item)
      const wasLate = rule?.had === "absent" && now.state === "not due"
      const had = { state: rule?.had ?? now.state, why: wasLate ? NOT_HELD : now.why }
      const doubts = { edited: rule && this.#isEdited(rule), predicted: !digest && file !== "", shared: isShared }
      const changed = digest ? digest !== digestOf(join(this.#worktree, file)) : undefined
      story.writes.push({ file, call: number, due: rule !== undefined, ...had, changed, ...doubts })
    }
  }

  /** For the terminal. With `files`, it tells of the writes to those alone. */
  tell(files: readonly string[]): string {
    const isAsked = isAmong(files)
    const isWanted = ({ file, due }: Write): boolean => (files.length === 0 ? due : isAsked(file))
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
    const writes = this.stories.flatMap((story) => story.writes)
    const isUnwritten = told.length > 0 && files.length > 0 && !writes.some(isWanted)
    const isPruned = [...this.#firsts.values()].some(({ pruned }) => pruned)
    const unwritten = isPruned
      ? `Whether it wrote ${files.join(" or ")} is not known, since the names of its files have been pruned.`
      : `No write to ${files.join(" or ")} is recorded. What a person or git changes is nobody's write.`
    return [...told, ...(isUnwritten ? [cell(`  ${unwritten}`)] : [])].join("\n")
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

const NOT_HELD =
  "it was not due before this write, which was not held. Only a write that a tool call names can be, as far as `hold` allows."

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

/** Such as "not due in calls 1-3; held a write at 3; whole from 4". */
export function outline({ calls, held }: Pick<Story, "calls" | "held">): string {
  const parts = calls.flatMap(({ from, to, state }, at) => {
    const span = from === to ? `in call ${from}` : `in calls ${from}-${to}`
    const holds = held.filter((call) => from <= call && call <= to).map((call) => `held a write at ${call}`)
    return [`${IN_WORDS[state]} ${at > 0 && at === calls.length - 1 ? `from ${from}` : span}`, ...holds]
  })
  return parts.length > 20
    ? `${parts.slice(0, 10).join("; ")}; ${count(parts.length - 15, "more change")}; ${parts.slice(-5).join("; ")}`
    : parts.join("; ")
}

function tellWrite({ file, call, due, state, why, changed, edited, predicted, shared }: Write): string {
  const name = file || "A file whose name is pruned"
  if (shared) return `${name} changed while the tools of call ${call} and of another session ran. Neither is credited.`
  const had = {
    full: `had this rule whole${due ? "" : ", though it is not for that file"}`,
    reduced: "had only a summary of this rule, or a reference to it",
    offered: "was offered this rule, and had not opened it",
    unproven: "may not have had this rule",
    elsewhere: "was not sent this rule by Waybill",
  }[state as string]
  const cause = why && state !== "full" && state !== "offered" ? `: ${why}` : "."
  return [
    `${name} was ${predicted ? "predicted to be " : ""}written by call ${call}, which ${had ?? "did not have this rule"}${cause}`,
    ...(edited ? ["The rule has been edited since."] : []),
    ...(changed ? ["The file has been changed since."] : []),
  ].join(" ")
}
